"""One turn of work on one story: a session, its checks, and the record of what follows."""

from contextlib import suppress
from dataclasses import replace

from todo_loop.agents.session import Ability, Activity, Request
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.story import Field, Kind, State, Story, verify_commands
from todo_loop.books.phrases import phrase
from todo_loop.journal import events
from todo_loop.journal.record import Record
from todo_loop.loop import approval, prompt, result
from todo_loop.loop.closing import Closer, Turn
from todo_loop.loop.messenger import Messenger
from todo_loop.loop.project_check import ProjectCheck
from todo_loop.loop.settling import Settler
from todo_loop.loop.site import Site
from todo_loop.loop.sites import Sites
from todo_loop.notes import note
from todo_loop.runs import checking
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run

_BUILD = frozenset({Ability.READ, Ability.RUN, Ability.EDIT})
_ABILITIES = {Kind.BUILD: _BUILD, Kind.RESEARCH: _BUILD | {Ability.WEB}}


class Worker:
    """Its methods run on the jobs' threads. Each returns None where nothing was settled."""

    def __init__(self, run: Run, sites: Sites, messenger: Messenger) -> None:
        self._run, self._sites = run, sites
        self._project_check = ProjectCheck(run)
        self._settler = Settler(run, self._project_check)
        self._closer = Closer(run, sites, messenger)

    def work(self, story: Story, model: str) -> Turn | None:
        run = self._run
        record = self._record_for(story)
        with run.task(story.id, story.title, model) as task:
            with self._sites.open(story.id, task, approved=bool(approval.standing(story, record))) as site:
                if not self._project_check.measure(story, record, site, task) or run.closed():
                    return None
                if not (begun := run.books.edit(lambda editor: self._begin(editor, story))):
                    return None
                with run.books.exposed():
                    self._session(*begun, model, site, task)
                    self._settler.settle(story.id, site, task)
            return self._closer.close(story.id, task)

    def conclude(self, story: Story) -> Turn | None:
        """Finish with a session that ended in an earlier run. No new one is needed for that."""
        run = self._run
        with run.task(story.id, story.title, story.model) as task:
            opened = Record.of(run.journal, story.id).open
            if opened and not opened.settled:
                with self._sites.open(story.id, task, approved=opened.started.approved) as site:
                    self._settler.settle(story.id, site, task, verify_commands(run.books.verify(story)))
            return self._closer.close(story.id, task)

    def check_claim(self, story: Story) -> Turn | None:
        run = self._run
        record = Record.of(run.journal, story.id)
        if not record.claimed or story.state is State.DONE:
            run.journal.append(events.ClaimChecked(story.state is State.DONE, record.proof), story.id)
            return None
        if run.changes and run.changes.has_unlanded(story.id):
            run.journal.append(events.ClaimChecked(False), story.id)
            run.books.notice(f"{story.id} stays {story.state}, because its work has not landed.", story.id)
        elif (results := checking.check_claim(run, story, run.books.verify(story))) is not None:
            self._closer.close_claim(story, results)
        return None

    def _record_for(self, story: Story) -> Record:
        run = self._run
        record = Record.of(run.journal, story.id)
        if record.is_of_another(story.title, story.state):
            # The ID now names another story, whose `undo` must not take the old one's work back.
            run.journal.append(events.Added("user"), story.id)
            run.project.note(story.id).unlink(missing_ok=True)
            if run.changes:
                run.changes.records.remove(story.id)
            return Record()
        return record

    def _begin(self, editor: Editor, picked: Story) -> tuple[Story, events.Approved | None] | None:
        books = self._run.books
        story = editor.backlog.get(picked.id)
        if not story or story.state is not picked.state:
            return None
        record = Record.of(books.journal, story.id)
        approved = approval.standing(story, record)
        if approved and (flaw := approval.flaw(approved, story, record)):
            why = phrase(editor.backlog.language, flaw, story=story.id)
            state, notes = State.AWAITING_APPROVAL, {Field.HANDOFF: why}
            books.amend(editor, story, by="supervisor", state=state, notes=notes, reason=why)
            books.notice(f"{story.id}: {why}", story.id)
            return None
        if approved and approved is not record.approval:
            books.journal.append(approved, story.id)
        if story.state is not State.DOING:
            books.amend(editor, story, by="supervisor", state=State.DOING)
        return story, approved

    def _session(
        self, story: Story, approved: events.Approved | None, model: str, site: Site, task: Task
    ) -> None:
        run = self._run
        record = Record.of(run.journal, story.id)
        request = self._request(story, record, approved, model, site)
        started = events.SessionStarted(
            "story",
            model,
            run.project.short(request.log),
            request.resume,
            request.spent,
            before=story.state.value,
            text=story.text,
            title=story.title,
            verify=verify_commands(run.books.verify(story)),
            approved=approved is not None,
            grants=sorted(request.grants),
        )
        noted = 0

        def keep_note(activity: Activity) -> None:
            nonlocal noted
            if activity.tool_calls > noted:
                noted = activity.tool_calls
                edited = sorted(path.removeprefix(f"{site.cwd}/") for path in activity.files)
                note.update(run.project, story, commands=activity.recent_commands, changed=edited)

        run.log(f"{story.id} {'resumed' if request.resume else 'started'}: {story.title}")
        with suppress(OSError):
            note.write(run.journal, story)
        site.begin()
        try:
            run.session(request, task, started=started, on_activity=keep_note)
        finally:
            site.end()

    def _request(
        self, story: Story, record: Record, approved: events.Approved | None, model: str, site: Site
    ) -> Request:
        run, attempt = self._run, record.attempt
        request = run.request(
            "story",
            story.id,
            model=model,
            instructions=prompt.instructions(),
            schema=result.schema(),
            prompt=prompt.story_prompt(run, run.books.read(), story, record, approved, site),
            abilities=_ABILITIES[story.kind],
            limit_sec=run.settings.limit_sec,
            story=story.id,
        )
        cap = run.settings.story_budget
        return replace(
            request,
            cwd=site.cwd,
            resume=attempt.conversation,
            spent=attempt.conversation_cost if attempt.conversation else 0,
            budget=max(cap - attempt.cost, 0.01) if cap else None,
            grants=approval.lifted(approved, run.project),
            recall=run.project.note(story.id),
        )
