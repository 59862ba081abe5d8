"""`add`, `list` and `next`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Annotated, NamedTuple

import typer

from todo_loop import times
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.picking import ready, why_waiting
from todo_loop.backlog.story import Draft, Field, Kind, State, Story
from todo_loop.backlog.words import DEFAULT_MODEL, FINISHED, require_kind, require_state
from todo_loop.cli import story_options as options
from todo_loop.cli.context import JsonFlag, invocation, say, show_json, users_invocation
from todo_loop.errors import UserError
from todo_loop.stats.charts import aligned

app = typer.Typer()

_EMPTY = 'TODO.md has no stories yet. Add one with `todo-loop add "What to do"`.'
_MOST_REASONS = 10


class _Results(NamedTuple):
    verified: set[str]
    grades: Mapping[str, str]


_NO_RESULTS = _Results(set(), {})


@app.command()
def add(
    context: typer.Context,
    title: Annotated[str, typer.Argument(metavar="TITLE", help="What to do, in a line.", show_default=False)],
    state: Annotated[str, typer.Option(help="The state to begin in.")] = "todo",
    scope: options.Scope = None,
    done_when: options.DoneWhen = None,
    verify: options.Verify = None,
    depends: options.Depends = None,
    steps: options.Steps = None,
    kind: options.KindName = None,
    model: options.Model = None,
    priority: options.PriorityName = None,
    goal: options.GoalName = None,
    estimate: options.Estimate = None,
    repeat: options.RepeatName = None,
    assignee: options.Assignee = None,
    effects: options.Effects = None,
    evidence: options.Evidence = None,
    handoff: options.Handoff = None,
    source: options.Source = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a story at the end of TODO.md, and print its ID."""
    draft = Draft(
        title,
        require_kind(kind) if kind else Kind.BUILD,
        model or DEFAULT_MODEL,
        require_state(state),
        depends=tuple(depends or ()),
        fields=options.given_fields(context),
    )
    backlog, story = _added(context, draft)
    if as_json:
        show_json(_as_json(backlog, story, _NO_RESULTS))
    else:
        say(story.id)


def _added(context: typer.Context, draft: Draft) -> tuple[Backlog, Story]:
    books = users_invocation(context).books
    if draft.state is State.APPROVED:
        raise UserError(
            "A story cannot begin as `approved`.",
            fix="Add it with --state awaiting-approval and --effects, then use `todo-loop approve`.",
        )

    def change(editor: Editor) -> tuple[Backlog, Story]:
        editor.backlog.require_sound()
        [id] = books.add(editor, [draft], origin="user")
        return editor.backlog, editor.backlog.require(id)

    return books.edit(change)


