"""Who is told what, and when."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.waiting import waiting_for_user
from todo_loop.backlog.words import State
from todo_loop.clock import Clock
from todo_loop.errors import Exit
from todo_loop.journal.events import Delivered, Event, Paused, RunEnded, SessionEnded
from todo_loop.journal.store import Entry, Journal
from todo_loop.masking import one_line
from todo_loop.notify import approvals, services
from todo_loop.notify.message import Message
from todo_loop.notify.wording import Wording
from todo_loop.project import Project
from todo_loop.settings import Settings
from todo_loop.workspace.hooks import Hooks

# Further requests of the same moment share one message.
_MOST_REQUESTS = 5
# A schedule may meet the same signed-out agent every half hour.
_REMINDER_SEC = 12 * 3600


@dataclass(frozen=True)
class _Url:
    url: str
    channel: str


class Notifier:
    """Any thread may call it. It never raises: what goes wrong is put in the journal, for `status`."""

    def __init__(
        self, project: Project, journal: Journal, settings: Settings, hooks: Hooks, clock: Clock, top: Path
    ) -> None:
        self._project, self._journal, self._settings = project, journal, settings
        self._hooks, self._clock = hooks, clock
        self._urls = [
            _Url(url, services.channel(url, number)) for number, url in enumerate(settings.notify, 1)
        ]
        self._send_sh = project.state / "send.sh"
        self._notify_sh = top / ".local/todo-loop/notify.sh"
        self._approvals = approvals.Approvals(journal, hooks)
        self._lock = threading.Lock()

    def run_ended(
        self, backlog: Backlog, stamp: str, pdfs: Mapping[Literal["run", "create"], Path | None]
    ) -> None:
        if self._is_off():
            return
        with self._harmless("run"):
            wording = self._wording(backlog, stamp)
            run = replace(wording.run(), pdf=pdfs.get("run"))
            if summary := self._approvals.summary():
                run = replace(run, lines=[*run.lines, f"- {wording.say('approvals', text=summary)}"])
            both = {"create": replace(wording.create(), pdf=pdfs.get("create")), "run": run}
            due = [both[occasion] for occasion in wording.occasions]
            paths = [
                wording.say(f"{kind} pdf", path=pdf) for kind in ("run", "create") if (pdf := pdfs.get(kind))
            ]
            self._to_hooks(due, "\n".join([run.text, *paths]))
            endings = self._journal.find(RunEnded, run=stamp)
            # `unusable` has said all that there is to say of a run in which nothing happened.
            if wording.story_ran or all(each.event.exit_code != Exit.AGENT_UNUSABLE for each in endings):
                for message in due:
                    self._to_urls(self._urls, message)

    def waiting(self, backlog: Backlog, stamp: str, pause: Paused) -> None:
        if self._is_off():
            return
        with self._harmless("limit"):
            wording = self._wording(backlog, stamp)
            self._to_urls(self._urls, wording.limit(pause))
            so_far = wording.run_so_far(pause)
            self._to_hooks([so_far], so_far.text)

    def unusable(self, backlog: Backlog, cause: str, fix: str) -> None:
        if self._is_off():
            return
        with self._harmless("unusable"):
            message, key = self._wording(backlog).unusable(cause, fix), approvals.fingerprint(cause)
            worked = [
                each.id for each in self._journal.find(SessionEnded, last=50) if each.event.output_tokens
            ]
            since = self._clock.now().timestamp() - _REMINDER_SEC
            told = _told(self._journal.find(Delivered, after=max(worked, default=0), since=since))
            self._to_urls([url for url in self._urls if (url.channel, key) not in told], message, [key])
            self._to_hooks([message], message.text)

    def urgent(self, backlog: Backlog, story_id: str, text: str) -> None:
        if self._is_off():
            return
        with self._harmless("urgent"):
            message = self._wording(backlog).urgent(story_id, text)
            self._to_urls(self._urls, message)
            self._to_hooks([message], message.text)

    def needs_user(self, backlog: Backlog) -> None:
        if self._is_off():
            return
        with self._harmless("request"):
            if self._urls:
                self._requests_to_urls(backlog)
            self._approvals.send(backlog)

    def _requests_to_urls(self, backlog: Backlog) -> None:
        requests = {
            f"{each.story}:{approvals.fingerprint(each.state + each.about)}:"
            f"{approvals.asked_at(self._journal, each.story, each.state)}": each
            for each in waiting_for_user(backlog)
            if each.state is not State.BLOCKED
        }
        wording, told = self._wording(backlog), _told(self._journal.find(Delivered) if requests else [])
        for url in self._urls:
            new = [key for key in requests if (url.channel, key) not in told]
            single, rest = (
                (new, []) if len(new) <= _MOST_REQUESTS + 1 else (new[:_MOST_REQUESTS], new[_MOST_REQUESTS:])
            )
            if all(self._to_url(url, wording.request(requests[key]), [key]) for key in single) and rest:
                self._to_url(url, wording.requests([requests[key] for key in rest]), rest)

    def _to_urls(self, urls: Sequence[_Url], message: Message, keys: Sequence[str] = ("",)) -> None:
        # Side by side, so that one dead server does not delay the others.
        with ThreadPoolExecutor(len(urls) or 1) as threads:
            list(threads.map(partial(self._to_url, message=message, keys=keys), urls))

    def _to_url(self, url: _Url, message: Message, keys: Sequence[str]) -> bool:
        problem = services.deliver(url.url, message, min(services.LIMIT_SEC, self._settings.hook_limit_sec))
        for key in keys:
            self._journal.append(
                Delivered(url.channel, message.occasion, problem and f"{url.channel} {problem}", key)
            )
        return not problem

    def _to_hooks(self, for_send: Sequence[Message], for_notify: str) -> None:
        called = False
        for message in for_send:
            arguments = "create" if message.occasion == "create" else "run", str(message.pdf or "")
            called |= self._call(self._send_sh, message.occasion, message.text, *arguments)
        if not called:
            self._call(self._notify_sh, for_send[-1].occasion, for_notify)

    def _call(self, hook: Path, occasion: str, text: str, *arguments: str) -> bool:
        if ran := self._hooks.run(hook, *arguments, stdin=text, log=self._project.runs / f"{hook.stem}.log"):
            self._journal.append(Delivered(hook.name, occasion, ran.problem))
        return ran is not None

    def _wording(self, backlog: Backlog, stamp: str | None = None) -> Wording:
        entries: list[Entry[Event]] = self._journal.find(run=stamp) if stamp else []
        return Wording(self._project.root.name, backlog, self._clock.now(), entries)

    def _is_off(self) -> bool:
        hooks = (self._send_sh, self._notify_sh, self._project.state / approvals.HOOK)
        return self._settings.no_notify or not (self._urls or any(map(os.path.exists, hooks)))

    @contextmanager
    def _harmless(self, occasion: str) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except Exception as error:
                with suppress(Exception):
                    problem = one_line(f"{type(error).__name__}: {error}")
                    self._journal.append(Delivered("todo-loop", occasion, problem))


def _told(deliveries: Sequence[Entry[Delivered]]) -> set[tuple[str, str]]:
    return {(entry.event.channel, entry.event.key) for entry in deliveries if not entry.event.problem}
