"""A clock that runs like the real one, except that idle time passes at once."""

import time
from datetime import UTC, datetime, timedelta


class FastClock:
    def __init__(self, start=None):
        self._wall = timedelta()
        self._awake = 0.0
        if start:
            self.starting_at(start)

    def starting_at(self, moment):
        """A time without an offset is local."""
        self._wall = datetime.fromisoformat(moment).astimezone(UTC) - datetime.now(UTC)
        return self

    def now(self):
        return datetime.now(UTC) + self._wall

    def awake(self):
        return time.monotonic() + self._awake

    def sleep(self, seconds):
        self._awake += seconds
        self.suspend(seconds)

    def suspend(self, seconds):
        """The machine sleeps: the wall clock moves and awake time does not."""
        self._wall += timedelta(seconds=seconds)


def eventually(condition, seconds=30):
    """Poll for something that another process brings about."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value
