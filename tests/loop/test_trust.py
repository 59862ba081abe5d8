"""What a session does to TODO.md and the set-up is never taken on trust, and what the user does is never lost."""

import os
import shlex
import sys

import pytest

from tests.support.agent import answer, finish, hit_limit, no_result, signed_out
from tests.support.clock import eventually
from tests.support.night import story
from todo_loop.backlog.story import Field

OURS = f"{shlex.quote(sys.executable)} -m todo_loop"
PUSH = {"effects": "git push origin main", "grants": ["push"]}


def edit(old, new, path="TODO.md"):
    return f"sed 's/{old}/{new}/' {path} > edited && cat edited > {path} && rm edited"


def held_until(name):
    return f"touch ../reached; while [ ! -e ../{name} ]; do sleep 0.02; done"


def reached(night):
    eventually((night.root.parent / "reached").exists)


def asked(night, agent):
    night.write(story(1, verify="true"))
    agent.will(answer("awaiting-approval", **PUSH))
    night.run()


@pytest.mark.parametrize(
    "damage",
    ["rm TODO.md", ": > TODO.md", r"printf '\377\376' > TODO.md", "sed -n 1,4p TODO.md > x; mv x TODO.md"],
    ids=["deleted", "emptied", "unreadable", "truncated"],
)
def test_stories_that_a_session_destroys_are_put_back(night, agent, damage):
    night.write(story(1), story(2, scope="Keep me."))
    agent.will(finish(shell=damage))

    night.run()

    assert night.states == {"S-01": "done", "S-02": "todo"}
    assert night.story("S-02").value(Field.SCOPE) == "Keep me."


def test_what_was_added_to_a_damaged_file_is_kept_and_the_file_is_saved(night, agent):
    night.write(story(1), story(2))
    agent.will(finish(shell="echo '## S-07 New' > TODO.md"))

    night.run()

    assert night.states == {"S-01": "done", "S-02": "todo", "S-07": "todo"}
    assert [path.read_text() for path in night.project.backups.glob("*TODO.md")] == ["## S-07 New\n"]


def test_a_story_added_by_command_survives_damage_later_in_the_session(night, agent):
    night.write(story(1))
    agent.will(finish(shell=f"{held_until('go')}; : > TODO.md"))
    run = night.start("run")
    reached(night)

    assert night.cli("add", "Mine").code == 0
    (night.root.parent / "go").touch()

    assert run.wait() == 0 and night.states == {"S-01": "done", "S-02": "todo"}


def test_a_tidy_up_that_removes_the_state_folder_loses_nothing(night, agent):
    night.write(story(1), story(2))
    hook = night.hook("send.sh", "cat > ../sent")
    agent.will(finish(write={"a": "a"}), finish(shell="rm -rf .local TODO.md"))

    assert night.run("--all").code == 0

    assert set(night.states.values()) == {"done"} and len(night.history) == 2
    assert os.access(hook, os.X_OK) and (night.root.parent / "sent").exists()
    assert "+a" in night.cli("diff", "S-01").out


@pytest.mark.parametrize("state", ["cancelled", "blocked", "needs-user"])
def test_a_state_that_the_user_sets_meanwhile_wins_over_the_result(night, agent, state):
    night.write(story(1))
    agent.will(finish(shell=edit("| doing", f"| {state}")))

    night.run("--all")

    assert night.states == {"S-01": state}


def test_a_session_that_keeps_resetting_its_story_is_not_run_all_night(night, agent):
    night.write(story(1))
    agent.always(finish(shell=edit("| doing", "| todo")))

    night.run("--all")

    assert night.states == {"S-01": "blocked"} and len(agent.sessions) == 4


def test_an_older_copy_saved_over_the_file_does_not_run_a_finished_story_again(night, agent):
    night.write(story(1), story(2))
    (night.root.parent / "buffer").write_text(night.todo.read_text() + story(3))
    agent.will(finish(), finish(shell="cp ../buffer TODO.md"))

    night.run("--all")

    assert agent.stories == ["S-01", "S-02", "S-03"]


def test_a_done_that_appears_during_a_session_is_checked(night, agent):
    night.write(story(1), story(2, verify="false"), story(3, verify="true"))
    agent.will(finish(shell=edit("| todo", "| done")))

    night.run()

    assert night.states == {"S-01": "done", "S-02": "todo", "S-03": "done"}
    assert agent.stories == ["S-01"]


def test_a_session_cannot_soften_its_own_or_another_storys_verify(night, agent):
    night.write(story(1, verify="false"), story(2, verify="false"))
    night.configure(max_resume=2)
    agent.will(finish(shell=edit("`false`", "`true`")))

    night.run("--all")
    assert set(night.states.values()) == {"blocked"}

    assert "now: `true`" in night.cli("approve", "--settings").out
    night.cli("set", "S-02", "--state", "todo")
    night.run()
    assert night.states["S-02"] == "done"


