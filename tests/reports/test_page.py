"""What the page says. No PDF is made here."""

import html
import json
import os
import re

import pytest

from tests.reports.sample import ITEMS, STAMP, Night, varied_night
from tests.support.git import make_repository
from todo_loop.journal import events
from todo_loop.processes import lock
from todo_loop.refill.refill import NOTHING_NEW
from todo_loop.reports import store
from todo_loop.reports.gather import gather
from todo_loop.reports.page import headline, page
from todo_loop.reports.report import Risk
from todo_loop.runs.live import Live


def report(night, kind="run"):
    return gather(night.journal, STAMP, kind)


def text(night, kind="run"):
    body = page(report(night, kind)).partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def test_cards_come_riskiest_first(tmp_path, clock):
    cards = report(varied_night(make_repository(tmp_path / "p"), clock, 9)).cards

    assert [(card.stories[0], card.risks) for card in cards[:5]] == [
        ("S-06", [Risk.MISMATCH]),
        ("S-02", [Risk.UNVERIFIED]),
        ("S-03", [Risk.TESTS_DELETED]),
        ("S-09", [Risk.LARGE_CHANGE]),
        ("S-04", []),
    ]


def test_a_moved_test_is_not_a_deleted_one(tmp_path, clock):
    night = Night(make_repository(tmp_path / "p"), clock)
    night.put({"tests/test_a.py": "a\n", "latest.py": "b\n"})
    night.story("S-01", files={"tests/test_a.py": None, "unit/test_a.py": "a\n", "latest.py": None})

    assert report(night).cards[0].risks == []
    assert "3 files +1 −2" in text(night)


def test_tests_cut_from_within_a_file_are_named_but_not_those_renamed_or_moved(tmp_path, clock):
    forms = {
        "test_a.py": "def test_{}():\n    pass\n",
        "a_test.go": "func Test{}Go(t *testing.T) {{\n}}\n",
        "図.test.ts": "it('does {}', () => {{\n}})\n",
        "lib.rs": "#[test]\nfn {}_rs() {{\n}}\n",
        "README.md": "def test_{}_example():\n",
    }

    def holding(*names):
        return {path: "\n".join(map(form.format, names)) for path, form in forms.items()}

    night = Night(make_repository(tmp_path / "p"), clock)
    night.put(holding("one", "two", "three"))
    night.story("S-01", files=holding("one", "three"))
    night.story("S-02", files=holding("one", "renamed"))
    night.story(
        "S-03", files={"test_a.py": holding("one")["test_a.py"], "test_b.py": "def test_renamed(): 1"}
    )
    night.story("S-04", files={"a_test.go": None, "b_test.go": holding("one", "renamed")["a_test.go"]})

    assert [card.stories for card in report(night).cards if card.risks] == [["S-01"]]
    assert "Tests deleted TesttwoGo, two_rs, test_two, does two" in text(night)


def test_the_agents_reason_is_not_passed_off_as_measured(sample):
    sample.story("S-01", state="blocked", reason="All tests pass.", answer={"state": "blocked"})
    sample.story("S-02", state="blocked", reason="The check failed.", answer={"state": "done"})

    assert "In the agent's words Outcome All tests pass." in text(sample)
    assert text(sample).count("All tests pass.") == 1
    assert "Measured by todo-loop Outcome The check failed." in text(sample)


def test_a_killed_session_worked_until_the_last_heartbeat(sample):
    sample.start("S-01")
    Live(sample.project, sample.clock, STAMP, "", shown=True).publish()
    beat = sample.clock.now().timestamp() + 1800
    os.utime(sample.project.runs / "live.json", (beat, beat))

    assert report(sample).timeline.seconds["work"] == pytest.approx(1800, abs=30)


def test_why_the_run_stopped_follows_the_files_language(tmp_path, clock):
    night = Night(tmp_path / "p", clock, "ja")
    night.story("S-01")

    assert "停止理由: 指定された 3 件を実行しました" in text(night.end("3 stories were asked for"))


