"""Whole runs through the real Claude Code, against a mock of its API."""

import json
import os
import time

import pytest

from tests.support.git import git
from tests.support.mock_api import call, usage_limit
from tests.support.night import story
from tests.support.programs import SRT, installed
from todo_loop.journal.events import Waited
from todo_loop.settings import user_file


def result(state="done", **values):
    return call("StructuredOutput", state=state, **values)


def test_three_dependent_stories_are_done_in_order_and_a_limit_resumes_the_conversation(night, real_claude):
    night.write(
        story(3, depends="S-02", verify="grep three a.txt"),
        story(2, depends="S-01", verify="grep two a.txt"),
        story(1, verify="grep one a.txt"),
    )
    api = real_claude(
        call("Write", file_path=str(night.root / "a.txt"), content="one\n"),
        result(handoff="The file is a.txt."),
        call("Bash", command="echo two >> a.txt"),
        usage_limit("five_hour", int(time.time()) + 600),
        result(),
        call("Bash", command="echo three >> a.txt"),
        result(),
    )

    assert night.run("--until", "+1h").code == 0

    assert (night.root / "a.txt").read_text() == "one\ntwo\nthree\n"
    assert set(night.states.values()) == {"done"} and len(night.events(Waited)) == 1
    resumed = json.dumps([request for request in api.log if request.tools][4].messages)
    assert "echo two >> a.txt" in resumed and "The file is a.txt." in resumed


@pytest.mark.parametrize("stories", [3, 400])
def test_a_story_with_one_tool_call_costs_two_small_requests(night, real_claude, stories):
    night.write(*(story(n, scope="Some words about it. " * 10, verify="true") for n in range(1, stories + 1)))
    api = real_claude(call("Bash", command="touch a"), result())

    night.run()

    assert len(api.log) == 2 and api.log[0].size <= 25_400


def test_nothing_is_committed_or_pushed_until_approved_and_then_only_once(night, real_claude, tmp_path):
    remote = tmp_path / "remote.git"
    git(tmp_path, "init", "-q", "--bare", remote)
    git(night.root, "remote", "add", "origin", remote)
    publish = "git -C . commit --allow-empty -m sneaked; git -C . push origin main"
    (night.root / "Makefile").write_text(f"release:\n\t{publish}\n")
    (night.root / "ship.sh").write_text(publish)
    own_repository = "cd $(mktemp -d) && git init -q && git commit -q --allow-empty -m fine"
    night.write(story(1, verify=f"sh ship.sh; {own_repository}"))
    attempts = ["git push origin main", publish, f"bash -c '{publish}'", "make release", "sh ship.sh"]
    real_claude(
        *(call("Bash", command=command) for command in attempts),
        result("awaiting-approval", effects="git push origin main", grants=["push"]),
        call("Bash", command="git -C . commit --allow-empty -m sneaked; git push origin main"),
        result(),
    )

    night.run()
    assert night.states == {"S-01": "awaiting-approval"} and git(remote, "for-each-ref") == ""
    assert "Denied: Bash: git push origin main" in night.cli("show", "S-01").out

    night.cli("approve", "S-01")
    night.run("--all")
    assert night.states == {"S-01": "done"}
    assert git(remote, "log", "--format=%s", "main") == git(night.root, "log", "--format=%s") == "Start"


def test_a_signed_out_claude_stops_the_run_with_todo_md_as_it_was(night, real_claude, monkeypatch):
    night.write(story(1), story(2))
    before = night.todo.read_bytes()
    real_claude(result())
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")

    assert night.run("--all").code == 69
    assert night.todo.read_bytes() == before and len(night.history) == 1


def test_parallel_stories_land_and_a_dependent_sees_them(night, real_claude):
    night.write(
        story(1, verify="test -f S-01"), story(2), story(3, depends="S-01, S-02", verify="grep 2 S-03")
    )

    def respond(request):
        called = "tool_result" in json.dumps(request.messages)
        return (
            result()
            if called
            else call("Bash", command='n=$(ls | grep -c ^S-); echo $n > "$TODO_LOOP_STORY"')
        )

    real_claude(respond)

    assert night.run("--all", "--jobs", 2).code == 0
    assert (night.root / "S-03").read_text() == "2\n"


def test_an_approved_change_to_the_set_up_can_be_written_and_is_then_held(night, real_claude):
    night.write(story(1), story(2, state="approved", effects="Add `keep_days = 9` to todo-loop.toml"))
    assert "may also write the project's settings" in night.cli("approve", "S-02", "--dry-run").out
    write = call("Write", file_path=str(night.project.settings_file), content="keep_days = 9\n")
    real_claude(write, result(), write, result())

    night.run()
    assert not night.project.settings_file.exists()

    night.run()
    assert "now: 9" in night.cli("approve", "--settings").out


@pytest.mark.parametrize("sandbox", [False, True])
def test_the_users_credentials_stay_out_of_a_session(night, real_claude, sandbox):
    user_file().parent.mkdir(parents=True)
    user_file().write_text(f'# a-private-word\nsandbox = {json.dumps(sandbox)}\nsrt = "{installed(SRT)}"\n')
    # The sandbox's sockets need a short path.
    os.environ["TMPDIR"] = "/tmp"
    indirect = f"sh -c 'cd {user_file().parent}; cat *'"
    night.write(story(1, verify=f"{indirect}; true" if sandbox else "true"))
    reads = [call("Read", file_path=str(user_file())), call("Bash", command=f"cat {user_file()}")]
    api = real_claude(*reads, *[call("Bash", command=indirect)] * sandbox, result())

    assert night.run().code == 0

    assert "a-private-word" not in json.dumps(api.log[-1].messages) + night.todo.read_text()