def test_settings_and_hooks_that_a_session_changes_wait_for_approval(night, agent):
    night.write(story(1), story(2), story(3))
    night.configure(check="echo old >> ../checks")
    hook = ".local/todo-loop/pre-run.sh"
    plant = f"echo 'touch ../hooked' > {hook}; chmod +x {hook}"
    agent.will(finish(shell=f"{edit('old', 'new', 'todo-loop.toml')}; {plant}"))
    night.run()

    assert "approve --settings" in night.run().out
    assert (
        "new" not in (night.root.parent / "checks").read_text()
        and not (night.root.parent / "hooked").exists()
    )

    night.cli("approve", "--settings")
    night.run()
    assert "new" in (night.root.parent / "checks").read_text() and (night.root.parent / "hooked").exists()


def test_an_approved_that_appears_during_a_session_is_put_back(night, agent):
    night.write(story(1, state="awaiting-approval", effects="git push"), story(2))
    forged = "echo '## S-03 New | build | default | approved' >> TODO.md"
    agent.will(finish(shell=f"{edit('awaiting-approval', 'approved')}; {forged}"))

    night.run("--all")

    assert night.states == {"S-01": "awaiting-approval", "S-02": "done", "S-03": "awaiting-approval"}
    assert "todo-loop approve S-01" in night.story("S-01").value(Field.HANDOFF)


@pytest.mark.parametrize(
    "command",
    [
        "approve S-01",
        "set S-01 --state approved",
        "approve --settings",
        "reject S-01",
        "answer S-01 y",
        "undo S-01",
    ],
)
def test_commands_that_act_for_the_user_refuse_inside_a_session(night, command):
    night.write(story(1, state="awaiting-approval", effects="git push"))
    os.environ["TODO_LOOP_SESSION"] = "any"

    said = night.cli(*command.split())

    assert said.code == 2 and "inside a session" in said.err


def test_a_session_that_clears_its_environment_still_cannot_approve(night, agent):
    night.write(story(1, state="awaiting-approval", effects="git push"), story(2))
    agent.will(finish(shell=f"env -i {OURS} approve S-01 2> ../refusal"))

    night.run("--all")

    assert "inside a session" in (night.root.parent / "refusal").read_text()
    assert night.states["S-01"] == "awaiting-approval"


def test_the_user_can_approve_while_a_session_is_running(night, agent):
    night.write(story(1, state="awaiting-approval", effects="git push"), story(2))
    agent.will(finish(shell=held_until("go")))
    run = night.start("run", "--all")
    reached(night)

    assert night.cli("approve", "S-01").code == 0
    (night.root.parent / "go").touch()

    assert run.wait() == 0 and agent.stories == ["S-02", "S-01"]


def denied(session):
    return session.argv[session.argv.index("--disallowedTools") + 1]


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_approval_lifts_only_its_grants_for_one_session(night, agent, by_hand):
    asked(night, agent)
    if by_hand:
        night.todo.write_text(night.todo.read_text().replace("awaiting-approval", "approved"))
    else:
        said = night.cli("approve", "S-01")
        assert "git push origin main" in said.out and "Guards lifted: push" in said.out
    night.configure(check="test -f mended || test ! -f pushed")
    agent.will(finish(write={"pushed": ""}), finish(write={"mended": ""}))

    night.run()

    _, approved, after = agent.sessions
    assert (
        "git push" not in denied(approved) and "git commit" in denied(approved) and "sudo" in denied(approved)
    )
    assert "git push" in denied(after) and "Do not repeat" in after.prompt


def test_allow_amends_the_grants_but_never_to_sudo(night, agent):
    asked(night, agent)

    assert night.cli("approve", "S-01", "--allow", "sudo").code == 2
    night.cli("approve", "S-01", "--allow", "commit,tag")
    night.run()

    assert "git push" in denied(agent.sessions[1]) and "git commit" not in denied(agent.sessions[1])


def test_an_approval_dies_when_the_effects_change(night, agent):
    asked(night, agent)
    night.cli("approve", "S-01")
    night.todo.write_text(night.todo.read_text().replace("origin main", "--force origin main"))

    night.run()

    assert night.states == {"S-01": "awaiting-approval"} and len(agent.sessions) == 1


@pytest.mark.parametrize("cut", [no_result(shell="true"), hit_limit(shell="true")], ids=["crash", "limit"])
def test_an_approved_effect_that_may_have_happened_is_never_repeated_blindly(night, agent, cut):
    asked(night, agent)
    night.cli("approve", "S-01")
    agent.will(cut)

    night.run("--until", "+1h")

    assert night.states == {"S-01": "needs-user"} and len(agent.sessions) == 2


def test_an_approval_is_not_used_up_by_a_session_that_never_began(night, agent):
    asked(night, agent)
    night.cli("approve", "S-01", "--allow", "tag")
    agent.will(signed_out())

    assert night.run().code == 69 and night.states == {"S-01": "approved"}
    night.run()
    assert "these guards are lifted: tag" in agent.sessions[-1].prompt


