"""Which tasks become new stories, and what those stories say."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from todo_loop.backlog.markdown import tidy
from todo_loop.backlog.story import Draft, Field, Priority, State, Story
from todo_loop.exchange.tasks import Task, everything, listed_steps


@dataclass
class Drafted:
    drafts: list[Draft] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    """The task behind each draft."""
    warnings: list[str] = field(default_factory=list)


def draft(tasks: Sequence[Task], known: Mapping[Task, Story], sources: Mapping[Task, str]) -> Drafted:
    """Draft a story for each task that has none. A draft's key is its source."""
    owners: dict[Task, Task] = {}
    scopes: dict[Task, list[str]] = {}
    for task in tasks:
        _claim(task, (), known, owners, scopes)
    stories = _prioritised([task for task, owner in owners.items() if task is owner])
    result = Drafted(tasks=[task for task in stories if task not in known])
    needs = _needs(result.tasks, owners, scopes, result.warnings)
    _break_cycles(needs, result.warnings)
    for task in result.tasks:
        steps = dict(_steps(task, owners))
        fields = task.fields | {
            Field.SCOPE: "\n".join(filter(None, [*scopes[task], *map(_details, steps)])),
            Field.SOURCE: sources[task],
        }
        if steps:
            fields[Field.STEPS] = "\n".join(steps.values())
        if task.priority:
            fields[Field.PRIORITY] = task.priority.value
        depends = tuple(known[each].id if each in known else sources[each] for each in needs[task])
        result.drafts.append(
            Draft(task.headline, task.kind, task.model, task.state, sources[task], depends, fields)
        )
    return result


def _claim(
    owner: Task,
    above: tuple[str, ...],
    known: Mapping[Task, Story],
    owners: dict[Task, Task],
    scopes: dict[Task, list[str]],
) -> None:
    """Make a task's parts its steps, except for open ones that nobody would ever get to that way."""
    owners[owner] = owner
    says_more = above or owner.headline != owner.title
    scopes[owner] = [
        " › ".join([*above, owner.title]) if says_more else "",
        owner.fields.get(Field.SCOPE, ""),
    ]
    listed = listed_steps(owner, known[owner]) if owner in known else None

    def visit(task: Task, path: tuple[str, ...]) -> None:
        for part in task.parts:
            overlooked = owner.state is State.DONE if listed is None else part not in listed
            if part in known or (part.name and part.is_open and overlooked):
                _claim(part, path, known, owners, scopes)
            else:
                owners[part] = owner
                visit(part, (*path, part.headline))

    visit(owner, (*above, owner.headline))


def _steps(task: Task, owners: Mapping[Task, Task], indent: str = "") -> Iterator[tuple[Task, str]]:
    """Each step, with its line in the list."""
    for part in task.parts:
        if owners[part] is not part:
            remark = " (cancelled)" if part.state is State.CANCELLED else ""
            yield part, f"{indent}- [{' ' if part.is_open else 'x'}] {part.title}{remark}"
            yield from _steps(part, owners, indent + "  ")


def _details(step: Task) -> str:
    """What is said about a step goes into the scope, where a list within it cannot pass for more steps."""
    text = tidy("\n".join(step.fields.values()))
    return text and f"{step.headline}:\n{textwrap.indent(text, '  ')}"


def _prioritised(tasks: list[Task]) -> list[Task]:
    """Have numbered tasks picked lowest first: by three priorities if those will do, else by their order."""
    places = {task: place for place, task in enumerate(tasks) if task.rank is not None}
    ranked = sorted(places, key=lambda task: task.rank or 0)
    runs = [ranked[:1]]
    for earlier, later in pairwise(ranked):
        if places[later] < places[earlier]:
            runs.append([])
        runs[-1].append(later)
    if len(runs) > len(Priority):
        in_turn = iter(ranked)
        return [next(in_turn) if task in places else task for task in tasks]
    for run, priority in zip(runs if len(runs) > 1 else [], Priority, strict=False):
        for task in run:
            task.priority = priority
    return tasks


def _needs(
    new: Sequence[Task], owners: Mapping[Task, Task], scopes: Mapping[Task, list[str]], warnings: list[str]
) -> dict[Task, list[Task]]:
    """A dependency of a step, or on one, counts for the story that holds it."""
    named = {task.title.casefold(): task for task in reversed(list(owners))}
    named |= {task.name.casefold(): task for task in reversed(list(owners)) if task.name}
    needs = {}
    for task in new:
        found = []
        for name in (name for each in everything([task]) if owners[each] is task for name in each.depends):
            if needed := named.get(name.casefold()) or named.get(name.rpartition("/")[2].casefold()):
                found.append(owners[needed])
            else:
                scopes[task].append(f"depends on: {name}")
                warnings.append(f"{task.name!r} depends on {name!r}, which is not there; its scope says so.")
        needs[task] = [each for each in dict.fromkeys([*found, *task.follows]) if each is not task]
    return needs


def _break_cycles(needs: dict[Task, list[Task]], warnings: list[str]) -> None:
    # A depth-first search with its own stack, as a chain can be longer than Python's.
    seen: set[Task] = set()
    for root in reversed(needs):
        path = {} if root in seen else {root: iter(list(needs[root]))}
        seen.add(root)
        while path:
            task = next(reversed(path))
            needed = next(path[task], None)
            if needed is None:
                path.popitem()
            elif needed in path:
                needs[task].remove(needed)
                warnings.append(f"{task.name!r} does not wait for {needed.name!r}, as that would be a cycle.")
            elif needed in needs and needed not in seen:
                seen.add(needed)
                path[needed] = iter(list(needs[needed]))
