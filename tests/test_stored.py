"""What a user stored with any release opens, whole, in this one."""

import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.night import Night
from todo_loop.journal.store import Journal

ARCHIVES = sorted(Path(__file__).with_name("data").glob("stored/*.tar.gz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path, clock):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return Night(tmp_path / "project", clock)


def test_there_is_a_stored_project():
    assert ARCHIVES


def test_its_records_can_be_read(stored):
    with closing(Journal(stored.project, stored.clock)) as journal:
        assert len(journal.find()) == journal.position() > 30
    shown = stored.cli("show", "S-01", "--json").json

    assert (shown["proof"], shown["grade"], shown["cost"]) == (["verify", "project"], "pass", 0.25)
    assert "+first" in stored.cli("diff", "S-01").out
    assert "Mind the cache." in stored.cli("note", "S-04").out
    assert "Ship it" in stored.cli("goal", "list").out
    assert "The build is slow." in stored.cli("ledger", "list").out
    assert "every 4h" in stored.cli("chat", "status").out
    assert "There was no file." in Path(stored.cli("report", "--json").json["reports"][0]["html"]).read_text()


def test_its_night_can_be_carried_on(stored, agent):
    assert "Guards lifted: tag" in stored.cli("approve", "S-03").out
    stored.cli("answer", "S-02", "Blue.")
    assert stored.cli("undo", "S-01").code == 0 and not (stored.root / "one").exists()

    assert stored.run("--all", "--retry-now").code == 0

    assert agent.stories == ["S-04", "S-02", "S-03"] and agent.sessions[0].resumed