def test_a_rejected_story_is_cancelled_with_the_reason(night, agent):
    asked(night, agent)

    night.cli("reject", "S-01", "not before Friday")

    assert night.states == {"S-01": "cancelled"}
    assert "not before Friday" in night.story("S-01").value(Field.HANDOFF)


def test_a_file_broken_between_sessions_pauses_picking_until_it_is_mended(night, agent, clock):
    night.write(story(1))
    agent.will(hit_limit())
    sleep, versions = clock.sleep, iter(["## S-02 B | build | opus | tood\n", "## S-02 B\n"])

    def user_types(seconds):
        if version := next(versions, None):
            night.todo.write_text(story(1, state="doing") + version)
        sleep(seconds)

    clock.sleep = user_types
    said = night.run("--until", "+1h")

    assert "until TODO.md is mended" in said.out
    assert night.states == {"S-01": "done", "S-02": "done"}


def test_marking_a_story_done_by_hand_runs_its_checks_unless_forced(night):
    night.write(story(1, verify="false"), story(2, verify="true"))

    assert night.cli("set", "S-01", "--state", "done", "--title", "New").code == 1
    assert (night.states["S-01"], night.story("S-01").title) == ("todo", "Story 1")
    assert night.cli("set", "S-01", "--state", "done", "--force", "--json").json["verified"] is False
    assert night.cli("set", "S-02", "--state", "done", "--json").json["verified"] is True


def test_set_refuses_a_cycle_and_changes_nothing(night):
    night.write(story(1), story(2, depends="S-01"))
    before = night.todo.read_bytes()

    assert night.cli("set", "S-01", "--depends", "S-02").code == 2
    assert night.todo.read_bytes() == before


def test_an_answer_typed_over_the_question_during_a_session_is_kept(night, agent):
    night.write(story(1, state="needs-user", handoff="Which database?"), story(2))
    agent.will(finish(shell=f"{edit('needs-user', 'todo')}; {edit('Which database?', 'Use Postgres.')}"))

    night.run("--all")

    assert "Use Postgres." in agent.sessions[1].prompt and "Use Postgres." in night.todo.read_text()


def test_an_old_buffer_saved_after_the_run_does_not_repeat_an_approved_effect(night, agent):
    night.write(story(1, state="approved", effects="git push origin main"))
    buffer = night.todo.read_text()
    night.run()
    night.todo.write_text(buffer)

    night.run("--all")

    assert len(agent.sessions) == 1 and night.states == {"S-01": "awaiting-approval"}


def test_the_file_shows_any_grant_that_the_effects_do_not_name(night, agent):
    night.write(story(1))
    agent.will(answer("awaiting-approval", effects="make release", grants=["push", "gh"]))

    night.run()

    assert "push, gh" in night.story("S-01").value(Field.HANDOFF)


def test_effects_that_a_later_session_rewrote_are_not_approved_unseen(night, agent):
    night.write(story(1, state="awaiting-approval", effects="git commit"), story(2))
    agent.will(finish(shell=edit("git commit", "git push --force")))
    night.run()

    said = night.cli("approve", "S-01")

    assert said.code == 2 and "git commit" in said.err and "--force" in said.out
    assert night.cli("approve", "S-01").code == 0


def test_a_tick_during_a_session_does_not_close_a_story_whose_effect_is_owed(night, agent):
    night.write(story(1, state="awaiting-approval", effects="git push", verify="true"), story(2))
    agent.will(finish(shell=edit("| awaiting-approval", "| done")))

    night.run("--all")

    assert night.states["S-01"] == "awaiting-approval"


def test_a_story_whose_only_verify_is_held_does_not_finish_without_it(night, agent):
    night.write(story(1), story(2))
    agent.will(finish(shell="echo '- verify: `false`' >> TODO.md"))

    said = night.run("--all")

    assert night.states["S-02"] == "todo" and "S-02 was not started" in said.out


def test_sessions_that_keep_adding_stories_do_not_keep_the_run_going(night, agent):
    night.write(story(1))
    night.configure(refill_max=2)
    agent.always(finish(shell="printf '\\n## S-%s More\\n' $(($(grep -c '^## ' TODO.md) + 1)) >> TODO.md"))

    night.run("--all")

    assert agent.stories == ["S-01", "S-02", "S-03"]


def test_a_story_typed_in_beside_a_held_change_survives_later_damage(night, agent):
    night.write(story(1), story(2, verify="true"))
    agent.will(finish(shell=f"{held_until('go')}; : > TODO.md"))
    run = night.start("run")
    reached(night)

    night.todo.write_text(night.todo.read_text().replace("`true`", "`test 1`") + story(3))
    eventually(lambda: night.cli("status", "--json").json["held"])
    (night.root.parent / "go").touch()

    assert run.wait() == 0 and "S-03" in night.states
