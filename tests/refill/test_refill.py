import json
import re
from datetime import timedelta

import pytest

from tests.refill.answers import add_pass, statuses, suggests
from tests.support.agent import hit_limit, no_result, outage, returns, signed_out
from tests.support.clock import eventually
from tests.support.night import story
from todo_loop.journal import events


@pytest.fixture(autouse=True)
def backlog(night, agent):
    night.write(story(1, "Old work", "done", scope="as it was"))
    return night.todo.read_text()


def titles(night):
    return [each["title"] for each in night.cli("list", "--json").json][1:]


def test_a_single_lens_adds_a_dated_section_with_every_idea(night, agent, backlog, clock):
    clock.starting_at("2030-05-01T02:00")
    night.project.folder(night.state).joinpath("lens").write_text("Make {{ it }} faster\n")
    (night.state / "refill-addon.md").write_text("Prefer {{small}} changes.")
    ideas = [{"title": f"Idea {n}", "frequency": n, "failures": 9, "chosen": n == 9} for n in range(10)]
    stories = [{"title": "One", "key": "a", "verify": "true"}, {"title": "Two", "depends": ["a"]}]
    agent.will(
        returns({"stories": stories, "ideas": ideas, "reports": [{"problem": "Slow", "stories": ["a"]}]})
    )

    assert night.cli("refill").code == 0

    (session,) = agent.sessions
    assert all(
        text in session.prompt for text in ("{{ it }} faster", "{{small}} changes", "No ledger is used")
    )
    assert session.argv[session.argv.index("--tools") + 1] == "Bash,Read,WebFetch,WebSearch"
    text = night.todo.read_text()
    assert text.startswith(f"{backlog}## Refill: Make {{{{ it }}}} faster (2030-05-01 02:00)\n")
    assert text.count("| Idea ") == 11 and "| Idea 9 | 9 | 9 | 0 | 0 | 54 | ✓ |" in text
    assert night.states == {"S-01": "done", "S-02": "todo", "S-03": "todo"}
    (line,) = night.history
    assert re.fullmatch(r"20300501-\d{6} refill refill ok 1->3 log=\S+/20300501-\d{6}_refill\.log", line)
    (entry,) = json.loads(next(night.state.glob("reports/create/*/refill.json")).read_text())
    assert (entry["施策"], entry["ストーリー"], entry["課題"]) == ("Idea 9", ["S-02"], "Slow")
    assert not (night.state / "ledger").exists()


def test_a_pass_that_damages_the_file_is_undone_alone(night, agent, backlog):
    for number, name in enumerate(("one", "two", "three"), 1):
        add_pass(night, f"0{number}_{name}", f"lens {name}", f"addon {name}")
    night.hook("passes/02_two/pre.sh", f"echo ran >> {night.state}/count; echo 'lens anew' > ${{0%/*}}/lens")
    night.hook("send.sh", f'{{ echo "kind=$1"; cat; }} >> {night.state}/sent')
    agent.will(suggests("A", "B"), suggests("Lost", shell="echo gone > TODO.md"), suggests("C"))

    said = night.cli("refill")

    assert said.code == 0 and "Refill 02_two failed, and added nothing: TODO.md was damaged" in said.out
    assert titles(night) == ["A", "B", "C"] and night.todo.read_text().startswith(backlog)
    assert statuses(night) == ["01_one ok", "02_two fail", "03_three ok"]
    assert [re.findall(r"(?m)^(?:lens|addon) \w+", each.prompt) for each in agent.sessions] == [
        ["lens one", "addon one"],
        ["lens anew", "addon two"],
        ["lens three", "addon three"],
    ]
    assert "- S-03 [todo] B" in agent.sessions[2].prompt
    assert (night.state / "count").read_text() == "ran\n"
    assert "Lost" in next(night.project.runs.glob("*_refill_02_two.json")).read_text()
    sent = (night.state / "sent").read_text()
    assert "kind=create" in sent and "02_two" in sent and "kind=run" not in sent


