import os
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from tests.processes.watching import is_gone, pid_in
from tests.support.clock import eventually
from todo_loop.processes import sweep
from todo_loop.processes.capture import Capture
from todo_loop.processes.children import Children, Command

SETSID = f"'{sys.executable}' -ISc 'import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])'"
SLEEPER = "/bin/sh -c 'echo $$ > pid; exec /bin/sleep 600'"
AWAIT_SLEEPER = "until [ -s pid ]; do sleep 0.01; done"
ESCAPES = {
    "background": f"{SLEEPER} &",
    "nohup": f"nohup {SLEEPER} >/dev/null 2>&1 &",
    "setsid": f"({SETSID} {SLEEPER} &) ;",
    "env -i": f"(env -i {SLEEPER} &) ;",
}
if sys.platform == "linux":
    ESCAPES["env -i setsid"] = f"(env -i {SETSID} {SLEEPER} >/dev/null 2>&1 &) ;"

SUPERVISOR = """
import os, sys
from pathlib import Path
from todo_loop.processes.children import Children, Command
with Children() as children:
    print(children.mark, flush=True)
    command = Command(["/bin/sh", "-c", "read -r _; " + sys.argv[1]], Path.cwd(), os.environ)
    children.run(command, on_stdout=len, on_stderr=None, should_stop=lambda: False)
"""


@pytest.fixture
def children():
    with Children() as children:
        yield children


@pytest.fixture
def run(children, tmp_path):
    def run(script, *, stdin=b"", on_stdout=None, on_stderr=None, should_stop=lambda: False):
        output = bytearray()
        command = Command(["/bin/sh", "-c", f"read -r _; {script}"], tmp_path, os.environ, b"\n" + stdin)
        code = children.run(
            command, on_stdout=on_stdout or output.extend, on_stderr=on_stderr, should_stop=should_stop
        )
        return code, output.decode()

    return run


@contextmanager
def supervising(script, folder):
    argv = [sys.executable, "-c", SUPERVISOR, script]
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True) as it:
        mark = it.stdout.readline().strip()
        try:
            yield it, mark
        finally:
            it.kill()
            sweep.sweep(mark)


def test_streams_and_exit_code_come_back(run):
    errors = bytearray()
    assert run("echo out; echo err >&2; exit 3", on_stderr=errors.extend) == (3, "out\n")
    assert errors == b"err\n"
    assert run("echo out; echo err >&2") == (0, "out\nerr\n")


def test_large_input_neither_deadlocks_nor_needs_a_reader(run):
    assert run("cat", stdin=b"x" * 3_000_000) == (0, "x" * 3_000_000)
    assert run("exit 0", stdin=b"x" * 3_000_000) == (0, "")


@pytest.mark.parametrize("escape", ESCAPES)
def test_no_descendant_outlives_its_command(run, tmp_path, escape):
    assert run(f"{ESCAPES[escape]} {AWAIT_SLEEPER}")[0] == 0
    assert is_gone(pid_in(tmp_path / "pid"))


def test_command_that_ignores_sigterm_is_killed(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sweep, "GRACE_SEC", 0.05)

    code, _ = run(f"trap '' TERM; {SLEEPER} & wait", should_stop=(tmp_path / "pid").exists)

    assert code == -signal.SIGKILL


def test_stopped_command_may_finish_its_clean_up(run, tmp_path):
    script = f"trap 'sleep 0.1 && echo tidied; exit' TERM; {SLEEPER} & while :; do wait; done"

    assert "tidied" in run(script, should_stop=(tmp_path / "pid").exists)[1]


def test_flood_of_output_does_not_delay_a_stop(run):
    chunks = []
    assert run("exec yes", on_stdout=chunks.append, should_stop=lambda: bool(chunks))[0] == -signal.SIGTERM