@app.command("list")
def list_stories(
    context: typer.Context,
    state: Annotated[list[str] | None, typer.Option(help="Only in this state. Repeatable.")] = None,
    goal: options.OfGoal = None,
    assignee: Annotated[str, typer.Option(help="Only those assigned to this name.")] = "",
    text: Annotated[str, typer.Option(help="Only those that contain this text.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """List the stories, in file order."""
    states = {require_state(word) for words in state or () for word in words.split(",")}
    backlog = _sound(context)
    stories = [
        story
        for story in filter(_of_goal(backlog, goal), backlog.stories)
        if (not states or story.state in states)
        and (not assignee or _name(story.value(Field.ASSIGNEE) or "agent") == _name(assignee))
        and (not text or text.casefold() in story.text.casefold())
    ]
    results = _results(context, backlog)
    if as_json:
        show_json([_as_json(backlog, story, results) for story in stories])
    elif stories:
        say(_table(backlog, stories, results))
    else:
        say(f"None of the {len(backlog.stories)} stories matches." if backlog.stories else _EMPTY)


@app.command("next")
def next_story(
    context: typer.Context,
    goal: options.OfGoal = None,
    max_estimate: Annotated[
        str | None, typer.Option(metavar="SPAN", help="Only those estimated at this or less: 30m, 2h.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the story that a run would take first."""
    longest = None if max_estimate is None else options.require_estimate(max_estimate)
    backlog = _with_due_copies(context, _sound(context))
    wanted = _of_goal(backlog, goal)
    story = next((each for each in ready(backlog) if wanted(each) and _fits(each, longest)), None)
    if as_json:
        show_json(_as_json(backlog, story, _NO_RESULTS) if story else None)
    elif story:
        say(story.text.rstrip())
    else:
        say(_why_nothing(backlog, list(filter(wanted, backlog.stories))))


def _with_due_copies(context: typer.Context, backlog: Backlog) -> Backlog:
    if not any(story.repeat for story in backlog.stories):
        return backlog
    from todo_loop.steering.repeating import bring_due

    books = invocation(context).books
    return books.preview() if bring_due(books) else backlog


def _of_goal(backlog: Backlog, name: str | None) -> Callable[[Story], bool]:
    goal = None if name is None else backlog.goals.require(name)
    return lambda story: goal is None or backlog.goal_of(story) is goal


def _fits(story: Story, longest: float | None) -> bool:
    if longest is None:
        return True
    seconds = times.estimate(story.value(Field.ESTIMATE))
    return seconds is not None and seconds <= longest


def _sound(context: typer.Context) -> Backlog:
    backlog = TodoFile(invocation(context).project).read()
    backlog.check()
    return backlog


def _results(context: typer.Context, backlog: Backlog) -> _Results:
    from todo_loop.grading import verdicts
    from todo_loop.journal.record import proven
    from todo_loop.journal.store import Journal

    here = invocation(context)
    with closing(Journal(here.project, here.clock)) as journal:
        return _Results(proven(journal), verdicts.latest(journal, backlog))


def _name(assignee: str) -> str:
    return assignee.strip("@` ").casefold()


def _as_json(backlog: Backlog, story: Story, results: _Results) -> dict[str, object]:
    return backlog.as_json(story) | {
        "verified": story.id in results.verified,
        "grade": results.grades.get(story.id),
        "waiting": why_waiting(backlog, story),
    }


def _table(backlog: Backlog, stories: Sequence[Story], results: _Results) -> str:
    rows = [("ID", "STATE", "PRIORITY", "KIND", "MODEL", "TITLE")]
    for story in stories:
        unverified = story.state is State.DONE and story.id not in results.verified
        grade = results.grades.get(story.id)
        remarks = ", ".join(filter(None, ["unverified" if unverified else "", grade and f"graded {grade}"]))
        state = f"{story.state} ({remarks})" if remarks else story.state
        why = why_waiting(backlog, story) if story.state in (State.TODO, State.APPROVED) else None
        title = f"{story.title}  [{why.removeprefix('it ').removeprefix('is ')}]" if why else story.title
        rows.append((story.id, state, backlog.priority_of(story), story.kind, story.model, title))
    return aligned(rows)


def _too_long(story: Story) -> str:
    estimate = story.value(Field.ESTIMATE)
    return f"its estimate is {estimate}" if estimate else "it has no estimate"


def _why_nothing(backlog: Backlog, stories: Sequence[Story]) -> str:
    if not stories:
        return "That goal has no stories. Add one with `todo-loop add --goal`." if backlog.stories else _EMPTY
    left = [story for story in stories if story.state not in FINISHED]
    if not left:
        return "Every story is finished. Add more with `todo-loop add` or `todo-loop refill`."
    reasons = [
        f"  {story.id}: {why_waiting(backlog, story) or _too_long(story)}." for story in left[:_MOST_REASONS]
    ]
    more = (
        [f"  See the other {len(left) - _MOST_REASONS} with `todo-loop list`."]
        if left[_MOST_REASONS:]
        else []
    )
    return "\n".join(["No story is ready.", *reasons, *more])
