"""Running a command so that nothing it starts outlives it."""

import os
import resource
import selectors
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from todo_loop.processes.sweep import GRACE_SEC, Mark, census, end, sweep
from todo_loop.processes.warden import Warden

Reader = Callable[[bytes], None]

_TICK_SEC = 0.2
# Past this many children, each is asked less often whether to stop, so that waiting costs no more.
_CROWD = 8
_CHUNK = 1 << 16
_LARGEST_PIPE = 1 << 20
# macOS starts with 256, which about 30 jobs use up.
_OPEN_FILES = 4096


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    stdin: bytes = b""
    mark: str = field(default_factory=lambda: str(uuid.uuid4()))


class Children:
    """The processes of one run. Any thread may call `run`."""

    def __init__(self) -> None:
        _allow_open_files()
        self.mark = uuid.uuid4().hex
        self._warden = Warden(self.mark)
        self._running: set[_Child] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        for child in running:
            child.stop()
        for child in running:
            child.swept.wait()
        sweep(self.mark)
        self._warden.dismiss()

    def run(
        self,
        command: Command,
        *,
        on_stdout: Reader,
        on_stderr: Reader | None,
        should_stop: Callable[[], bool],
    ) -> int:
        """Return the exit code, or minus the signal, once the command and all its descendants are gone.

        Without `on_stderr`, that stream is merged into stdout. The callbacks run in the caller's thread.
        """
        with self._lock:
            if self._closed:
                raise RuntimeError("The run has ended, so it cannot start a command.")
            self._tell_warden()
            child = _Child(command, Mark(self.mark, command.mark), merged=on_stderr is None)
            self._running.add(child)
        try:
            child.start_watching(self._changed)
            child.converse(command.stdin, on_stdout, on_stderr, should_stop, self._tick)
        finally:
            code = child.close()
            with self._lock:
                self._running.discard(child)
        return code

    def _tick(self) -> float:
        period = min(_TICK_SEC * max(1, len(self._running) / _CROWD), 1)
        # All threads wake together, as waking the processor is most of the cost.
        return period - time.monotonic() % period

    def _changed(self) -> None:
        with self._lock:
            if not self._closed:
                self._tell_warden()

    def _tell_warden(self) -> None:
        self._warden.watch(child.pid for child in self._running if not child.swept.is_set())


class _Child:
    """One command. It is swept from a thread, so that neither a slow callback nor Ctrl-C holds that up."""

    def __init__(self, command: Command, mark: Mark, *, merged: bool) -> None:
        self._mark = mark
        self._elders = census()
        self._process = subprocess.Popen(
            command.argv,
            cwd=command.cwd,
            env=mark.added_to(command.env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merged else subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self.pid = self._process.pid
        mark.put_on(self.pid)
        self.swept = threading.Event()
        self._sweeping = threading.Lock()
        self._reaped = threading.Event()
        self._bell, self._bell_rope = os.pipe()
        self._on_change: Callable[[], None] = lambda: None

    def start_watching(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        on_change()
        threading.Thread(target=self._reap, daemon=True).start()

    def stop(self) -> None:
        if not self._sweeping.locked():
            threading.Thread(target=self._sweep, daemon=True).start()

    def converse(
        self,
        stdin: bytes,
        on_stdout: Reader,
        on_stderr: Reader | None,
        should_stop: Callable[[], bool],
        tick: Callable[[], float],
    ) -> None:
        streams = ((self._process.stdout, on_stdout), (self._process.stderr, on_stderr))
        readers = {stream.fileno(): reader for stream, reader in streams if stream and reader}
        pipe, unsent = self._process.stdin, memoryview(stdin)
        assert pipe
        with selectors.DefaultSelector() as selector:
            selector.register(self._bell, selectors.EVENT_READ)
            selector.register(pipe, selectors.EVENT_WRITE)
            os.set_blocking(pipe.fileno(), False)
            for descriptor in readers:
                selector.register(descriptor, selectors.EVENT_READ)
            while not self.swept.is_set():
                for key, _ in selector.select(tick()):
                    if key.fileobj is pipe:
                        if not (unsent := _feed(key.fd, unsent)):
                            selector.unregister(pipe)
                            pipe.close()
                    elif key.fd in readers and (chunk := os.read(key.fd, _CHUNK)):
                        readers[key.fd](chunk)
                        self._heed(should_stop)
                    else:
                        selector.unregister(key.fd)
                self._heed(should_stop)
        for descriptor, reader in readers.items():
            _drain(descriptor, reader)

    def close(self) -> int:
        self.stop()
        self.swept.wait()
        self._reaped.wait(GRACE_SEC)
        os.close(self._bell)
        for stream in (self._process.stdin, self._process.stdout, self._process.stderr):
            if stream:
                stream.close()
        return -signal.SIGKILL if self._process.returncode is None else self._process.returncode

    def _heed(self, should_stop: Callable[[], bool]) -> None:
        # A command that has already ended by itself did not run out of time.
        if not self._sweeping.locked() and should_stop():
            self.stop()

    def _reap(self) -> None:
        self._process.wait()
        self._reaped.set()
        self._sweep()

    def _sweep(self) -> None:
        # Never released: the sweep happens once, at a time when the pid can only mean our session.
        if self._sweeping.acquire(blocking=False):
            try:
                end(self._mark, [self.pid], self._elders)
            finally:
                self.swept.set()
                os.close(self._bell_rope)
                self._on_change()


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _feed(descriptor: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(descriptor, unsent[:_CHUNK]) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]


def _drain(descriptor: int, reader: Reader) -> None:
    """Deliver what is in the pipe, without waiting for a writer that the sweep could not end."""
    os.set_blocking(descriptor, False)
    with suppress(BlockingIOError):
        if rest := os.read(descriptor, _LARGEST_PIPE):
            reader(rest)
