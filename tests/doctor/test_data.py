import gc
import os
import sqlite3
from contextlib import closing

import pytest

from tests.doctor.conftest import faults
from tests.support.clock import FastClock
from tests.support.night import Night, story
from todo_loop.books.books import Books
from todo_loop.journal import events
from todo_loop.processes.lock import hold
from todo_loop.runs.run import changes_of
from todo_loop.workspace.pool import Pool

STEPS = "\n  - [x] Read\n  - [ ] Write"


def test_done_with_open_steps_and_no_time_is_mended_in_the_journal_alone(patient):
    patient.write(story(1, state="done", steps=STEPS))
    before = patient.todo.read_bytes()
    assert faults(patient) == {"steps": "problem", "completion": "warning"}

    assert faults(patient, "--fix") == {"steps": "fixed", "completion": "fixed"}

    assert faults(patient) == {}
    assert len(patient.events(events.Mended)) == 2
    assert patient.todo.read_bytes() == before


def test_a_story_imported_as_done_is_no_fault_until_it_is_worked_on_here(patient):
    (patient.root / "old.md").write_text("- [x] Shipped long ago\n")
    patient.cli("import", "old.md")
    assert patient.states["S-02"] == "done" and faults(patient) == {}

    patient.cli("set", "S-02", "--state", "todo", "--step", "Ship it again")
    patient.cli("set", "S-02", "--state", "done", "--force")

    assert faults(patient) == {"steps": "problem"}


def test_a_night_leaves_nothing_to_mend(night, agent, request):
    night.write(story(1, steps=STEPS), story(2))
    night.run("--all", "--jobs", 2)
    request.getfixturevalue("program")

    assert night.states == {"S-01": "done", "S-02": "done"}
    assert faults(night) == {}


def test_a_completion_in_the_future_is_brought_to_now(patient, clock):
    ahead = FastClock()
    ahead.sleep(400 * 24 * 3600)
    Night(patient.root, ahead).cli("set", "S-01", "--state", "done", "--force")
    assert faults(patient) == {"future": "problem", "clock": "warning"}

    patient.cli("doctor", "--fix")

    assert faults(patient) == {"clock": "warning"}
    assert patient.cli("note", "S-01", "--json").json["completed"] == f"{clock.now():%Y-%m-%d}"


def test_time_far_over_the_estimate_is_only_reported(patient):
    patient.write(story(1, estimate="10m"), story(2))
    patient.cli("note", "S-01", "--minutes", 20)
    patient.cli("note", "S-02", "--minutes", 500)
    assert faults(patient) == {}

    patient.cli("note", "S-01", "--minutes", 100)

    assert faults(patient, "--fix") == {"estimate": "warning"}
    assert patient.events(events.Mended) == []


def test_what_a_live_run_holds_is_not_stale(patient):
    patient.write(story(1, state="doing"))
    pid_file = patient.project.folder(patient.state) / "running.pid"
    pid_file.write_text("1\n")
    with hold(patient.root):
        assert faults(patient, "--fix") == {}

    assert faults(patient, "--fix") == {"doing": "warning", "lock": "fixed"}
    assert not pid_file.exists() and patient.states == {"S-01": "doing"}


def test_a_stale_worktree_is_removed_and_its_work_is_kept(patient, clock):
    books = Books(patient.project, clock, print)
    with Pool(changes_of(books)).lease("S-01") as bench:
        (bench.cwd / "half.py").write_text("half")

    assert faults(patient, "--fix") == {"worktrees": "fixed"}

    assert not bench.cwd.exists()
    assert "half.py" in patient.cli("diff", "S-01").out


def test_gits_own_old_lock_is_left_for_the_user(patient):
    lock = patient.root / ".git" / "index.lock"
    lock.touch()
    os.utime(lock, (0, 0))

    assert faults(patient, "--fix") == {"lock": "problem"}
    assert lock.exists()


def overwrite(path):
    path.write_bytes(b"not a database" * 100)


def garble_an_event(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("UPDATE events SET data = '{'")


@pytest.mark.parametrize("harm", [overwrite, garble_an_event])
def test_a_damaged_journal_is_kept_in_backups(patient, harm):
    patient.cli("note", "S-01", "--progress", 5)
    # Closes that command's connection, as the end of its process would.
    gc.collect()
    harm(patient.project.journal_file)
    assert faults(patient) == {"journal": "problem"}
    with hold(patient.root):
        assert faults(patient, "--fix") == {"journal": "problem"}

    assert faults(patient, "--fix") == {"journal": "fixed"}

    assert len(list(patient.project.backups.glob("*_journal.db"))) == 1
    assert faults(patient) == {}


def test_a_note_that_has_drifted_is_written_again(patient):
    patient.cli("note", "S-01", "--progress", 5)
    patient.write(story(1, state="cancelled"))

    assert faults(patient, "--fix") == {"notes": "fixed"}
    assert "status: abandoned" in patient.project.note("S-01").read_text()


def test_many_findings_of_a_kind_are_counted_and_not_listed(patient):
    patient.write(*(story(number, state="done") for number in range(1, 101)))

    text = patient.cli("doctor").out

    assert len(text.splitlines()) < 20 and "95 more" in text
    assert text.endswith("100 warnings. `todo-loop doctor --fix` mends 100.\n")


def test_a_session_cannot_fix(patient):
    os.environ["TODO_LOOP_ROLE"] = "story"

    assert patient.cli("doctor", "--fix").code == 2


def test_a_goal_that_is_gone_matters_while_there_is_work_for_it(patient):
    patient.write(
        "## G-01 — Ship it | high | active\n\n",
        story(1, goal="G-01"),
        story(2, goal="G-02"),
        story(3, goal="G-02", state="done", repeat="weekly"),
        story(4, goal="G-02", state="done"),
    )

    def lost():
        findings = patient.cli("doctor", "--fix", "--json").json["findings"]
        return [each["story"] for each in findings if each["check"] == "goal"]

    assert lost() == ["S-02", "S-03"]
    assert patient.cli("set", "S-02", "--goal", "none").code == 0
    assert lost() == ["S-03"]


def test_a_repeat_whose_goal_is_gone_is_named_once_however_many_copies_it_has(patient):
    repeat = {"state": "done", "goal": "G-09", "repeat": "daily"}
    patient.write(story(1, **repeat), *(story(n, **repeat, source="repeat of S-01") for n in (2, 3)))

    findings = patient.cli("doctor", "--json").json["findings"]

    assert [each["story"] for each in findings if each["check"] == "goal"] == ["S-03"]
    assert patient.cli("lint").text.count("G-09") == 1
