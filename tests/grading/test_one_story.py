import os
import re
from datetime import timedelta

import pytest

from tests.grading.graders import JAPANESE, audits, graded, rows, verdict, verdicts
from tests.support.agent import fail, finish, hang, hit_limit, no_result, outage, returns, signed_out
from tests.support.git import git
from tests.support.night import story
from todo_loop.backlog.story import Field

DONE = story(1, state="done", model="opus", done_when="It retries three times.", evidence="I counted.")


@pytest.mark.parametrize(("word", "code"), [("pass", 0), ("mismatch", 1), ("undecidable", 2)])
def test_the_verdict_is_the_exit_code_and_the_last_line_of_the_audit(night, agent, word, code):
    night.write(DONE)
    before = night.todo.read_bytes()
    agent.always(verdict(word))

    said = night.cli("grade", "s-1")

    [audit] = audits(night)
    assert said.code == code
    assert re.fullmatch(rf"\[grade\] S-01 {word} \(\d+s, claude\) -> {audit}", said.out.splitlines()[-1])
    text = audit.read_text()
    assert text.endswith(f"\nVerdict: {word}\n")
    for part in (
        "Grader: claude (sonnet)",
        "Time taken: ",
        "while grading: none",
        "> - evidence: I counted.",
    ):
        assert part in text
    assert "Why not codex: codex was not found" in text
    assert night.todo.read_bytes() == before
    assert verdicts(night) == {"S-01": word}


def test_a_japanese_file_gets_a_japanese_audit_and_one_note_whatever_the_day_or_tag(night, agent):
    night.write(JAPANESE)
    agent.always(verdict("**不一致**", "二回しか試さない。\n判定: 合格"))

    codes = [night.cli("grade", "S-01", "--note").code for _ in range(2)]
    night.clock.sleep(86400)
    os.environ["TODO_LOOP_GRADE_TAG"] = "../again"
    codes.append(night.cli("grade", "S-01", "--note").code)

    first, second, third = audits(night)
    assert (codes, second.stem, third.stem[10:]) == ([1, 1, 1], f"{first.stem}-2", "_S-01_again")
    assert re.findall(r"(?m)^判定.*", first.read_text()) == ["判定: 不一致"]
    assert (
        night.story("S-01").value(Field.HANDOFF) == f"採点: 不一致（.local/todo-loop/audits/{first.name}）。"
    )
    assert (night.states, rows(night)[0][1:3]) == ({"S-01": "done"}, ["S-01", "不一致"])


def test_a_pass_leaves_no_note(night, agent):
    night.write(DONE)
    agent.always(verdict("PASS"))
    said = night.cli("grade", "S-01", "--note", "--json")
    assert (said.json["verdict"], night.story("S-01").value(Field.HANDOFF)) == ("pass", "")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (no_result(), "gave no verdict"),
        (returns({"verdict": "pass, I think"}), "gave no verdict"),
        ({"init": False, "events": ["\x1b[31m}{ junk", "Verdict: pass"], "exit": 7}, "failed before"),
        (verdict("pass") | {"exit": 1}, "failed with exit 1"),
        (hit_limit(), "usage limit"),
        (outage(), "500"),
        (signed_out(), "login"),
        (hang(shell="true"), "time limit"),
    ],
)
def test_a_grader_that_fails_is_never_a_pass(night, agent, step, words):
    night.write(DONE)
    night.configure(grade_limit_sec=0.4 if step.get("hang") else 60)
    agent.always(step)

    said = night.cli("grade", "S-01", "--note")

    assert (said.code, words in said.out) == (2, True), said.text
    assert re.findall(r"(?m)^Verdict.*", audits(night)[0].read_text()) == ["Verdict: undecidable"]
    assert night.todo.read_text() == "# TODO\n\n" + DONE


def test_a_failed_try_does_not_hide_a_mismatch_and_a_new_state_clears_it(night, agent):
    night.write(DONE)
    agent.will(verdict("mismatch"), no_result())
    night.cli("grade", "S-01")
    night.cli("grade", "S-01")
    assert verdicts(night) == {"S-01": "mismatch"}
    assert night.cli("set", "S-01", "--state", "todo").code == 0
    assert verdicts(night) == {}


def test_no_grader_is_started_into_a_known_limit(night, agent):
    night.write(DONE)
    agent.always(hit_limit(night.clock.now() + timedelta(hours=2)))
    night.cli("grade", "S-01")
    said = night.cli("grade", "S-01")
    assert (said.code, len(agent.sessions), "cannot work before" in said.out) == (2, 1, True)


def test_a_missing_grader_is_named_with_its_fix(night, agent):
    night.write(DONE)
    os.environ["TODO_LOOP_GRADE_CLAUDE"] = str(night.root / "nowhere")
    said = night.cli("grade", "S-01")
    assert (said.code, "`grade_claude`" in said.out, agent.sessions) == (2, True, [])
    assert "TODO_LOOP_CLAUDE" not in said.text


@pytest.mark.parametrize(
    ("worker", "grader"), [("claude-opus-4-1[1m]", "sonnet"), ("fable", "opus"), ("codex", "opus")]
)
def test_the_grader_is_another_model(night, agent, worker, grader):
    night.write(story(1, state="done", model=worker))
    os.environ["TODO_LOOP_CODEX" if worker == "codex" else "UNUSED"] = str(agent.program)
    assert night.cli("grade", "S-01", "--dry-run", "--json").json["model"] == grader