@pytest.mark.parametrize(
    ("stories", "sentence"),
    [
        ([], "No story was worked on."),
        ([("blocked", "verify")], "No story is done."),
        ([("done", "verify")], "The story is done, and checked."),
        ([("done", None)], "The story is done, but unverified."),
        ([("done", None), ("done", None)], "All 2 stories are done, none of them checked."),
        (
            [("done", "verify"), ("done", None), ("doing", None)],
            "2 of 3 stories are done, 1 of them checked.",
        ),
        ([("done", "verify"), ("blocked", None)], "1 of 2 stories is done, and checked."),
    ],
)
def test_the_outcome_is_one_sentence(sample, stories, sentence):
    for number, (state, check) in enumerate(stories, 1):
        sample.story(f"S-0{number}", state=state, check=check)

    assert headline(report(sample)) == sentence


def test_a_passing_check_that_proved_nothing_leaves_the_story_unverified(sample):
    sample.story("S-01", check="project", proof=[], changed_nothing=True)

    assert "Done, unverified Changed no file" in text(sample)
    assert "0 Checked 1 Unverified" in text(sample)


def test_each_decision_has_its_command(sample):
    for number, state in enumerate(["blocked", "needs-user", "awaiting-approval"], 1):
        sample.write(f"S-0{number}", "A story", state)
    sample.journal.append(events.Held("project:check", None))

    assert re.findall(r"todo-loop (\w+ \S+)", text(sample.end()))[:4] == [
        "approve --settings",
        "approve S-03",
        "answer S-02",
        "show S-01",
    ]


def test_the_last_section_has_the_whole_of_every_approval(sample):
    effects = "\n".join(f"echo step-{number}" for number in range(3000))
    sample.write("S-09", "From another night", "awaiting-approval", effects=effects)
    sample.story("S-01")

    last = page(report(sample)).partition("<section id='awaiting-approval'>")[2]

    assert re.findall(r"step-(\d+)", last) == [str(number) for number in range(3000)]
    assert "<section" not in last


def test_only_a_story_without_a_report_is_filled_and_marked(tmp_path, clock):
    night = Night(tmp_path / "p", clock, "ja")
    night.story("S-01")
    night.story("S-02", report=False, fields={"evidence": "証跡の印"})

    assert text(night).count("報告なし") == 1
    assert "やったこと 証跡の印" in text(night)
    assert ITEMS["ja"]["benefit"] in text(night)


def test_what_is_not_known_is_not_shown_as_zero(sample):
    sample.story("S-01", cost=None)
    assert "Cost Unknown" in text(sample)
    assert "Quota used Unknown" in text(sample)
    assert "Change Not recorded." in text(sample)

    sample.story("S-02", cost=1.5)
    assert "Cost at least $1.50" in text(sample)


def test_an_old_run_is_shown_as_it_ended(sample):
    sample.story("S-01", state="blocked", cost=1)
    sample.end().begin("20300201-230000")
    sample.start("S-01")
    sample.finish("S-01", cost=7)
    sample.journal.append(events.Graded("mismatch", "About the later work.", "sonnet", ""), "S-01")
    sample.project.todo.write_text(sample.project.todo.read_text().replace("| blocked", "| done"))

    assert "Blocked Since this run: Done" in text(sample)
    assert "Failed, exit 1" in text(sample)
    assert "Cost $1.00" in text(sample)
    assert "About the later work." not in text(sample)


def test_a_grade_and_an_undo_from_the_morning_after_are_shown(sample):
    sample.story("S-01")
    sample.end().journal.run = None
    sample.journal.append(events.Graded("mismatch", "Nothing is retried.", "sonnet", ""), "S-01")
    sample.journal.append(events.Reverted("undo", [], ""), "S-01")

    assert "Graded mismatch Undone" in text(sample)
    assert "The grader found 1 mismatch." in text(sample)
    assert "Nothing is retried." in text(sample)


def test_a_live_run_is_told_from_a_killed_one(sample):
    sample.start("S-01")
    assert "The run was cut off" in text(sample)

    with lock.hold(sample.project.root):
        Live(sample.project, sample.clock, STAMP, "", shown=True).publish()
        sample.clock.sleep(300)
        assert "The run is still going" in text(sample)
        assert "Work 5m 0" in text(sample)


