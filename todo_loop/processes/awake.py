"""Keeping the machine from falling asleep while a run is going."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PATIENCE_SEC = 1.0


@contextmanager
def keep_awake() -> Iterator[bool]:
    """Yield whether it worked. The hold is a pipe or a bus connection, so it ends with us even on SIGKILL."""
    answered, holding, released = threading.Event(), threading.Event(), threading.Event()

    def hold() -> None:
        # Whatever is wrong with the desktop, the run goes on.
        with suppress(Exception):
            from wakepy import keep

            with keep.running(on_fail="pass") as mode:
                if mode.active:
                    holding.set()
                    answered.set()
                    released.wait()
        answered.set()

    # In a thread, because a session bus that does not answer would hang the start.
    holder = threading.Thread(target=hold, daemon=True)
    holder.start()
    try:
        answered.wait(_PATIENCE_SEC)
        yield holding.is_set()
    finally:
        released.set()
        if holding.is_set():
            holder.join(_PATIENCE_SEC)