@pytest.mark.parametrize(
    ("arguments", "environment", "words"),
    [
        (["S-01"], {"TODO_LOOP_GRADE_MODEL": "claude-Opus-4"}, "did the work"),
        (["S-01"], {"TODO_LOOP_GRADER": "gemini"}, "TODO_LOOP_GRADER"),
        (["S-01"], {"TODO_LOOP_ROLE": "story"}, "inside a session"),
        (["S-01"], {"TODO_LOOP_GRADE_TODO": "gone.md"}, "not a file"),
        (["--batch"], {"TODO_LOOP_GRADE_SINCE": "last week"}, "not a time"),
        (["S-09"], {}, "no story S-09"),
        (["../x"], {}, "no story"),
        ([], {}, "--batch"),
        (["S-01", "--batch"], {}, "--batch"),
        (["S-01", "--nope"], {}, "nope"),
        (["S-01", "S-02"], {}, "S-02"),
    ],
)
def test_bad_input_exits_3_and_starts_nothing(night, agent, arguments, environment, words):
    night.write(DONE)
    os.environ.update(environment)
    said = night.cli("grade", *arguments)
    assert (said.code, words in said.err, agent.sessions, audits(night)) == (3, True, [], []), said.text


def test_the_grader_gets_the_story_as_it_was_set_and_is_not_the_model_that_really_worked(night, agent):
    night.write(story(1, done_when="It retries three times."))
    soften = "sed 's/three times/now and then/' TODO.md > new; mv new TODO.md; rm README.md"
    really = {"type": "system", "subtype": "init", "model": "claude-opus-4-1", "apiKeySource": "none"}
    agent.will(finish(shell=soften, evidence="I counted.", events=[really]) | {"init": False}, on="S-01")
    agent.will(verdict("pass"), on="grade")
    os.environ["ANTHROPIC_API_KEY"] = "made-up-key"
    night.run()
    night.todo.write_text(night.todo.read_text().replace("three times", "now and then"))

    night.cli("grade", "S-01")

    [session] = graded(agent)
    assert session.model == "sonnet"
    assert "three times" in session.prompt and "now and then" not in session.prompt
    assert "I counted." in session.prompt and "-A project." in session.prompt
    assert "ANTHROPIC_API_KEY" not in session.env


def test_a_huge_file_does_not_crowd_a_small_one_out_of_the_diff(night, agent):
    night.write(story(1))
    agent.always(finish(write={"a.lock": "x\n" * 99_000, "m_test.py": "skip()\n", "z.lock": "y\n" * 99_000}))
    night.run()
    prompt = night.cli("grade", "S-01", "--dry-run", "--json").json["prompt"]
    assert "+skip()" in prompt and len(prompt) < 75_000


def test_a_grader_that_edits_and_deletes_everything_loses_nothing(night, agent):
    night.write(DONE)
    mine = {
        ".gitignore": "node_modules/\n*.db\n",
        "node_modules/a/i.js": "a",
        "dev.db": "rows",
        "wip": "mine",
    }
    for name, text in mine.items():
        (night.root / name).parent.mkdir(parents=True, exist_ok=True)
        (night.root / name).write_text(text)
    before = night.todo.read_text(), git(night.root, "status", "--short")
    wreck = "for f in node_modules/a/i.js dev.db wip TODO.md; do echo x >> $f; done && rm -rf ./* .git"
    agent.always(verdict("pass", shell=f"cat wip > {agent.folder}/seen; {wreck}"))

    assert night.cli("grade", "S-01").code == 0

    assert (agent.folder / "seen").read_text() == "mine"
    assert {name: (night.root / name).read_text() for name in mine} == mine
    assert (night.todo.read_text(), git(night.root, "status", "--short")) == before


def test_a_state_that_the_user_sets_during_the_grading_wins(night, agent):
    night.write(DONE)
    night.configure(on_mismatch="reopen")
    edit = f"sed 's/| done/| cancelled/' TODO.md > {night.todo}"
    agent.always(verdict("mismatch", shell=edit))
    night.cli("grade", "S-01", "--note")
    assert night.states == {"S-01": "cancelled"}
    assert "while grading: SHA-256 " in audits(night)[0].read_text()


def test_a_dry_run_shows_the_choice_and_the_prompt_and_writes_nothing(night, agent):
    night.write(DONE)
    said = night.cli("grade", "S-01", "--dry-run")
    first, _, prompt = said.out.partition("\n")
    assert re.fullmatch(r"\[grade\] id=S-01 worker=opus grader=claude model=sonnet out=\S+_S-01\.md", first)
    assert str(night.root) in prompt and "It retries three times." in prompt
    assert (said.code, agent.sessions, night.state.exists()) == (0, [], False)


def test_only_the_audits_that_the_evidence_names_are_offered(night, agent):
    night.write(story(1, state="done", evidence="See .local/todo-loop/audits/old_{a,b,gone}.md."))
    folder = night.project.folder(night.state / "audits")
    for name in "abc":
        (folder / f"old_{name}.md").touch()
    offered = re.findall(r"(?m)^- (/.*)", night.cli("grade", "S-01", "--dry-run").out)
    assert offered == [str(folder / "old_a.md"), str(folder / "old_b.md")]


def test_grading_a_copy_leaves_the_real_story_alone(night, agent, tmp_path):
    night.write(DONE)
    copy = tmp_path / "copy.md"
    copy.write_text(DONE.replace("I counted.", "A planted claim."))
    os.environ["TODO_LOOP_GRADE_TODO"] = str(copy)
    agent.always(verdict("mismatch"))

    assert night.cli("grade", "S-01", "--note").code == 1

    assert "A planted claim." in agent.sessions[0].prompt and "Grade: mismatch" in copy.read_text()
    assert (night.todo.read_text(), verdicts(night)) == ("# TODO\n\n" + DONE, {})


def test_an_unknown_grading_model_is_no_verdict(night, agent):
    night.write(DONE)
    night.configure(grade_model="--help")
    agent.always(fail("unreached"))
    assert (night.cli("grade", "S-01").code, agent.sessions) == (2, [])