def test_stories_at_work_together_get_a_lane_each_and_their_time_counts_once(sample):
    sample.start("S-01")
    sample.start("S-02")
    sample.clock.sleep(3600)
    sample.finish("S-01", check=None)
    sample.finish("S-02", seconds=3600)
    sample.wait(1800)
    sample.clock.sleep(1500)

    timeline = report(sample.end()).timeline

    assert [[bar.activity for bar in lane] for lane in timeline.lanes] == [["work"], ["work", "check"]]
    assert timeline.seconds == pytest.approx(
        {"work": 3600, "check": 300, "other": 0, "wait": 1800, "idle": 1500}, abs=30
    )
    assert timeline.waits[0].width == pytest.approx(25, abs=1)


def test_an_urgent_discovery_comes_before_the_counts(sample):
    sample.journal.append(events.Flagged("The backups are empty."), "S-01")

    assert "Urgent · S-01 The backups are empty. 0 Done" in text(sample)


def test_a_japanese_report_says_in_japanese_that_a_refill_found_nothing(sample):
    sample.language = "ja"
    sample.story("S-01")
    sample.journal.append(events.Refilled("refill", "fail", reason=NOTHING_NEW))

    assert "追加なし: 新しいストーリーが見つかりませんでした" in text(sample)


def test_a_refill_has_a_card_for_each_idea_and_says_which_pass_failed(sample):
    for story in ("S-05", "S-06", "S-07"):
        sample.write(story, f"Title of {story}", "todo")
    sample.journal.append(events.Refilled("01_one", "ok", added=["S-05", "S-06", "S-07"]))
    sample.journal.append(events.Refilled("02_two", "fail", reason="it changed older text"))
    store.save(sample.project, "create", STAMP, "01_one", [{"title": "Idea", "stories": ["S-5", "S-06"]}])

    said = text(sample, "create")

    assert "The refill added 3 stories." in said
    assert "02_two Added nothing: it changed older text" in said
    assert "Idea S-05 Title of S-05 S-06 Title of S-06" in said
    assert "S-07 Title of S-07 No report" in said


def spread(sample, words):
    """Put the words wherever a user's or an agent's text can get in."""
    fields = {"effects": words, "handoff": words}
    how = {"report": {"work": words}, "reason": words, "denials": [words], "fields": fields}
    sample.story("S-01", words, "awaiting-approval", **how)
    sample.journal.append(events.Checked(words, "agent", 1, False, words, 1), "S-01")
    sample.journal.append(events.Graded("mismatch", words, "sonnet", ""), "S-01")
    for event in (events.Flagged(words), events.Noticed(words), events.Refilled("a", "fail", words, words)):
        sample.journal.append(event, "S-01")
    return page(report(sample.end(words)))


def test_markup_stays_text(sample):
    made = spread(sample, '"><img src=x> `<script>` {{ 7 * 7 }} {n}')

    assert "<img" not in made and "<script" not in made
    assert "&lt;img src=x&gt;" in made and "{{ 7 * 7 }} {n}" in made


def test_secrets_are_masked(sample):
    os.environ["DEPLOY_TOKEN"] = "hunter2&hunter2"

    made = spread(sample, "Use hunter2&hunter2 or ghp_" + "a" * 30)

    assert "hunter2" not in made and "ghp_" not in made and "[masked]" in made


def test_unreadable_files_are_named_and_the_rest_is_shown(sample):
    sample.story("S-01")
    sample.story("S-02", report=False)
    folder = store.folder(sample.project, "run", STAMP)
    (folder / "S-02.json").write_text('[{"施策": ')
    (folder / "odd.json").write_text(json.dumps([3, {"title": 5, "work": {"a": "\ud800"}}, {}]))
    (folder / "folder.json").mkdir()
    sample.project.todo.write_bytes(b"\xff")

    said = text(sample)

    for part in ("S-02.json:1: this is not JSON", "odd.json: an entry", "folder.json", "not UTF-8"):
        assert part in said
    assert ITEMS["en"]["benefit"] in said
    assert "No report" in said
