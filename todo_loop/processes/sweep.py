"""Marking a process, and later ending everything that it started.

No one sign finds every descendant, so there are four: a variable, a resource limit (Linux), the session id
and the process tree. The warden runs this file as a script, so it imports nothing of ours.
"""

import os
import resource
import signal
import sys
import time
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import psutil

GRACE_SEC = 2.0
# A list, so that a run within a run's check stays findable by the outer one.
_VARIABLE = "TODO_LOOP_MARKS"
# Linux ignores this limit but hands it down, through `env -i` and past a program that overwrites its environ.
_RLIMIT_LOCKS = 10
_MARK_BITS = 30
# On macOS, psutil 7.2 raises the last two for a process that is starting or leaving.
UNREADABLE = (psutil.Error, OSError, SystemError)


@dataclass(frozen=True)
class Mark:
    """One command of a run, or the whole run."""

    run: str
    command: str = ""

    def added_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        return {**environment, _VARIABLE: f"{environment.get(_VARIABLE, '')} {self._word}".strip()}

    def put_on(self, pid: int) -> None:
        if sys.platform == "linux":
            with suppress(OSError, ValueError):
                resource.prlimit(pid, _RLIMIT_LOCKS, (self._limit, resource.RLIM_INFINITY))

    def is_on(self, process: psutil.Process) -> bool:
        if sys.platform == "linux":
            with suppress(OSError):
                ignored = 0 if self.command else _MARK_BITS
                if resource.prlimit(process.pid, _RLIMIT_LOCKS)[0] >> ignored == self._limit >> ignored:
                    return True
        with suppress(*UNREADABLE):
            return self._word in process.environ().get(_VARIABLE, "")
        return False

    @property
    def _word(self) -> str:
        return f"<{self.run}/{self.command}>" if self.command else f"<{self.run}/"

    @property
    def _limit(self) -> int:
        run, command = (zlib.crc32(part.encode()) % (1 << _MARK_BITS) for part in (self.run, self.command))
        return (1 << _MARK_BITS | run) << _MARK_BITS | command


class _Place(NamedTuple):
    parent: int
    session: int


def sweep(mark: str) -> None:
    """End whatever is left of the run whose `children.mark` this is."""
    end(Mark(mark))


def census() -> set[tuple[int, int]]:
    """Every process, as its pid and its session id."""
    pairs = set()
    for pid in psutil.pids():
        with suppress(OSError):
            pairs.add((pid, os.getsid(pid)))
    return pairs


def end(mark: Mark, sessions: Collection[int] = (), elders: Collection[tuple[int, int]] = ()) -> None:
    """Send SIGTERM, then SIGKILL, until nothing is left that has the mark or is in one of the sessions.

    `elders` is a census from before the command began: reading those processes would be most of the cost.
    """
    began = time.monotonic()
    found: dict[psutil.Process, _Place] = {}
    warned: set[psutil.Process] = set()
    while found := _find(mark, sessions, elders, found):
        # The id of a session that has emptied may be given to a stranger.
        sessions = _sessions_of(found, sessions)
        waited = time.monotonic() - began
        if warned and waited >= GRACE_SEC:
            _send(found, signal.SIGKILL)
            # A process that is another user's, or is stuck in the kernel, must not hold us for ever.
            if waited >= 2 * GRACE_SEC:
                return
        else:
            # What a process starts after its warning may be its clean-up, so that shares its grace.
            tidying = {each.pid for each in found} if warned else set()
            due = {
                each for each, place in found.items() if each not in warned and place.parent not in tidying
            }
            _send(due, signal.SIGTERM)
            warned |= due
        time.sleep(min(0.001 + waited / 4, 0.05))


def _find(
    mark: Mark,
    sessions: Collection[int],
    elders: Collection[tuple[int, int]],
    known: Collection[psutil.Process],
) -> dict[psutil.Process, _Place]:
    own_session = os.getsid(0)
    others: dict[psutil.Process, _Place] = {}
    seen: set[tuple[int, int]] = set()
    # The second look catches the child of a process that forked and left during the first.
    for _ in range(2):
        for pid, session in census() - seen:
            seen.add((pid, session))
            if session in sessions or (session != own_session and (pid, session) not in elders):
                with suppress(*UNREADABLE):
                    process = psutil.Process(pid)
                    if _alive(process):
                        others[process] = _Place(process.ppid(), session)

    found: dict[psutil.Process, _Place] = {}
    kin = [each for each in others if each in known or others[each].session in sessions or mark.is_on(each)]
    while kin:
        found |= {each: others.pop(each) for each in kin}
        parents = {each.pid for each in kin}
        shared = _sessions_of(found, sessions)
        kin = [each for each, place in others.items() if place.parent in parents or place.session in shared]
    return found


def _sessions_of(found: Mapping[psutil.Process, _Place], known: Collection[int]) -> set[int]:
    """Not one that a stranger leads: a service, such as launchd, may start a program with our variables."""
    ours = {*known, *(each.pid for each in found)}
    return {each for each in {place.session for place in found.values()} if each in ours or _has_ended(each)}


def _has_ended(pid: int) -> bool:
    try:
        # A session that began outside our container has the id 0.
        return pid > 0 and not _alive(psutil.Process(pid))
    except UNREADABLE as error:
        return isinstance(error, psutil.NoSuchProcess)


def _alive(process: psutil.Process) -> bool:
    # Linux shows a process as a zombie once its first thread has ended, though others may run on.
    return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1


def _send(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    # Parents first, or a shell would go on to its next line when it saw its child die.
    for process in sorted(processes, key=lambda each: each.pid):
        # psutil refuses to signal a pid whose start time has changed.
        with suppress(*UNREADABLE):
            process.send_signal(number)


if __name__ == "__main__":
    end(Mark(sys.argv[1]), [int(session) for session in sys.argv[2:]])
