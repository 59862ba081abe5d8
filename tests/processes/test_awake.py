import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from todo_loop.processes import awake


@pytest.fixture
def desktop(monkeypatch):
    def install(running):
        keep = SimpleNamespace(running=contextmanager(running))
        monkeypatch.setitem(sys.modules, "wakepy", SimpleNamespace(keep=keep))

    return install


def test_machine_is_held_awake_for_the_run_even_one_that_fails(desktop):
    events = []

    def running(on_fail):
        events.append("held")
        yield SimpleNamespace(active=True)
        events.append("released")

    desktop(running)
    with pytest.raises(KeyboardInterrupt), awake.keep_awake() as worked:
        events.append(worked)
        raise KeyboardInterrupt

    assert events == ["held", True, "released"]


def test_broken_desktop_does_not_fail_the_run(desktop):
    desktop(lambda on_fail: 1 / 0)
    with awake.keep_awake() as worked:
        assert not worked


def test_silent_desktop_does_not_hang_the_run(desktop, monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(awake, "_PATIENCE_SEC", 0.01)
    desktop(lambda on_fail: over.wait())
    with awake.keep_awake() as worked:
        assert not worked
    over.set()


def test_real_library_says_nothing_where_there_is_no_desktop(capfd):
    with awake.keep_awake() as worked:
        assert worked == (sys.platform == "darwin")
    assert capfd.readouterr() == ("", "")
