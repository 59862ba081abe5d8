import subprocess
import sys
import threading

import pytest

from todo_loop.errors import Exit, UserError
from todo_loop.processes.lock import hold, is_held

HOLDER = """
import sys
from todo_loop.processes.lock import hold
with hold(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""


def test_second_run_is_refused_until_the_first_is_killed(tmp_path):
    argv = [sys.executable, "-c", HOLDER, tmp_path]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert is_held(tmp_path)
        with pytest.raises(UserError) as refusal, hold(tmp_path):
            pass
        holder.kill()

    assert refusal.value.code == Exit.TRY_LATER
    assert not is_held(tmp_path)
    assert not list(tmp_path.iterdir())


def test_child_does_not_keep_the_lock(tmp_path):
    with hold(tmp_path):
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, close_fds=False)
    with child:
        assert not is_held(tmp_path)


def test_status_probe_never_turns_a_run_away(tmp_path):
    over = threading.Event()

    def probe():
        while not over.is_set():
            is_held(tmp_path)

    prober = threading.Thread(target=probe)
    prober.start()
    try:
        for _ in range(50):
            with hold(tmp_path):
                assert is_held(tmp_path)
    finally:
        over.set()
        prober.join()
