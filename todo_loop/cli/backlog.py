"""`add`, `list` and `next`."""

from collections.abc import Sequence
from contextlib import closing
from typing import Annotated

import typer

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.picking import ready, why_waiting
from todo_loop.backlog.story import Draft, Field, State, Story, verify_value
from todo_loop.backlog.words import DEFAULT_MODEL, require_kind, require_priority, require_state
from todo_loop.cli.context import JsonFlag, invocation, say, show_json, warn
from todo_loop.errors import UserError

app = typer.Typer()

_EMPTY = 'TODO.md has no stories yet. Add one with `todo-loop add "What to do"`.'
_MOST_REASONS = 10


@app.command()
def add(
    context: typer.Context,
    title: Annotated[str, typer.Argument(help="What to do, in a line.", show_default=False)],
    scope: Annotated[str, typer.Option(help="What to change, and what to leave alone.")] = "",
    done_when: Annotated[str, typer.Option(help="What is true once it is done.")] = "",
    verify: Annotated[list[str] | None, typer.Option(help="A command that proves it. Repeatable.")] = None,
    depends: Annotated[list[str] | None, typer.Option(help="IDs or exact titles. Repeatable.")] = None,
    kind: Annotated[str, typer.Option(help="build or research.")] = "build",
    model: Annotated[str, typer.Option(help="A model's name, codex or codex:<model>.")] = DEFAULT_MODEL,
    state: Annotated[str, typer.Option(help="The state to begin in.")] = "todo",
    priority: Annotated[str, typer.Option(help="high, medium or low.")] = "",
    effects: Annotated[str, typer.Option(help="What it does outside the project, such as a push.")] = "",
    evidence: Annotated[str, typer.Option(help="What shows that it is done.")] = "",
    handoff: Annotated[str, typer.Option(help="What the next session should know.")] = "",
    goal: Annotated[str, typer.Option(help="The goal that it serves.")] = "",
    estimate: Annotated[str, typer.Option(help="How long it should take.")] = "",
    repeat: Annotated[str, typer.Option(help="How often it comes back.")] = "",
    assignee: Annotated[str, typer.Option(help="A person's story is never run.")] = "",
    source: Annotated[str, typer.Option(help="Where it came from.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Add a story at the end of TODO.md, and print its ID."""
    fields = {
        Field.SCOPE: scope,
        Field.DONE_WHEN: done_when,
        Field.VERIFY: verify_value(verify or []),
        Field.EFFECTS: effects,
        Field.EVIDENCE: evidence,
        Field.HANDOFF: handoff,
        Field.PRIORITY: priority and require_priority(priority).value,
        Field.GOAL: goal,
        Field.ESTIMATE: estimate,
        Field.REPEAT: repeat,
        Field.ASSIGNEE: assignee,
        Field.SOURCE: source,
    }
    draft = Draft(title, require_kind(kind), model, require_state(state), "", tuple(depends or ()), fields)
    backlog, story = _added(context, draft)
    if as_json:
        show_json(_as_json(backlog, story, set()))
    else:
        say(story.id)


def _added(context: typer.Context, draft: Draft) -> tuple[Backlog, Story]:
    from todo_loop.books.books import Books
    from todo_loop.steering.identity import require_user

    called = invocation(context)
    require_user(called.project)
    if draft.state is State.APPROVED:
        raise UserError(
            "A story cannot begin as `approved`.",
            fix="Add it with --state awaiting-approval and --effects, then use `todo-loop approve`.",
        )
    books = Books(called.project, called.clock, warn)

    def change(editor: Editor) -> tuple[Backlog, Story]:
        if editor.backlog.problems:
            editor.backlog.check()
        [id] = books.add(editor, [draft], origin="user")
        return editor.backlog, editor.backlog.require(id)

    with closing(books.journal):
        return books.edit(change)


@app.command("list")
def list_stories(
    context: typer.Context,
    state: Annotated[list[str] | None, typer.Option(help="Only in this state. Repeatable.")] = None,
    assignee: Annotated[str, typer.Option(help="Only those assigned to this name.")] = "",
    text: Annotated[str, typer.Option(help="Only those that contain this text.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """List the stories, in file order."""
    states = {require_state(word) for words in state or () for word in words.split(",")}
    backlog = _sound(context)
    stories = [
        story
        for story in backlog.stories
        if (not states or story.state in states)
        and (not assignee or _name(story.value(Field.ASSIGNEE) or "agent") == _name(assignee))
        and (not text or text.casefold() in story.text.casefold())
    ]
    verified = _verified(context)
    if as_json:
        show_json([_as_json(backlog, story, verified) for story in stories])
    elif stories:
        say(_table(backlog, stories, verified))
    else:
        say(f"None of the {len(backlog.stories)} stories matches." if backlog.stories else _EMPTY)


@app.command("next")
def next_story(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show the story that a run would take first."""
    backlog = _sound(context)
    story = next(ready(backlog), None)
    if as_json:
        show_json(_as_json(backlog, story, set()) if story else None)
    elif story:
        say(story.text.rstrip())
    else:
        say(_why_nothing(backlog))


def _sound(context: typer.Context) -> Backlog:
    backlog = TodoFile(invocation(context).project).read()
    backlog.check()
    return backlog


def _verified(context: typer.Context) -> set[str]:
    from todo_loop.journal.record import proven
    from todo_loop.journal.store import Journal

    called = invocation(context)
    with closing(Journal(called.project, called.clock)) as journal:
        return proven(journal)


def _name(assignee: str) -> str:
    return assignee.strip("@` ").casefold()


def _as_json(backlog: Backlog, story: Story, verified: set[str]) -> dict[str, object]:
    return backlog.as_json(story) | {"verified": story.id in verified, "waiting": why_waiting(backlog, story)}


def _table(backlog: Backlog, stories: Sequence[Story], verified: set[str]) -> str:
    """The title comes last, so that one of any length or width leaves the columns straight."""
    rows = [("ID", "STATE", "PRIORITY", "KIND", "MODEL", "TITLE")]
    for story in stories:
        unverified = story.state is State.DONE and story.id not in verified
        state = "done (unverified)" if unverified else story.state
        why = why_waiting(backlog, story) if story.state in (State.TODO, State.APPROVED) else None
        title = f"{story.title}  [{why.removeprefix('it ').removeprefix('is ')}]" if why else story.title
        rows.append((story.id, state, story.priority, story.kind, story.model, title))
    widths = [max(len(row[column]) for row in rows) for column in range(5)]
    return "\n".join("  ".join([*map(str.ljust, row, widths), row[-1]]) for row in rows)


def _why_nothing(backlog: Backlog) -> str:
    if not backlog.stories:
        return _EMPTY
    left = [story for story in backlog.stories if story.state not in (State.DONE, State.CANCELLED)]
    if not left:
        return "Every story is finished. Add more with `todo-loop add` or `todo-loop refill`."
    reasons = [f"  {story.id}: {why_waiting(backlog, story)}." for story in left[:_MOST_REASONS]]
    more = (
        [f"  See the other {len(left) - _MOST_REASONS} with `todo-loop list`."]
        if left[_MOST_REASONS:]
        else []
    )
    return "\n".join(["No story is ready.", *reasons, *more])