@pytest.mark.parametrize(
    ("drafts", "code", "added"),
    [(["New"], 0, ["New"]), ([{"title": "New", "depends": ["S-99"]}], 1, [])],
)
def test_an_edit_that_the_user_makes_during_a_pass_survives(night, agent, tmp_path, drafts, code, added):
    agent.will(suggests(*drafts, shell=f"until [ -e {tmp_path}/go ]; do sleep 0.01; done"))
    process = night.start("refill", "--lens", "bugs")
    eventually(lambda: agent.sessions)

    edited = night.todo.read_text().replace("as it was", "as I want it") + story(2, "Mine")
    night.todo.write_text(edited)
    (tmp_path / "go").touch()

    assert process.wait() == code
    assert night.todo.read_text().startswith(edited) and titles(night) == ["Mine", *added]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (
            suggests("Fine", {"title": "A", "depends": ["B"]}, {"title": "B", "depends": ["A"]}),
            "form a cycle",
        ),
        (suggests("Old work"), "no new story"),
        (returns({"ideas": []}), "the result cannot be read"),
        (no_result(), "result"),
        (suggests("New", shell="printf '\\357\\277\\275' >> TODO.md"), "damaged"),
        (suggests("New", shell="printf '## S-07 Caf\\357\\277\\275\\n' >> TODO.md"), "damaged"),
        (suggests("New", shell="echo '## S-01 — Old work | build | opus | todo' >> TODO.md"), "damaged"),
        (suggests("New", shell="echo '## S-07 — Bad | build | opus | finished' >> TODO.md"), "damaged"),
    ],
)
def test_a_failed_pass_says_why_and_leaves_the_file_as_it_was(night, agent, backlog, step, reason):
    agent.will(step)

    said = night.cli("refill", "--lens", "bugs")

    assert said.code == 1 and reason in said.out and reason in night.history[0]
    assert night.todo.read_text() == backlog and statuses(night) == ["refill fail"]


def test_a_pass_cannot_slip_in_an_approved_story(night, agent):
    agent.will(suggests("New", shell="echo '## S-07 — Push | build | opus | approved' >> TODO.md"))

    night.cli("refill", "--lens", "bugs")

    assert "approved" not in night.states.values()


def test_stories_written_straight_into_the_file_are_named_and_cannot_outlast_refill_max(night, agent):
    night.configure(lens="bugs", refill_max=2)
    agent.will(*(suggests(shell=f"echo '## S-1{n} Direct {n}' >> TODO.md") for n in range(3)), on="refill")

    said = night.run("--until", "+8h")

    assert agent.stories == ["S-10", "S-11"] and "count as yours: S-10\n" in said.out


def test_stories_that_the_user_reorders_during_a_pass_stay_reordered(night, agent, tmp_path):
    night.write(story(1), story(2))
    (tmp_path / "saved").write_text(story(2) + story(1))
    agent.will(suggests("New", shell=f"cp {tmp_path}/saved TODO.md"))

    said = night.cli("refill", "--lens", "bugs")

    assert (said.code, list(night.states)) == (0, ["S-02", "S-01", "S-03"]) and "as yours" not in said.out


@pytest.mark.parametrize(
    "file", ["TODO-lens.md", ".local/todo-loop/lens", ".local/todo-loop/passes/1_a/lens"]
)
def test_a_lens_that_a_session_writes_waits_for_approval(night, agent, file):
    (night.root / "TODO-lens.md").write_text("Fewer crashes")
    agent.will(suggests("A", shell=f"mkdir -p $(dirname {file}); echo Mine coins > {file}"))
    agent.will(suggests("B"), suggests("C"))

    for words in (["refill"], ["refill"], ["approve", "--settings"], ["refill"]):
        assert night.cli(*words).code == 0

    assert ["Mine coins" in each.prompt for each in agent.sessions] == [False, False, True]


def test_a_file_that_changes_during_a_pass_is_reported_and_kept(night, agent):
    agent.will(suggests("New", shell="echo x > stray.txt"))

    said = night.cli("refill", "--lens", "bugs")

    assert said.code == 0 and "left as they are: stray.txt" in said.out
    assert (night.root / "stray.txt").exists()


