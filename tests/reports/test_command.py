import json
import os
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from tests.reports.sample import ITEMS, STAMP, Night
from tests.support.agent import finish, hit_limit
from tests.support.night import story
from todo_loop.journal import events
from todo_loop.journal.store import Journal
from todo_loop.reports import pdf
from todo_loop.reports.finding import run_named
from todo_loop.reports.gather import gather


@pytest.fixture
def html_only(monkeypatch):
    monkeypatch.setattr(pdf.Typesetter, "pdf", lambda *_: "No PDF.")


def test_a_run_ends_with_a_report_that_can_be_built_again(night, agent, pages):
    del os.environ["TODO_LOOP_NO_REPORT"]
    night.write(
        story(1, verify="test -f a.txt"),
        story(2, scope="Scope of two."),
        story(3, state="awaiting-approval", effects="git push\n  and a second line"),
    )
    night.hook("send.sh", 'echo "$1 $2" >> sent')
    agent.will(finish(write={"a.txt": "a\n"}, report=ITEMS["en"] | {"work": "Wrote a."}), finish())

    assert night.run("--count", 2).code == 0

    [made] = night.state.glob("reports/run/*/*.pdf")
    text = " ".join(pages(made))
    assert (night.root / "sent").read_text() == f"run {made}\n"
    assert text.count("No report") == 1
    for part in ("2 stories are done, 1 of them checked", "test -f a.txt", "1 file +1", "Wrote a.", "$0.02"):
        assert part in text
    assert "Scope of two." in text and "git push and a second line" in text
    assert night.cli("report", "check", made.with_name("S-01.json")).out == "OK\n"
    made.unlink()
    assert night.cli("report").out == f"{made.with_suffix('.html')}\n{made}\n"
    assert "Wrote a." in " ".join(pages(made))


def test_the_latest_run_is_built_with_its_refill_and_an_earlier_one_by_its_date(night, html_only):
    sample = Night(night.root, night.clock)
    sample.story("S-01")
    sample.end().begin("20300201-230000")
    sample.journal.append(events.Refilled("refill", "ok", added=["S-02"]))
    sample.story("S-02")

    latest, earlier = night.cli("report", "--json"), night.cli("report", "2030-01-31", "--json").json

    assert [Path(each["html"]).name for each in latest.json["reports"]] == [
        "todo-create-20300201-230000.html",
        "todo-run-20300201-230000.html",
    ]
    assert (latest.code, latest.err) == (0, "No PDF.\n")
    assert (earlier["run"], [each["kind"] for each in earlier["reports"]]) == (STAMP, ["run"])


def test_a_folder_with_no_journal_is_built_and_claims_no_check(night, html_only):
    night.write(*(story(number, state="done", kind="実装", 範囲=f"範囲{number}") for number in range(1, 5)))
    folder = night.project.folder(night.state / "reports/run" / STAMP)
    (folder / "S-01.json").write_text(
        json.dumps({"施策": "題", "ストーリー": ["S-01", "S-02"], "まとめ": "印"})
    )
    (night.project.folder(night.project.runs) / "history.log").write_text(
        "20300130-230000 S-04 実装 opus todo -> done rc=0\n20300131-231000 S-03 実装 opus todo -> done rc=0\n"
    )

    made = Path(night.cli("report").out.strip()).read_text()

    assert all(
        part in made for part in ("印", "S-01 とまとめて", "範囲3", "3 件すべてが完了、いずれも未検証")
    )
    assert "S-04" not in made
    assert not night.project.journal_file.exists()


def test_a_damaged_journal_costs_no_page_that_was_measured(night, html_only):
    sample = Night(night.root, night.clock)
    sample.story("S-01")
    sample.end().journal.close()
    made = Path(night.cli("report").out.strip())
    measured = made.read_text()
    night.project.journal_file.write_bytes(b"rubbish" * 999)

    said = night.cli("report")

    assert said.code == 0 and "journal.db is damaged" in said.err and "left as it was" in said.err
    assert made.read_text() == measured

    made.unlink()
    night.cli("report")
    assert all(part in made.read_text() for part in ("is damaged", "but unverified", ITEMS["en"]["benefit"]))


def test_open_hands_the_page_to_the_browser(night, html_only):
    Night(night.root, night.clock).end()
    os.environ["BROWSER"] = str(night.hook("browser", f'echo "$1" > {night.root}/opened'))

    made = Path(night.cli("report", "--open").out.strip())

    assert (night.root / "opened").read_text().strip() == made.as_uri()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["20300131-250000"], f"by its date: {STAMP}"),
        (["../.."], "There is no run"),
        (["check"], "report check FILE"),
        (["check", "missing.json"], "missing.json is not a file"),
    ],
)
def test_a_mistake_is_answered_with_the_fix(night, arguments, message):
    Night(night.root, night.clock).end()

    said = night.cli("report", *arguments)

    assert said.code == 2
    assert message in said.err


def test_before_any_run_nothing_is_written(night):
    said = night.cli("report")

    assert said.code == 2 and "todo-loop run" in said.err
    assert not night.state.exists()


def test_a_run_with_two_jobs_and_a_limit_is_measured(night, agent):
    night.write(story(1, verify="true"), story(2, verify="true"))
    agent.will(hit_limit(night.clock.now() + timedelta(minutes=20)), on="S-01")

    assert night.run("--all", "--jobs", 2).code == 0

    with closing(Journal(night.project, night.clock)) as journal:
        report = gather(journal, run_named(journal, None), "run")
    assert report.timeline.seconds["wait"] == pytest.approx(1200, abs=120)
    assert report.usage.sessions == len(agent.sessions)
    assert [(card.checked, len(card.measured.files)) for card in report.cards] == [(True, 1), (True, 1)]
