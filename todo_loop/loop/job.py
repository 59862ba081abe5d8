"""One turn of work on one story: a session, its checks, and the record of what follows."""

import threading
from contextlib import suppress
from dataclasses import replace

from todo_loop.agents.session import Ability, Activity, Request
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Field, Kind, State, Story, verify_commands
from todo_loop.books.phrases import phrase
from todo_loop.guards.commands import guarded_command
from todo_loop.journal import events
from todo_loop.journal.record import OpenSession, Record
from todo_loop.loop import approval, prompt, result
from todo_loop.loop.closing import Closer, Turn
from todo_loop.loop.consequence import Facts, Proof, settle
from todo_loop.loop.messenger import Messenger
from todo_loop.loop.sites import Site, Sites
from todo_loop.masking import one_line
from todo_loop.notes import note
from todo_loop.runs import checking
from todo_loop.runs.checking import Check
from todo_loop.runs.live import Task
from todo_loop.runs.results import commands_in
from todo_loop.runs.run import Run
from todo_loop.workspace.checks import CheckRun

_BUILD = frozenset({Ability.READ, Ability.RUN, Ability.EDIT})
_ABILITIES = {Kind.BUILD: _BUILD, Kind.RESEARCH: _BUILD | {Ability.WEB}}


def _red_before(story: Story, ran: CheckRun) -> str:
    how = "runs out of time" if ran.timed_out else "cannot be run" if ran.unrunnable else "fails"
    said = one_line(ran.output.strip().rpartition("\n")[2])
    return f"The project's `check` {how} before {story.id}, so it proves nothing until it is mended. {said}".strip()


class Worker:
    """Its methods run on the jobs' threads. Each returns None where nothing was settled."""

    def __init__(self, run: Run, sites: Sites, messenger: Messenger) -> None:
        self._run, self._sites = run, sites
        self._closer = Closer(run, sites, messenger)
        # Whether the project's check passed, on the latest trees that it was run on.
        self._check_on: dict[str, bool] = {}
        self._was_red = False
        self._measuring = threading.Lock()

    def work(self, story: Story, model: str) -> Turn | None:
        run = self._run
        record = self._record_for(story)
        with run.task(story.id, story.title, model) as task:
            with self._sites.open(story.id, task, approved=bool(approval.standing(story, record))) as site:
                if not self._measure_check(story, record, site, task) or run.closed():
                    return None
                if not (begun := run.books.edit(lambda editor: self._begin(editor, story))):
                    return None
                with run.books.exposed():
                    self._session(*begun, model, site, task)
                    self._settle(story.id, site, task)
            return self._closer.close(story.id, task)

    def conclude(self, story: Story) -> Turn | None:
        """Finish with a session that ended in an earlier run. No new one is needed for that."""
        run = self._run
        with run.task(story.id, story.title, story.model) as task:
            opened = Record.of(run.journal, story.id).open
            if opened and not opened.settled:
                with self._sites.open(story.id, task, approved=opened.started.approved) as site:
                    self._settle(story.id, site, task, verify_commands(run.books.verify(story)))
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

    def _measure_check(self, story: Story, record: Record, site: Site, task: Task) -> bool:
        """Record how the project's check stands without this story's work. Return False if cut short."""
        run, command = self._run, self._run.settings.check
        known = record.check_before and record.check_before.command == command
        if not command.strip() or (known and (not run.changes or run.changes.files(story.id))):
            return True
        with self._measuring:
            tree = site.tree()
            if tree is None or (passed := self._check_on.get(tree)) is None:
                ran = run.check(command, task, story=story.id, cwd=site.cwd)
                site.disturbed()
                if ran.stopped:
                    return False
                self._remember(tree, passed := ran.passed)
                if not passed and not self._was_red:
                    run.books.notice(_red_before(story, ran), story.id)
                self._was_red = not passed
        run.journal.append(events.CheckedBefore(command, passed), story.id)
        return True

    def _remember(self, tree: str | None, passed: bool) -> None:
        if tree:
            self._check_on = dict(list(self._check_on.items())[-20:]) | {tree: passed}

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
            prompt=prompt.story_prompt(run, run.books.read(), story, record, approved, site.conflicts),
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

    def _settle(self, story_id: str, site: Site, task: Task, verify: list[str] | None = None) -> None:
        """If the checks are cut short, the session stays open, and the next run checks its result."""
        run = self._run
        record = Record.of(run.journal, story_id)
        opened = record.open
        assert opened and opened.ended
        if verify is not None:
            opened.started = replace(opened.started, verify=verify)
        facts = self._facts(story_id, record, opened, opened.ended)
        if facts.wants_checks:
            if (proof := self._prove(facts, record, opened, site, task)) is None:
                return
            facts = replace(facts, proof=proof)
        run.journal.append(settle(facts), story_id, opened.id)

    def _facts(self, story_id: str, record: Record, opened: OpenSession, ended: events.SessionEnded) -> Facts:
        backlog = self._run.books.read()
        now = backlog.get(story_id)
        return Facts(
            parse(opened.started.text).stories[0],
            backlog.language,
            self._run.settings,
            opened.started,
            ended,
            result.read(ended.answer),
            record.attempt,
            is_part=record.parent is not None,
            state_now=now.state if now else State.CANCELLED,
        )

    def _prove(
        self, facts: Facts, record: Record, opened: OpenSession, site: Site, task: Task
    ) -> Proof | None:
        run, story = self._run, facts.story.id
        assert facts.result
        checks = [Check(command, "verify") for command in opened.started.verify]
        chosen = "" if checks else facts.result.verify or record.attempt.agent_verify
        refused = next(filter(None, map(guarded_command, commands_in(chosen))), "")
        checks += [] if refused else [Check(command, "agent") for command in commands_in(chosen)]
        checks += checking.project_checks(run, record)

        def run_checks() -> list[events.Checked] | None:
            results = checking.run_checks(run, task, story, checks, site.cwd, opened.id)
            for each in results or ():
                if each.source == "project":
                    self._remember(site.tree(), each.passed)
            return results

        if (tried := site.prove(run_checks)) is None:
            return None
        # A story that was split may have had all its work done by its parts.
        changed = (
            bool(run.changes.record(story).pairs) if run.changes and not record.attempt.has_split else None
        )
        return Proof(*tried, agent_verify="" if refused else chosen, refused=refused, changed_files=changed)
