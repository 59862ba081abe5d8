"""Asking a run to stop, and hearing it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType

AT_ONCE = signal.SIGTERM
AFTER_CURRENT = signal.SIGUSR1
CTRL_C = "Ctrl-C"


@dataclass
class Stopping:
    """A signal only sets a flag here, so it never lands in the middle of a write."""

    reason: str | None = None
    after_current: bool = False

    def _hear(self, number: int, _: FrameType | None) -> None:
        if number == AFTER_CURRENT:
            self.after_current = True
        else:
            reasons: dict[int, str] = {signal.SIGINT: CTRL_C, signal.SIGHUP: "the terminal closed"}
            self.reason = self.reason or reasons.get(number, "asked to stop")


@contextmanager
def listening() -> Iterator[Stopping]:
    stopping = Stopping()
    numbers = [signal.SIGINT, AT_ONCE, AFTER_CURRENT]
    # Under nohup, the user has asked for a closed terminal to change nothing.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, stopping._hear) for number in numbers}
    try:
        yield stopping
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
