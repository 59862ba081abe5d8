import os

import pytest

from tests.grading.graders import audits, graded, rows, verdict
from tests.support.agent import hit_limit, no_result
from tests.support.night import story
from todo_loop.backlog.story import Field
from todo_loop.processes.lock import hold

HISTORY = """\
20260101-010000 S-02 実装 opus todo -> done rc=0 sec=60 log=/x/a b.log
20260101-020000 S-03 実装 opus todo -> done rc=0 sec=60 log=/x/b.log
20260101-023000 refill refill ok 3->4 log=/x/r.log
20260101-030000 S-01 実装 opus doing -> done rc=0 sec=60 log=/x/c.log
"""


def inherit(night, **audit_files):
    night.write(story(1, state="done"), story(2, state="done"), story(3))
    (night.project.folder(night.project.runs) / "history.log").write_text(HISTORY)
    for name, text in audit_files.items():
        (night.project.folder(night.state / "audits") / name.replace("_tsv", ".tsv")).write_text(text)


def order(agent):
    return [session.story for session in graded(agent)]


def test_a_batch_grades_what_is_still_done_once_and_oldest_first(night, agent):
    inherit(night)
    agent.will(verdict("pass"), verdict("mismatch"))

    first, second = night.cli("grade", "--batch"), night.cli("grade", "--batch")

    assert (first.code, second.code, order(agent)) == (1, 0, ["S-02", "S-01"])
    assert [row[1:3] for row in rows(night)] == [["S-02", "pass"], ["S-01", "mismatch"]]
    assert [night.root / row[3] for row in rows(night)] == audits(night)
    assert all(audit.stem.endswith("_batch") for audit in audits(night))
    assert (night.state / "audits/batch_since").read_text() == "20260101-010000\n"
    assert [bool(night.story(name).value(Field.HANDOFF)) for name in ("S-01", "S-02")] == [True, False]
    assert "Nothing is waiting" in second.out


def test_a_capped_batch_carries_on_next_time(night, agent):
    inherit(night)
    os.environ["TODO_LOOP_GRADE_MAX"] = "1"
    agent.always(verdict("pass"))
    said = night.cli("grade", "--batch")
    assert (said.code, order(agent), "1 not graded" in said.out) == (0, ["S-02"], True)
    assert [each["id"] for each in night.cli("grade", "--batch", "--json").json] == ["S-01"]


def test_old_rows_and_the_lower_bound_are_honoured(night, agent):
    def due():
        return [plan["id"] for plan in night.cli("grade", "--batch", "--dry-run", "--json").json]

    inherit(
        night, graded_tsv="20260102-000000\tS-02\t合格\ta.md\r\n20260102-000000\tS-01\t判定不能\tb.md\r\n"
    )
    assert due() == ["S-01"]
    inherit(night, graded_tsv="20251231-000000\tS-02\t合格\ta.md\n")
    assert due() == ["S-02", "S-01"]
    inherit(night, batch_since="20260101-020000\n")
    assert due() == ["S-01"]
    os.environ["TODO_LOOP_GRADE_SINCE"] = "2026-01-02"
    assert (due(), agent.sessions) == ([], [])


def test_a_story_is_graded_by_whatever_route_it_became_done_and_again_once_redone(night, agent):
    night.write(story(1, state="done"), story(2), story(3))
    agent.will(*[verdict("pass")] * 4, on="grade")
    night.cli("set", "S-02", "--state", "done")
    night.run()
    night.cli("grade", "--batch")
    night.cli("set", "S-03", "--state", "todo")
    night.run()
    night.cli("grade", "--batch")
    assert order(agent) == ["S-02", "S-03", "S-01", "S-03"]


def test_a_story_without_a_verdict_is_tried_again_and_an_undecidable_one_once(night, agent):
    night.write(story(1, state="done"))
    agent.will(no_result(), verdict("undecidable"), verdict("undecidable"))
    assert [night.cli("grade", "--batch").code for _ in range(4)] == [1, 1, 1, 0]


def test_a_batch_whose_grader_did_all_the_work_is_refused(night, agent):
    night.write(story(1, state="done", model="opus"))
    night.configure(grade_model="opus")
    assert (night.cli("grade", "--batch").code, agent.sessions) == (3, [])


def test_a_limit_ends_the_batch(night, agent):
    inherit(night)
    agent.always(hit_limit())
    assert (night.cli("grade", "--batch").code, order(agent)) == (1, ["S-02"])


def test_a_project_without_history_or_finished_work_is_bad_input(night, agent):
    night.write(story(1))
    assert night.cli("grade", "--batch").code == 3


def test_a_batch_waits_for_a_run_and_never_joins_another_batch(night, agent):
    inherit(night, batch_since="")
    night.configure(grade_wait_sec=10)
    agent.always(verdict("pass"))
    with hold(night.root):
        waited = night.cli("grade", "--batch")
        assert (waited.code, "still going" in waited.out, agent.sessions) == (0, True, [])
        os.environ["TODO_LOOP_GRADE_NO_WAIT"] = "1"
        with hold(night.state / "audits"):
            assert "Another batch" in night.cli("grade", "--batch").err
        assert (night.cli("grade", "--batch").code, order(agent)) == (0, ["S-02", "S-01"])


@pytest.mark.parametrize(("on_mismatch", "edit"), [("reopen", ("todo", "done")), ("note", ("once", "twice"))])
def test_a_story_that_is_finished_again_in_an_editor_loses_its_grade(night, agent, on_mismatch, edit):
    night.write(story(1, state="done", evidence="Tried once."))
    night.configure(on_mismatch=on_mismatch)
    agent.will(verdict("mismatch"), verdict("pass"))
    night.cli("grade", "--batch")
    assert night.cli("list", "--json").json[0]["grade"] == "mismatch"

    night.todo.write_text(night.todo.read_text().replace(*edit))

    assert night.cli("show", "S-01", "--json").json["grade"] is None
    assert (night.cli("grade", "--batch").code, order(agent)) == (0, ["S-01", "S-01"])


def test_a_story_that_the_user_reopens_and_sets_anew_is_graded_by_its_new_text(night, agent):
    night.write(story(1, scope="Three tries."))
    night.run()
    night.cli("set", "S-01", "--state", "todo")
    night.todo.write_text(night.todo.read_text().replace("Three", "Five"))
    night.cli("set", "S-01", "--state", "done")

    assert "Five tries." in night.cli("grade", "S-01", "--dry-run").out
