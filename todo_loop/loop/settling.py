"""From a session that has ended to its `Settled` event: gather the facts, run the checks, decide."""

from dataclasses import replace

from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import State
from todo_loop.guards.commands import guarded_command
from todo_loop.journal import events
from todo_loop.journal.record import OpenSession, Record
from todo_loop.loop import result
from todo_loop.loop.consequence import Facts, Proof, settle
from todo_loop.loop.project_check import ProjectCheck
from todo_loop.loop.site import Site
from todo_loop.runs import checking
from todo_loop.runs.checking import Check
from todo_loop.runs.live import Task
from todo_loop.runs.results import commands_in
from todo_loop.runs.run import Run


class Settler:
    def __init__(self, run: Run, project_check: ProjectCheck) -> None:
        self._run, self._project_check = run, project_check

    def settle(self, story_id: str, site: Site, task: Task, verify: list[str] | None = None) -> None:
        """If the checks are cut short, the session stays open, and the next run checks its result.

        `verify` replaces the commands that the story had when its session began.
        """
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
                    self._project_check.remember(site.tree(), each.passed)
            return results

        if (tried := site.prove(run_checks)) is None:
            return None
        # A story that was split may have had all its work done by its parts.
        changed = (
            bool(run.changes.record(story).pairs) if run.changes and not record.attempt.has_split else None
        )
        return Proof(*tried, agent_verify="" if refused else chosen, refused=refused, changed_files=changed)
