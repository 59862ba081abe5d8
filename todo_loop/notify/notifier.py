"""Who is told what, and when."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from todo_loop.backlog.backlog import Backlog
from todo_loop.clock import Clock
from todo_loop.errors import Exit
from todo_loop.journal.events import Delivered, Event, Paused, RunEnded, SessionEnded
from todo_loop.journal.store import Entry, Journal
from todo_loop.masking import one_line
from todo_loop.notify import approvals, services
from todo_loop.notify.message import Message, heading
from todo_loop.notify.requests import Requests, Url, WayBack, told
from todo_loop.notify.wording import Wording
from todo_loop.project import Project
from todo_loop.settings import Settings
from todo_loop.workspace.hooks import Hooks

# A schedule may meet the same signed-out agent every half hour.
_REMINDER_SEC = 12 * 3600
# A check-in has a story's seat until it is delivered, and an acknowledgement keeps the inbox from being read.
_HURRIED, _HURRIED_SEC = ("chat", "reply"), 20


class Notifier:
    """Any thread may call it. It never raises: what goes wrong is put in the journal, for `status`."""

    def __init__(
        self, project: Project, journal: Journal, settings: Settings, hooks: Hooks, clock: Clock, top: Path
    ) -> None:
        self._project, self._journal, self._settings = project, journal, settings
        self._hooks, self._clock = hooks, clock
        self._urls = [
            Url(url, services.channel(url, number)) for number, url in enumerate(settings.notify, 1)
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
            sent = told(self._journal.find(Delivered, after=max(worked, default=0), since=since))
            self._to_urls([url for url in self._urls if (url.channel, key) not in sent], message, [key])
            self._to_hooks([message], message.text)

    def urgent(self, backlog: Backlog, story_id: str, text: str) -> None:
        if self._is_off():
            return
        with self._harmless("urgent"):
            message = self._wording(backlog).urgent(story_id, text)
            self._to_urls(self._urls, message)
            self._to_hooks([message], message.text)

    def check_in(self, text: str) -> None:
        if self._is_off():
            return
        with self._harmless("chat"):
            message = Message("chat", heading(self._project.root.name), [text])
            self._to_urls(self._urls, message)
            # A hook's chat may be the inbox, which knows our messages by their title.
            listens = self._settings.inbox or (self._project.state / "inbox.sh").exists()
            message = message if listens else Message("chat", text, [])
            self._to_hooks([message], message.text)

    def acknowledge(self, message: Message) -> None:
        with self._harmless("reply"):
            self._to_urls(self._urls, message)
            self._to_hooks([message], message.text)

    def needs_user(self, backlog: Backlog, back: WayBack | None = None) -> None:
        if self._is_off() and not back:
            return
        with self._harmless("request"):
            if self._urls or back:
                requests = Requests(self._journal, self._wording(backlog), back)
                requests.send(self._urls, self._deliver, self._request_to_hooks)
            self._approvals.send(backlog)

    def _request_to_hooks(self, message: Message) -> str | None:
        """What a hook prints is not logged, as it may repeat the code."""
        ran = self._hooks.run(self._send_sh, "run", "", stdin=message.text)
        ran = ran or self._hooks.run(self._notify_sh, stdin=message.text)
        if not ran:
            return None
        return ran.problem and f"The hook that sends requests ended with code {ran.exit_code}"

    def _to_urls(self, urls: Sequence[Url], message: Message, keys: Sequence[str] = ("",)) -> None:
        # Side by side, so that one dead server does not delay the others.
        with ThreadPoolExecutor(len(urls) or 1) as threads:
            list(threads.map(partial(self._to_url, message=message, keys=keys), urls))

    def _to_url(self, url: Url, message: Message, keys: Sequence[str]) -> None:
        problem = self._deliver(url, message)
        for key in keys:
            self._journal.append(Delivered(url.channel, message.occasion, problem, key))

    def _deliver(self, url: Url, message: Message) -> str:
        problem = services.deliver(
            url.url, message, min(services.LIMIT_SEC, self._limit_sec(message.occasion))
        )
        return problem and f"{url.channel} {problem}"

    def _to_hooks(self, for_send: Sequence[Message], for_notify: str) -> None:
        called = False
        for message in for_send:
            arguments = "create" if message.occasion == "create" else "run", str(message.pdf or "")
            called |= self._call(self._send_sh, message.occasion, message.text, *arguments)
        if not called:
            self._call(self._notify_sh, for_send[-1].occasion, for_notify)

    def _call(self, hook: Path, occasion: str, text: str, *arguments: str) -> bool:
        log, limit_sec = self._project.runs / f"{hook.stem}.log", self._limit_sec(occasion)
        if ran := self._hooks.run(hook, *arguments, stdin=text, limit_sec=limit_sec, log=log):
            self._journal.append(Delivered(hook.name, occasion, ran.problem))
        return ran is not None

    def _limit_sec(self, occasion: str) -> float:
        usual = self._settings.hook_limit_sec
        return min(usual, _HURRIED_SEC) if occasion in _HURRIED else usual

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
