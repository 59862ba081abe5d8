from contextlib import closing
from datetime import date

import pytest

from tests.goals.samples import goal, pass_days
from tests.support.agent import finish
from tests.support.night import story
from todo_loop.backlog.story import Field
from todo_loop.backlog.words import Repeat
from todo_loop.books.books import Books
from todo_loop.steering.repeating import bring_due, due_day


def brought(night):
    books = Books(night.project, night.clock, print)
    with closing(books.journal):
        return bring_due(books)


@pytest.mark.parametrize(
    ("finished", "repeat", "due"),
    [
        ("2030-12-31", "daily", "2031-01-01"),
        ("2030-02-25", "weekly", "2030-03-04"),
        ("2030-01-31", "monthly", "2030-02-28"),
        ("2032-01-31", "monthly", "2032-02-29"),
        ("2030-12-15", "monthly", "2031-01-15"),
    ],
)
def test_the_day_on_which_a_story_is_due(finished, repeat, due):
    assert str(due_day(date.fromisoformat(finished), Repeat(repeat))) == due


def test_a_day_begins_at_local_midnight(night, local_zone):
    local_zone("Asia/Tokyo")
    night.clock.starting_at("2030-05-01T08:00")
    night.write(story(1, repeat="daily"))
    night.cli("set", "S-01", "--state", "done")
    night.clock.starting_at("2030-05-01T23:59")
    assert brought(night) == []
    night.clock.starting_at("2030-05-02T00:01")
    assert brought(night) == ["S-02"]


def test_missed_days_bring_one_copy_even_without_the_journal(night):
    night.write(story(1, state="done", repeat="daily"))
    assert brought(night) == []
    pass_days(night, 30)
    assert brought(night) == ["S-02"]
    night.project.journal_file.unlink()
    for state, copies in (("blocked", []), ("cancelled", []), ("done", ["S-03"])):
        night.cli("set", "S-02", "--state", state)
        pass_days(night, 30)
        assert brought(night) + brought(night) == copies
    assert night.story("S-03").value(Field.SOURCE) == "repeat of S-01"


def test_a_copy_has_the_users_words_but_no_result_and_no_unapproved_verify(night, agent):
    first = story(
        1, "Audit", model="opus", verify="true", repeat="weekly", steps="\n  - [x] look", mine="kept"
    )
    night.write(first, story(2, state="blocked", depends="Audit"))
    agent.will(finish(handoff="Old news.", shell="sed 's/`true`/`echo`/' TODO.md > new; mv new TODO.md"))
    night.run()
    assert night.story("S-01").value(Field.VERIFY) == "`echo`"
    pass_days(night, 7)

    copy = night.cli("next", "--json").json

    assert [copy[key] for key in ("id", "title", "model", "state")] == ["S-03", "Audit", "opus", "todo"]
    assert [copy[key] for key in ("verify", "steps", "evidence", "handoff")] == [
        ["true"],
        "- [ ] look",
        "",
        "",
    ]
    assert "- mine: kept" in night.story("S-03").text
    assert night.story("S-02").value(Field.DEPENDS) == "S-01"


def test_a_paused_goal_brings_no_copy_until_it_is_resumed(night):
    night.write(goal(1, state="paused"), story(1, repeat="daily", goal="G-01"))
    night.cli("set", "S-01", "--state", "done")
    pass_days(night, 2)
    assert brought(night) == []
    night.cli("goal", "resume", "G-01")
    assert brought(night) == ["S-02"]


def test_nothing_is_written_where_no_story_repeats(night):
    night.write(story(1, state="done"))
    assert brought(night) == [] and not night.state.exists()


def test_a_run_does_the_copy_that_is_due_and_no_more(night, agent):
    night.write(story(1, repeat="daily"))
    night.clock.starting_at("2030-05-01T12:00")
    night.run("--all")
    pass_days(night, 3)
    assert night.run("--all").code == 0
    assert agent.stories == ["S-01", "S-02"]