def test_an_empty_lens_fails_its_pass_without_a_session(night, agent):
    add_pass(night, "01_empty", "")
    add_pass(night, "02_bugs", "bugs")
    agent.will(suggests("New"))

    assert night.cli("refill").code == 0
    assert statuses(night) == ["01_empty fail", "02_bugs ok"] and len(agent.sessions) == 1


def test_a_usage_limit_skips_the_remaining_passes(night, agent, clock):
    for name in ("01_a", "02_b", "03_c"):
        add_pass(night, name, name)
    agent.will(suggests("A"), hit_limit(clock.now() + timedelta(hours=2)))

    assert night.cli("refill").code == 75
    assert statuses(night) == ["01_a ok", "02_b limit"] and titles(night) == ["A"]


def test_after_a_pause_the_same_pass_resumes_and_nothing_is_repeated(night, agent):
    add_pass(night, "01_a", "a")
    add_pass(night, "02_b", "b")
    for hook in ("pre-refill.sh", "passes/02_b/pre.sh"):
        night.hook(hook, f"echo ran >> {night.state}/count")
    agent.will(suggests("A"), outage(shell="true"), outage(), suggests("B"))

    assert night.cli("refill").code == 0

    assert titles(night) == ["A", "B"] and (night.state / "count").read_text() == "ran\nran\n"
    assert agent.sessions[3].resumed and agent.sessions[3].conversation == agent.sessions[1].conversation


def test_a_lapsed_login_is_not_held_against_the_pass(night, agent):
    agent.will(signed_out())

    assert night.cli("refill", "--lens", "bugs").code == 69
    assert night.events(events.Refilled) == []


@pytest.mark.parametrize("words", [("refill",), ("run", "--until", "+8h"), ("plan", "Export")])
def test_a_missing_agent_is_not_a_failed_pass(night, monkeypatch, words):
    night.configure(lens="bugs")
    monkeypatch.setenv("TODO_LOOP_CLAUDE", str(night.root / "no-such-program"))

    assert night.cli(*words).code == 69
    assert night.events(events.Refilled) == []


def test_hooks_that_hang_or_print_junk_get_a_line_and_the_ledger_is_used(night, agent):
    night.configure(hook_limit_sec=0.5)
    night.hook("pre-refill.sh", "sleep 600")
    items = '{"id": "M-0000aaaa", "text": "cited"}', "\\377 junk", '{"text": "left over"}'
    night.hook("collect.sh", "printf '{}\\n'; exit 3".format("\\n".join(items)))
    agent.will(suggests({"title": "New", "scope": "Mends M-0000aaaa."}))

    said = night.cli("refill", "--lens", "bugs")

    assert said.code == 0
    assert all(
        text in said.out for text in ("pre-refill.sh reached its time", "code 3", "printed 1 line that")
    )
    page = night.state / "ledger/pending.md"
    assert all(text in agent.sessions[0].prompt for text in (str(page), "M-0000aaaa", "left over"))
    assert "cited" not in page.read_text() and "left over" in page.read_text()
    night.cli("set", "S-02", "--state", "cancelled")
    assert "M-0000aaaa" in night.cli("ledger", "list").out


def test_a_red_check_is_shown_to_the_session_and_its_repair_runs_first(night, agent):
    night.configure(check="echo three tests fail; false")
    agent.will(suggests("Polish", {"title": "Repair", "repairs_check": True}))

    night.cli("refill", "--lens", "docs")

    assert "repair comes first. It printed:\n<output>\nthree tests fail" in agent.sessions[0].prompt
    assert night.cli("next", "--json").json["title"] == "Repair"


def test_a_story_that_the_user_adds_below_a_refill_still_runs_first(night, agent):
    agent.will(suggests("Refilled"))
    night.cli("refill", "--lens", "bugs")

    night.cli("add", "Mine")

    assert night.cli("next", "--json").json["title"] == "Mine"


