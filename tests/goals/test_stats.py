from contextlib import closing

from tests.goals.samples import goal, pass_days
from tests.support.agent import finish, outage
from tests.support.night import story
from todo_loop.journal import events
from todo_loop.journal.store import Journal


def test_too_little_data_gives_no_rate_and_writes_nothing(night):
    night.write(goal(1), *(story(n, state="done", goal="G-01") for n in (1, 2, 3)), story(4, goal="G-01"))
    stats = night.cli("stats", "--json").json
    rates = stats["pace"]["per_day"], stats["estimates"]["ratio"], stats["first_try"]["rate"]
    assert (*rates, stats["goals"][0]["finish"]) == (None,) * 4
    said = night.cli("stats").out
    assert "3 of them with no time on record" in said and "No date yet" in said
    assert not night.state.exists()


def test_a_failed_check_costs_the_first_try_and_an_outage_does_not(night, agent):
    night.write(story(1, verify="true"), story(2, verify="test -f b"), story(3, verify="true"), story(4))
    agent.will(outage(), on="S-01")
    agent.will(finish(), finish(write={"b": ""}), on="S-02")
    night.run("--all")
    stats = night.cli("stats", "--json").json
    assert stats["first_try"] == {"passed": 2, "failed": 1, "unverified": 1, "rate": 2 / 3}
    assert sum(each["sessions"] for each in stats["models"]) == 6 and stats["done"] == 4


def test_pace_time_cost_and_forecast(night):
    night.clock.starting_at("2030-05-01T12:00")
    ours = [story(n, goal="G-01", estimate="20m", state="done" if n <= 3 else "todo") for n in range(1, 7)]
    night.write(goal(1), *ours, story(7, state="done"))
    with closing(Journal(night.project, night.clock)) as journal:
        journal.append(events.SessionEnded("Answered", model="haiku"))
        journal.append(events.Added("split", "S-03"), "S-99")
        journal.append(events.Logged(90), "S-99")
        for name in ("S-07", "S-01", "S-02", "S-03"):
            journal.append(events.SessionEnded("Answered", model="opus", seconds=600, cost=0.5), name)
            journal.append(events.Changed("doing", "done", "supervisor"), name)
            pass_days(night, 2)
    night.cli("note", "S-01", "--minutes", "20")

    whole, of_goal = night.cli("stats", "--json").json, night.cli("stats", "--goal", "G-01", "--json").json

    assert (whole["pace"]["per_day"], of_goal["pace"]["per_day"]) == (4 / 9, 3 / 7)
    assert [each["actual_seconds"] for each in whole["estimates"]["stories"]] == [1800, 600, 6000]
    assert [(each["model"], each["cost"], each["unknown"]) for each in whole["models"]] == [
        ("opus", 2, 0),
        ("haiku", 0, 1),
    ]
    assert [each["cost"] for each in of_goal["models"]] == [1.5]
    said = night.cli("stats").out
    assert all(words in said for words in ("·····█·█·█·█··", "150% of its estimate", "finish by 2030-05-16"))
    night.cli("goal", "pause", "G-01")
    assert night.cli("stats", "--json").json["goals"][0]["finish"] is None
