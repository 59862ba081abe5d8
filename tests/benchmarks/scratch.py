"""A scratch project for a benchmark, in the same closed environment that the tests have."""

import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.clock import FastClock
from tests.support.git import make_repository
from tests.support.isolation import link_programs, scratch_environment
from tests.support.night import Night


@contextmanager
def scratch_night(name):
    """The folder is kept if the benchmark fails."""
    folder, outer = Path(tempfile.mkdtemp(prefix=f"todo-loop-{name}-")).resolve(), dict(os.environ)
    (folder / "bin").mkdir()
    programs = link_programs(folder / "bin")
    (programs / "python3").symlink_to(sys.executable)
    os.environ.clear()
    os.environ.update(scratch_environment(folder / "home", programs))
    night = Night(make_repository(folder / "proj"), FastClock())
    try:
        yield night
    finally:
        night.end_what_was_started()
        os.environ.clear()
        os.environ.update(outer)
    shutil.rmtree(folder)