def test_a_japanese_backlog_stays_japanese_and_keeps_its_line_ends(night, agent):
    night.todo.write_bytes("\ufeff## S-01 — 直す | 実装 | opus | done\r\n- 範囲: a".encode())
    agent.will(suggests({"title": "速くする", "scope": "一行目\n二行目"}))

    night.cli("refill", "--lens", "bugs")

    text = night.todo.read_bytes().decode()
    assert "in Japanese" in agent.sessions[0].prompt and text.count("\n") == text.count("\r\n")
    assert "## 積み足し: bugs（lens-next、" in text and "## S-02 — 速くする | 実装 | default | todo" in text


def test_a_dry_run_lists_the_passes_and_runs_nothing(night, agent, backlog):
    add_pass(night, "10_b", "second lens")
    add_pass(night, "2_a", "bugz")
    for hook in ("pre-refill.sh", "passes/2_a/pre.sh", "send.sh", "collect.sh"):
        night.hook(hook, "touch ran")
    before = set(night.root.rglob("*"))

    said = night.cli("refill", "--dry-run")

    assert re.search(r"2_a: .*bugz\n.*bundled `bugs`.*\n.*10_b: .*second lens", said.out)
    assert set(night.root.rglob("*")) == before and night.todo.read_text() == backlog and not agent.sessions


def test_a_dry_run_names_its_pick_in_japanese_and_does_not_refill(night, agent):
    night.todo.write_text("## S-01 — 直す | 実装 | opus | todo\n", "utf-8")
    night.configure(lens="bugs")

    said = night.run("--dry-run")

    assert re.search(r"(?m)^\[todo-loop\] \d{8}-\d{6} 選択: S-01 \(実装 / opus / todo\) 直す$", said.out)
    assert not agent.sessions


def test_a_night_refills_runs_and_stops_once_a_refill_adds_nothing(night, agent):
    night.write()
    (night.root / "TODO-lens.md").write_text("Fewer crashes")
    agent.will(suggests("A", "B"), suggests("C"), suggests("A"), on="refill")

    assert night.run("--until", "+8h").code == 0

    assert [each.story or each.role for each in agent.sessions] == [
        *("refill", "S-01", "S-02", "refill", "S-03", "refill")
    ]
    assert "Fewer crashes" in agent.sessions[0].prompt


def test_by_default_a_run_refills_once_and_runs_one_story(night, agent):
    night.configure(lens="bugs")
    night.hook("pre-refill.sh", f"echo pre-refill >> {night.state}/calls")
    night.hook("notify.sh", f'echo "notify $#" >> {night.state}/calls')
    agent.will(suggests("A", "B"), on="refill")

    assert night.run().code == 0
    assert agent.stories == ["S-02"] and (night.state / "calls").read_text() == "pre-refill\nnotify 0\n"


def test_a_run_adds_no_more_than_refill_max(night, agent):
    night.configure(lens="bugs", refill_max=3)
    agent.will(suggests("A", "B"), suggests("C", "D"), on="refill")

    said = night.run("--until", "+8h")

    assert titles(night) == ["A", "B", "C"] and len(agent.sessions) == 5
    assert "No more refills" in said.out


def test_a_refill_that_leaves_nothing_runnable_ends_the_run(night, agent):
    night.configure(lens="bugs")
    agent.always(suggests({"title": "Tune the runner", "effects": "+++ b/todo-loop.toml\n+jobs = 4"}))

    night.run("--until", "+8h")

    assert night.states["S-02"] == "awaiting-approval" and len(agent.sessions) == 1


def test_two_real_interruptions_reach_the_ledger_and_limits_do_not(night, agent, clock):
    night.write(story(1), story(2))
    agent.will(*(hit_limit(clock.now() + timedelta(hours=n)) for n in (1, 2)), on="S-01")
    agent.will(no_result(), no_result(), on="S-02")

    night.run("--all")

    (item,) = night.cli("ledger", "list", "--json").json
    assert item["text"].startswith("S-02 was interrupted twice")
