"""Runs a command on the fast clock, and gives itself SIGKILL at its Nth step that writes, locks or starts anything."""

import itertools
import os
import signal
import sys
import threading

import todo_loop.loop.night  # noqa: F401
from tests.support.clock import FastClock
from todo_loop.cli.main import main

STEPS = {"execute", "replace", "unlink", "write", "fork_exec", "flock", "fsync", "mkdir"}
last, counter = int(sys.argv[1]), itertools.count(1)


def watch(_frame, event, function):
    if event == "c_call" and function.__name__ in STEPS and next(counter) == last:
        os.kill(os.getpid(), signal.SIGKILL)


if last:
    sys.setprofile(watch)
    threading.setprofile(watch)
sys.exit(main(sys.argv[2:], FastClock()))
