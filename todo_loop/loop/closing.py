"""Carrying out what was settled. Every step can be repeated, because a crash may cut in anywhere."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from todo_loop.backlog.backlog import story_language
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Field, Language, State, Story
from todo_loop.backlog.words import spelled
from todo_loop.books.phrases import phrase
from todo_loop.clock import stamp
from todo_loop.errors import UserError
from todo_loop.journal import events, history
from todo_loop.journal.record import OpenSession, Record
from todo_loop.loop import aside, publishing, result, splitting
from todo_loop.loop.messenger import Messenger
from todo_loop.loop.sites import Sites
from todo_loop.masking import masked, one_line
from todo_loop.notes import note
from todo_loop.reports import store
from todo_loop.runs import checking
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run
from todo_loop.steering.sources import tick_source
from todo_loop.times import duration, local


@dataclass(frozen=True)
class Turn:
    story: str
    settled: events.Settled
    # The project's check is red, and setting this story's work aside did not mend it.
    left_red: bool = False


class Closer:
    def __init__(self, run: Run, sites: Sites, messenger: Messenger) -> None:
        self._run, self._sites, self._messenger = run, sites, messenger

    def close(self, story_id: str, task: Task) -> Turn | None:
        run = self._run
        record = Record.of(run.journal, story_id)
        opened = record.open
        if not opened or not opened.ended or not (settled := opened.settled):
            return None
        mended = aside.Outcome.FINE
        if settled.state == State.BLOCKED:
            with self._sites.landing:
                mended = aside.set_aside_if_red(run, story_id, record, task)
            if mended is aside.Outcome.CUT_SHORT:
                return None
        story = run.books.edit(lambda editor: self._apply(editor, story_id, opened, settled))
        if story:
            run.log(_announcement(story, settled, opened.ended))
            self._keep_views(story, opened.ended)
            if story.state is State.DONE and settled.state == State.DONE:
                self._finished(story, checked=bool(settled.proof))
        history.log(run.journal, _history_line(story_id, story, opened, opened.ended, run))
        run.journal.append(events.Closed(), story_id, opened.id)
        if settled.state in (State.NEEDS_USER, State.AWAITING_APPROVAL):
            self._messenger.needs_user()
        return Turn(story_id, settled, left_red=mended is aside.Outcome.STILL_RED)

    def close_claim(self, claimed: Story, results: Sequence[events.Checked]) -> None:
        books, verdict = self._run.books, checking.claim_checked(results)

        def record(editor: Editor) -> Story | None:
            language, story = editor.backlog.language, editor.backlog.get(claimed.id)
            if not story or story.state is not claimed.state:
                return None
            lines = checking.evidence(language, results, proved=bool(verdict.proof))
            state, notes = State.DONE, {}
            if not verdict.passed:
                state, notes = story.state, {Field.HANDOFF: phrase(language, "claim failed")}
            writes = {Field.EVIDENCE: "\n".join(lines)}
            books.amend(
                editor, story, by="supervisor", state=state, writes=writes, notes=notes, reason="marked done"
            )
            return editor.backlog.get(story.id)

        story = books.edit(record)
        books.journal.append(verdict, claimed.id)
        if story and story.state is State.DONE:
            books.say(f"{story.id} done, as marked: {'checked' if verdict.proof else 'unverified'}")
            self._finished(story, checked=False)
        elif story:
            books.notice(
                f"{story.id} was marked done, but a check failed, so it stays {story.state}.", story.id
            )

    def _apply(
        self, editor: Editor, story_id: str, opened: OpenSession, settled: events.Settled
    ) -> Story | None:
        books, story = self._run.books, editor.backlog.get(story_id)
        if not story:
            return None
        # Any other state is the user's, or shows that this has been done before.
        ours = story.state is State.DOING or (story.state is State.TODO and settled.blocked_by_supervisor)
        if ours and settled.split:
            splitting.add_parts(books, editor, story, settled.split)
        writes = {Field(name): text for name, text in settled.writes.items()}
        notes = {}
        if settled.state == State.BLOCKED and self._run.changes and self._run.changes.is_undone(story_id):
            notes[Field.HANDOFF] = phrase(editor.backlog.language, "set aside", story=story_id)
        state = State(settled.state) if ours else None
        books.amend(
            editor, story, by="supervisor", state=state, writes=writes, notes=notes, reason=settled.reason
        )
        if ours and settled.as_it_was:
            was = parse(opened.started.text).stories[0]
            if (was.title, was.kind, was.model, was.state) == (story.title, story.kind, story.model, state):
                editor.restore_heading(story_id, was.heading)
        story = editor.backlog.require(story_id)
        if ours and story.state is State.AWAITING_APPROVAL:
            books.journal.append(events.Requested(story.value(Field.EFFECTS), settled.grants), story_id)
        return story

    def _keep_views(self, story: Story, ended: events.SessionEnded) -> None:
        run, answer = self._run, result.read(ended.answer)
        if ended.tool_calls or answer:
            changed = ended.files
            if run.changes and story.state is not State.DONE:
                with suppress(UserError):
                    changed = [str(change.path) for change in run.changes.files(story.id)]
            changed = [path.removeprefix(f"{run.project.root}/") for path in changed]
            note.update(run.project, story, commands=ended.commands, changed=changed)
        if answer and answer.report:
            entry = {"title": story.title, "stories": [story.id], **answer.report.model_dump()}
            store.save(run.project, "run", run.stamp, story.id, [entry])
        if answer and answer.urgent:
            text = one_line(answer.urgent, 1000)
            run.journal.append(events.Flagged(text), story.id)
            run.books.say(f"{story.id} flags this as urgent: {text}")
            self._messenger.urgent(story.id, text)

    def _finished(self, story: Story, *, checked: bool) -> None:
        run = self._run
        with self._sites.landing:
            tick_source(run.books, run.changes, story, done=True)
            if run.settings.commit:
                publishing.commit(run, story, checked=checked)


def _announcement(story: Story, settled: events.Settled, ended: events.SessionEnded) -> str:
    facts = [duration(ended.seconds)]
    facts += [f"${ended.cost:.2f}"] if ended.cost else []
    facts += [f"denied: {len(ended.denials)}"] if ended.denials else []
    facts += ["changed no file"] if settled.changed_nothing else []
    if story.state is State.DOING and not settled.interrupted:
        return f"{story.id} {settled.reason} ({', '.join(facts)})"
    state = "interrupted" if story.state is State.DOING else story.state.value
    return masked(f"{story.id} {state}: {settled.reason or 'no reason given'} ({', '.join(facts)})")


def _history_line(
    story_id: str, story: Story | None, opened: OpenSession, ended: events.SessionEnded, run: Run
) -> str:
    began, started = stamp(local(opened.at)), opened.started
    kind = spelled(story.kind, story_language(story) or Language.EN) if story else "-"
    return (
        f"{began} {story_id} {kind} {started.model} {started.before} -> {story.state if story else 'missing'} "
        f"rc={ended.exit_code} sec={round(ended.seconds)} log={run.project.root / started.log}"
    )