def test_error_in_a_callback_ends_the_command(run, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(f"{ESCAPES['setsid']} {AWAIT_SLEEPER}; echo; sleep 600", on_stdout=interrupt)
    assert is_gone(pid_in(tmp_path / "pid"))


def test_sweep_spares_other_jobs_and_strangers(run, tmp_path):
    over = threading.Event()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(run, f"{ESCAPES['setsid']} sleep 600", should_stop=over.is_set)
        neighbour = pid_in(tmp_path / "pid")
        strangers = []
        start = lambda _: strangers.append(subprocess.Popen(["sleep", "600"], start_new_session=True))  # noqa: E731
        try:
            run("echo; sleep 600", on_stdout=start, should_stop=lambda: bool(strangers))
            assert strangers[0].poll() is None
            assert not is_gone(neighbour)
        finally:
            over.set()
            for stranger in strangers:
                with stranger:
                    stranger.kill()
        job.result()
    assert is_gone(neighbour)


def test_sweep_spares_a_service_that_started_a_program_with_our_variables(children, tmp_path):
    [(name, mark)] = sweep.Mark(children.mark).added_to({}).items()
    # macOS hides the variables of its own programs, such as sleep.
    code = "import os, signal; print(os.getpid(), flush=True); signal.pause()"
    script = f"{name}='{mark}' '{sys.executable}' -ISc '{code}' > pid & read -r _"
    with subprocess.Popen(
        ["/bin/sh", "-c", script], cwd=tmp_path, stdin=subprocess.PIPE, start_new_session=True
    ) as service:
        program = pid_in(tmp_path / "pid")

        sweep.sweep(children.mark)

        assert (is_gone(program), service.poll()) == (True, None)


def test_a_process_that_cannot_be_read_does_not_end_the_sweep(run, tmp_path, monkeypatch):
    def environ(_):
        raise SystemError

    monkeypatch.setattr(psutil.Process, "environ", environ)
    monkeypatch.setattr(sweep.Mark, "put_on", lambda *_: None)
    other = f"({SETSID} /bin/sh -c 'echo $$ > other; exec sleep 60' &); until [ -s other ]; do :; done"
    run(f"{other}; {SLEEPER} & {AWAIT_SLEEPER}")
    os.killpg(pid_in(tmp_path / "other"), signal.SIGKILL)
    assert is_gone(pid_in(tmp_path / "pid"))


def test_a_low_limit_on_open_files_is_raised():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        with Children():
            assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= 1024
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_end_of_the_run_ends_commands_on_other_threads(children, run, tmp_path):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(run, f"exec {SLEEPER}")
        pid_in(tmp_path / "pid")
        children.__exit__()
        assert job.result()[0] == -signal.SIGTERM
    with pytest.raises(RuntimeError):
        run("true")


def test_many_commands_at_once_keep_apart_and_leak_no_descriptor(children, run, tmp_path):
    run("true")
    before = psutil.Process().num_fds()

    with ThreadPoolExecutor(32) as pool:
        results = list(pool.map(lambda number: run(f"echo {number}"), range(64)))
    with pytest.raises(FileNotFoundError):
        children.run(Command(["/absent"], tmp_path, {}), on_stdout=len, on_stderr=None, should_stop=bool)

    assert results == [(0, f"{number}\n") for number in range(64)]
    eventually(lambda: psutil.Process().num_fds() <= before)


def test_children_end_when_the_supervisor_and_its_group_get_sigkill(tmp_path):
    script = "".join(
        f"mkdir {n}; cd {n}; {escape} {AWAIT_SLEEPER}; cd ..; " for n, escape in enumerate(ESCAPES.values())
    )
    with supervising(f"{script} exec env -i {SLEEPER}", tmp_path) as (supervisor, _):
        pids = [pid_in(tmp_path / "pid"), *(pid_in(tmp_path / f"{n}/pid") for n in range(len(ESCAPES)))]
        pids += [child.pid for child in psutil.Process(supervisor.pid).children()]

        os.killpg(supervisor.pid, signal.SIGKILL)

        assert eventually(lambda: all(map(is_gone, pids)))


def test_next_run_sweeps_up_after_a_supervisor_that_died_with_its_warden(tmp_path):
    with supervising(f"exec {SLEEPER}", tmp_path) as (supervisor, mark):
        orphan = pid_in(tmp_path / "pid")
        (warden,) = (child for child in psutil.Process(supervisor.pid).children() if child.pid != orphan)
        warden.kill()
        supervisor.kill()

        sweep.sweep("another-run")
        assert not is_gone(orphan)
        sweep.sweep(mark)
        assert is_gone(orphan)


def test_pid_reused_during_a_sweep_is_not_signalled(monkeypatch):
    """Reuse cannot be forced, so a stranger joins the census once the session of that id is empty."""
    ours, stranger = (subprocess.Popen(["sleep", "600"], start_new_session=True) for _ in range(2))
    looks = iter([{(ours.pid, ours.pid)}] * 2 + [set()] * 2)

    def census():
        return next(looks, {(stranger.pid, stranger.pid)}) | {(ours.pid, ours.pid)}

    with ours, stranger:
        try:
            ours.send_signal(signal.SIGSTOP)
            os.waitpid(ours.pid, os.WUNTRACED)
            monkeypatch.setattr(sweep, "GRACE_SEC", 0.1)
            monkeypatch.setattr(sweep, "census", census)
            sweep.end(sweep.Mark("run"), [ours.pid, stranger.pid])
            assert ours.wait() < 0
            assert stranger.poll() is None
        finally:
            ours.kill()
            stranger.kill()


def test_capture_keeps_whole_lines_from_both_ends():
    capture = Capture(40)
    for number in range(1000):
        capture.add(f"line {number}\n".encode())

    assert capture.text() == "line 0\nline 1\n[… 8859 bytes left out …]\nline 998\nline 999\n"
