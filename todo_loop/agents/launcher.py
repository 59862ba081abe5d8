"""The one way in which a session of any kind is started, watched and ended."""

import re
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from todo_loop.agents import claude_command, codex_command
from todo_loop.agents.claude_stream import ClaudeStream
from todo_loop.agents.codex_stream import CodexStream
from todo_loop.agents.endings import Ending, Outage, Refused, Stopped, Unfinished, Unrecognised, Unusable
from todo_loop.agents.events import Lines
from todo_loop.agents.log import Log, read_lines
from todo_loop.agents.programs import CLAUDE, CODEX, Program
from todo_loop.agents.session import Activity, Outcome, Request, agent_of
from todo_loop.agents.stream import Stream
from todo_loop.clock import Clock, slept
from todo_loop.errors import UserError
from todo_loop.guards.guard import Guard, Guards
from todo_loop.processes.children import Children, Command
from todo_loop.settings import Settings
from todo_loop.times import duration

AFTER_RESULT_SEC = 5
_NEVER_RAN = 127


@dataclass(frozen=True)
class _Agent:
    program: Program
    require: Callable[[Settings], str]
    command: Callable[[Request, Guard, Settings], AbstractContextManager[Command]]
    stream: Callable[[Request, Settings, Clock], Stream]


_AGENTS = {
    "claude": _Agent(CLAUDE, claude_command.require, claude_command.command, ClaudeStream),
    "codex": _Agent(CODEX, codex_command.require, codex_command.command, CodexStream),
}


class Launcher:
    """Holds nothing of any one session, so threads can share it."""

    def __init__(self, children: Children, guards: Guards, clock: Clock, settings: Settings) -> None:
        self._children, self._guards, self._clock, self._settings = children, guards, clock, settings

    def require(self, model: str) -> None:
        """Raise a UserError if the agent that runs `model` could not be started. Nothing is run."""
        _AGENTS[agent_of(model)].require(self._settings)

    def installed(self, model: str) -> bool:
        """Whether `require` would pass."""
        try:
            self.require(model)
        except UserError:
            return False
        return True

    def replay(self, request: Request) -> Outcome:
        """Read from its log what a session had done when its supervisor was killed."""
        stream = _AGENTS[agent_of(request.model)].stream(request, self._settings, self._clock)
        for line in read_lines(request.log):
            stream.read(line)
        ending = stream.answer or Stopped("its supervisor was killed")
        return Outcome(ending, stream.activity, 0 if stream.answer else -signal.SIGKILL, 0.0)

    def run(
        self,
        request: Request,
        *,
        should_stop: Callable[[], str | None],
        on_activity: Callable[[Activity], None],
    ) -> Outcome:
        """Run a session to its end. Both callbacks are called on this thread, `on_activity` with a copy."""
        if not re.match(r"\w(?!.*:\s*-)", request.model) or not request.model.isprintable():
            return _never_ran(Refused(f"{request.model!r} is not the name of a model."))
        agent = _AGENTS[agent_of(request.model)]
        guard = self._guards.guard(request.grants, request.cwd)
        with ExitStack() as stack:
            log = stack.enter_context(Log(request.log))
            watch = _Watch(request, self._settings, self._clock, log, should_stop, on_activity)
            try:
                exit_code = self._children.run(
                    stack.enter_context(agent.command(request, guard, self._settings)),
                    on_stdout=watch.stdout,
                    on_stderr=watch.stderr,
                    should_stop=watch.is_over,
                )
            except (OSError, UserError) as error:
                if watch.running:
                    raise
                return _never_ran(_unusable(agent.program, error))
            return watch.outcome(exit_code)


def _unusable(program: Program, error: OSError | UserError) -> Unusable:
    if isinstance(error, UserError):
        return Unusable(error.cause, error.fix)
    return Unusable(f"{program.title} could not be started: {error}.", program.install)


def _never_ran(ending: Ending) -> Outcome:
    return Outcome(ending, Activity(), _NEVER_RAN, 0.0)


class _Watch:
    """One running session: its output, and the limits on its time."""

    def __init__(
        self,
        request: Request,
        settings: Settings,
        clock: Clock,
        log: Log,
        should_stop: Callable[[], str | None],
        on_activity: Callable[[Activity], None],
    ) -> None:
        self.running = False
        self._request, self._settings, self._clock, self._log = request, settings, clock, log
        self._should_stop, self._on_activity = should_stop, on_activity
        self._stream = _AGENTS[agent_of(request.model)].stream(request, settings, clock)
        self._stdout, self._stderr = Lines(), Lines()
        self._shown = Activity()
        self._began = self._heard = clock.awake()
        self._began_at = clock.now()
        self._finished: float | None = None
        self._cut: Ending | None = None

    def stdout(self, chunk: bytes) -> None:
        self._heard = self._clock.awake()
        self._read(self._stdout.feed(chunk))

    def stderr(self, chunk: bytes) -> None:
        self._read_stderr(self._stderr.feed(chunk))

    def is_over(self) -> bool:
        self.running = True
        self._cut = self._cut or self._stream.must_stop() or self._asked_to_stop() or self._out_of_time()
        return self._cut is not None

    def outcome(self, exit_code: int) -> Outcome:
        self._read(self._stdout.flush())
        self._read_stderr(self._stderr.flush())
        seconds = self._clock.awake() - self._began
        ending = self._stream.ending(exit_code, self._cut)
        asleep = slept(self._clock, self._began_at, seconds)
        if asleep and isinstance(ending, Unfinished | Unrecognised):
            ending = Outage(f"The machine slept for {duration(asleep)} during the session.")
        return Outcome(ending, self._stream.activity, exit_code, seconds)

    def _read(self, lines: list[bytes]) -> None:
        self.running = True
        for line in lines:
            self._log.write(line)
            self._stream.read(line)
            if self._stream.finished and self._finished is None:
                self._finished = self._heard
                self._log.write_ending()
        if self._stream.activity != self._shown:
            self._shown = self._stream.activity.copy()
            self._on_activity(self._shown)

    def _read_stderr(self, lines: list[bytes]) -> None:
        for line in lines:
            self._log.write(line)
            self._stream.read_stderr(line)

    def _asked_to_stop(self) -> Stopped | None:
        reason = self._should_stop()
        return None if reason is None else Stopped(reason)

    def _out_of_time(self) -> Ending | None:
        now, settings = self._clock.awake(), self._settings
        if self._finished is not None:
            return Unfinished("it did not exit") if now - self._finished >= AFTER_RESULT_SEC else None
        if not self._stream.started and now - self._began >= settings.startup_sec:
            return Unrecognised(f"The agent had not started after {duration(settings.startup_sec)}.")
        if now - self._began >= self._request.limit_sec:
            return Unfinished(f"it reached its time limit of {duration(self._request.limit_sec)}")
        if self._stream.started and now - self._heard >= settings.silence_sec:
            return Unfinished(f"it was silent for {duration(settings.silence_sec)}")
        return None
