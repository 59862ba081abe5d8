"""One story: `show` and `set`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

import typer

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.picking import why_waiting
from todo_loop.backlog.story import State, Story
from todo_loop.backlog.words import require_kind, require_state
from todo_loop.books.books import Books
from todo_loop.cli import story_options as options
from todo_loop.cli.context import JsonFlag, StoryId, invocation, say, show_json, users_invocation
from todo_loop.errors import UserError
from todo_loop.grading import verdicts
from todo_loop.journal.events import Graded, Noticed
from todo_loop.journal.record import Record
from todo_loop.masking import one_line
from todo_loop.times import duration, iso, when

app = typer.Typer()
_SOURCES = {"verify": "its verify", "project": "the project's check", "agent": "a check that the agent chose"}


@app.command()
def show(context: typer.Context, story_id: StoryId, as_json: JsonFlag = False) -> None:
    """Show a story, with what its sessions and checks came to."""
    books = invocation(context).books
    backlog = books.preview()
    story = backlog.require(story_id)
    facts = _facts(books, backlog, story)
    if as_json:
        show_json(facts)
    else:
        say("\n".join([story.text.rstrip(), "", *_lines(story, facts, books.clock.now())]).rstrip())


@app.command("set")
def set_story(
    context: typer.Context,
    story_id: StoryId,
    state: Annotated[str | None, typer.Option(help="`done` runs its checks first.")] = None,
    title: Annotated[str | None, typer.Option(help="What to do, in a line.")] = None,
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
    force: Annotated[bool, typer.Option("--force", help="Mark it done without its checks.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Change a story's state or fields. An empty value clears a field."""
    from todo_loop.steering import setting

    fields = options.given_fields(context)
    new_kind, new_state = require_kind(kind) if kind else None, require_state(state) if state else None
    edits = setting.Edits(title, new_kind, model, new_state, fields)
    if edits == setting.Edits():
        raise UserError(
            "There is nothing to set.", fix=f"Give a flag, as in `todo-loop set {story_id} --state todo`."
        )
    books = users_invocation(context).books
    story = setting.set_story(books, story_id, edits, force=force)
    if as_json:
        show_json(_facts(books, books.preview(), story))
    else:
        say(story.text.rstrip())


def _facts(books: Books, backlog: Backlog, story: Story) -> dict[str, Any]:
    record = Record.of(books.journal, story.id)
    sessions = [
        {
            "at": iso(entry.at),
            **{name: getattr(entry.event, name) for name in ("ending", "detail", "model", "seconds", "cost")},
        }
        for entry in record.sessions
    ]
    grade = verdicts.latest(books.journal, backlog).get(story.id)
    gradings = [entry.event for entry in books.journal.find(Graded, story=story.id)]
    return backlog.as_json(story) | {
        "waiting": why_waiting(backlog, story),
        "verified": bool(record.proof),
        "proof": record.proof,
        "grade": grade,
        "findings": next((each.findings for each in reversed(gradings) if each.verdict == grade), None),
        "changed_nothing": record.changed_nothing,
        "interruptions": record.attempt.interruptions,
        "cost": record.cost,
        "sessions": sessions,
        "checks": [vars(check) for check in record.checks],
        "denials": record.denials,
        "notices": [entry.event.text for entry in books.journal.find(Noticed, story=story.id, last=5)],
        "dependents": [each.id for each in backlog.dependents(story)],
    }


def _lines(story: Story, facts: dict[str, Any], now: datetime) -> Iterator[str]:
    if facts["proof"]:
        yield f"Checked by {' and '.join(_SOURCES[source] for source in facts['proof'])}."
    elif story.state is State.DONE:
        yield "Unverified: no check proved it."
    if facts["grade"]:
        yield f"Grade: {facts['grade']}. {one_line(facts['findings'] or '', 600)}".rstrip()
    if facts["grade"] == "mismatch" and story.state is State.DONE:
        yield f"If the grader is right: todo-loop set {story.id} --state todo, or todo-loop undo {story.id}"
    if facts["changed_nothing"]:
        yield "It changed no file."
    if story.state in (State.TODO, State.DOING, State.APPROVED):
        yield f"Not ready: {facts['waiting']}." if facts["waiting"] else "Ready."
    if story.state is State.BLOCKED:
        yield f'To try again: todo-loop answer {story.id} "ADVICE", or todo-loop set {story.id} --state todo'
    if facts["dependents"]:
        yield f"Needed by {', '.join(facts['dependents'])}."
    if facts["interruptions"]:
        yield f"Interruptions so far: {facts['interruptions']}."
    for session in facts["sessions"][-10:]:
        cost = "cost unknown" if session["cost"] is None else f"${session['cost']:.2f}"
        ending = session["detail"] or "it gave a result"
        at = when(datetime.fromisoformat(session["at"]), now)
        yield f"Session {at}, {duration(session['seconds'])}, {cost}: {ending}"
    yield from (f"Denied: {denial}" for denial in facts["denials"][-10:])
    yield from (f"Note: {notice}" for notice in facts["notices"])
