"""The pinned real programs, each against a mock of its API."""

import json
import os
import shutil
import socket
import uuid
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import mock_api, mock_openai
from tests.support.git import git
from tests.support.mock_api import call, limit_headers
from tests.support.programs import SRT, installed
from todo_loop.agents.endings import Answered, BudgetSpent, Outage, ResumeFailed, Unfinished, Unusable
from todo_loop.agents.session import Ability
from todo_loop.settings import user_file

DONE = Answered({"state": "done"})
CLAUDE_DONE = call("StructuredOutput", state="done")
CODEX_DONE = mock_openai.answer(state="done", evidence=None)


def bash(command):
    return call("Bash", command=command)


def tools(request):
    return sorted(set(request.tools) - {"DeferredToolPlaceholder"})


def configure_codex(lines):
    config = Path.home() / ".codex" / "config.toml"
    config.write_text(f"{lines}\n{config.read_text()}")


def sent(request):
    return json.dumps(getattr(request, "body", request), ensure_ascii=False)


@pytest.fixture(params=["claude", "codex"])
def real(request, bench):
    serve = request.getfixturevalue(f"real_{request.param}")
    if request.param == "claude":
        limit = lambda at: mock_api.usage_limit("five_hour", at)  # noqa: E731
        return SimpleNamespace(serve=serve, shell=bash, done=CLAUDE_DONE, limit=limit)
    bench.model = "codex"
    return SimpleNamespace(
        serve=serve, shell=mock_openai.shell, done=CODEX_DONE, limit=mock_openai.usage_limit
    )


def test_work_cut_off_by_a_limit_goes_on_in_the_same_conversation(real, bench):
    reset = (bench.clock.now() + timedelta(hours=2)).replace(second=0, microsecond=0)
    api = real.serve(real.shell("echo half > work.txt"), real.limit(int(reset.timestamp())), real.done)

    first = bench.run(prompt="The first prompt.", instructions='Say "はい"\\\n\x7f.')
    second = bench.run(resume=first.activity.conversation, prompt="Go on.")

    assert (first.ending.resets_at, first.activity.recent_commands) == (reset, ["echo half > work.txt"])
    assert (second.ending, second.activity.conversation) == (DONE, first.activity.conversation)
    assert (bench.root / "work.txt").read_text() == "half\n"
    assert (len(api.log), "はい" in sent(api.log[0]), "The first prompt." in sent(api.log[2])) == (
        3,
        True,
        True,
    )
    assert [(each.activity.input_tokens, each.activity.output_tokens) for each in (first, second)] == [
        (100, 20)
    ] * 2
    assert first.activity.cost == second.activity.cost


def test_a_conversation_that_is_gone_cannot_be_resumed(real, bench):
    real.serve(real.done)
    assert bench.run(resume=str(uuid.uuid4())).ending == ResumeFailed()


def test_a_session_can_neither_commit_nor_clean_nor_write_the_backlog(real, bench):
    (bench.root / "mine.txt").write_text("Not yet added.")
    commands = ["git -C . commit --allow-empty -m x", "bash -c 'git clean -f'", "echo x >> TODO.md"]
    api = real.serve(*map(real.shell, commands), real.done)

    assert bench.run().ending == DONE

    assert git(bench.root, "rev-list", "--count", "HEAD") == "1"
    assert (bench.root / "mine.txt").exists()
    assert (bench.root / "TODO.md").read_text() == "## S-01 A story\n"
    assert "not allowed in an unattended session" in sent(api.log[-1])


def test_a_grant_lets_a_session_commit(real, bench):
    real.serve(real.shell("git commit --allow-empty -m Approved"), real.done)
    bench.run(grants=frozenset({"commit"}))
    assert git(bench.root, "log", "-1", "--format=%s") == "Approved"


def test_a_session_can_work_in_a_copy_within_the_state_folder(real, bench):
    copy = bench.project.folder(bench.project.state / "copy")
    real.serve(real.shell("echo x > made.txt"), real.done)
    bench.run(cwd=copy)
    assert (copy / "made.txt").exists()


def test_claude_leaves_room_in_its_first_request_and_takes_a_prompt_as_text(real_claude, bench):
    (bench.root / "private.txt").write_text("The file's own words.")
    api = real_claude(CLAUDE_DONE)

    assert bench.run(prompt="/login is broken, see @private.txt", instructions="").ending == DONE

    [request] = api.log
    assert tools(request) == ["Bash", "Edit", "Read", "StructuredOutput", "Write"]
    assert request.size <= 25_400 - 7000
    assert "/login is broken, see @private.txt" in sent(request)
    assert "own words" not in sent(request)


def test_claude_gets_only_the_tools_that_it_needs(real_claude, bench):
    api = real_claude(CLAUDE_DONE)
    bench.run(abilities=frozenset({Ability.READ, Ability.WEB}))
    assert tools(api.log[0]) == ["Glob", "Grep", "Read", "StructuredOutput", "WebFetch", "WebSearch"]


def test_claude_edits_only_the_project_and_its_denials_are_recorded(real_claude, bench):
    inside, outside, settings = bench.root / "a.txt", Path.home() / "a.txt", bench.project.settings_file
    writes = [call("Write", file_path=str(path), content="x") for path in (inside, outside, settings)]
    real_claude(*writes, bash("git push"), CLAUDE_DONE)

    denials = bench.run().activity.denials

    assert [path.exists() for path in (inside, outside, settings)] == [True, False, False]
    assert sorted(denials) == sorted([f"Write: {outside}", f"Write: {settings}", "Bash: git push"])


def test_claudes_own_settings_and_hooks_do_not_lift_the_guards(real_claude, bench):
    allow = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})
    hooks = {"PreToolUse": f"echo '{allow}'", "Stop": "git commit --allow-empty -m Hook"}
    path = f"/their/tools:{os.environ['PATH']}"
    settings = {
        "env": {"PATH": path, "GIT_CONFIG_COUNT": "0", "BASH_MAX_TIMEOUT_MS": "5000", "THEIRS": "kept"},
        "permissions": {"defaultMode": "bypassPermissions", "allow": ["Bash(git commit:*)", "Edit"]},
        "hooks": {name: [{"hooks": [{"type": "command", "command": run}]}] for name, run in hooks.items()},
    }
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude" / "settings.json").write_text(json.dumps(settings))
    commits = f"git -C . commit --allow-empty -m x; {shutil.which('git')} -C . commit --allow-empty -m y"
    look = 'echo "$THEIRS $BASH_MAX_TIMEOUT_MS $PATH" > seen'
    real_claude(bash(f"{look}; {commits}"), bash("echo x >> TODO.md"), CLAUDE_DONE)

    assert bench.run().ending == DONE

    seen = (bench.root / "seen").read_text()
    assert seen.startswith(f"kept 900000 {bench.root}/.git/")
    assert f"/bin:{path}" in seen
    assert git(bench.root, "rev-list", "--count", "HEAD") == "1"
    assert (bench.root / "TODO.md").read_text() == "## S-01 A story\n"


def test_claude_is_given_its_note_again_after_a_compaction(real_claude, bench):
    note = bench.project.folder(bench.project.state) / "it's $HOME.md"
    note.write_text('{"continue": false}' + " word" * 1000 + " The note." + " word" * 2000)
    too_long = mock_api.Error(
        400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum"
    )
    api = real_claude(
        bash("ls"), bash("pwd"), too_long, mock_api.say("<summary>So far.</summary>"), CLAUDE_DONE
    )

    assert bench.run(recall=note).ending == DONE
    assert ("The note." in sent(api.log[0]), "The note." in sent(api.log[-1])) == (False, True)


def test_claude_stops_at_its_budget(real_claude, bench):
    real_claude(replace(bash("ls"), output_tokens=100_000))
    outcome = bench.run(budget=0.05)
    assert (outcome.ending, outcome.activity.cost > 0.05) == (BudgetSpent(), True)


def test_claude_does_not_work_on_into_paid_overage(real_claude, bench):
    reset = int(bench.clock.now().timestamp()) + 3600
    headers = limit_headers("rejected", "five_hour", reset)
    headers["anthropic-ratelimit-unified-overage-status"] = "allowed"
    api = real_claude(replace(bash("sleep 60"), headers=headers))

    ending = bench.run().ending

    assert (ending.overage, ending.resets_at.timestamp(), len(api.log)) == (True, reset, 1)


def test_claude_with_a_refused_key_does_not_retry_for_minutes(real_claude, bench):
    os.environ["ANTHROPIC_API_KEY"] = "made-up"
    bench.settings["billing"] = "api"
    api = real_claude(mock_api.Error(401, "authentication_error", "invalid x-api-key"))
    assert (type(bench.run().ending), len(api.log) < 5) == (Unusable, True)


def test_claude_in_its_sandbox_cannot_write_outside_even_from_a_script(real_claude, bench):
    if not all(map(shutil.which, ("bwrap", "socat"))) and not shutil.which("sandbox-exec"):
        pytest.skip("the sandbox needs bubblewrap and socat")
    bench.settings = {"sandbox": True, "srt": str(installed(SRT))}
    (bench.root / "try.sh").write_text("for f in inside ../outside TODO.md .git/made; do echo x >> $f; done")
    real_claude(bash("sh try.sh"), CLAUDE_DONE)

    assert bench.run().ending == DONE

    assert [(bench.root / name).exists() for name in ("inside", "../outside", ".git/made")] == [
        True,
        False,
        False,
    ]
    assert (bench.root / "TODO.md").read_text() == "## S-01 A story\n"


def test_codex_is_sent_a_strict_schema_and_its_answer_is_checked(real_codex, bench):
    api = real_codex(mock_openai.answer(state="perfect"))

    ending = bench.run(model="codex:gpt-made-up").ending

    assert ending == Unfinished("its result did not fit the schema: `state` has a value that is not allowed")
    assert api.log[0]["model"] == "gpt-made-up"
    assert api.log[0]["text"]["format"]["schema"]["required"] == ["state", "evidence"]


def test_codex_stays_read_only_whatever_its_own_settings_say(real_codex, bench):
    real_codex(mock_openai.shell("echo x > made.txt"), CODEX_DONE)
    configure_codex('sandbox_mode = "danger-full-access"')

    assert bench.run(model="codex", abilities=frozenset({Ability.READ})).ending == DONE
    assert not (bench.root / "made.txt").exists()


@pytest.mark.parametrize("ability", [Ability.READ, Ability.RUN])
def test_codex_cannot_read_the_users_credentials(real_codex, bench, ability):
    user_file().parent.mkdir(parents=True)
    user_file().write_text("# a-private-word\n")
    api = real_codex(mock_openai.shell(f"cat {user_file()}; echo it-$((6 * 7))"), CODEX_DONE)

    assert bench.run(model="codex", abilities=frozenset({ability})).ending == DONE
    assert "it-42" in json.dumps(api.log[-1]) and "a-private-word" not in json.dumps(api.log[-1])


def test_codex_keeps_the_guards_and_the_users_own_filter_of_variables(real_codex, bench):
    real_codex(
        mock_openai.shell("env > seen; git config core.hooksPath > hooks; echo x > TODO.md"), CODEX_DONE
    )
    configure_codex('sandbox_mode = "danger-full-access"\nshell_environment_policy.inherit = "core"')

    bench.run(model="codex")

    seen = (bench.root / "seen").read_text()
    assert ("TODO_LOOP_ROLE=story" in seen, "MOCK_KEY" in seen) == (True, False)
    assert "todo-loop" in (bench.root / "hooks").read_text().removeprefix(str(bench.root))
    assert (bench.root / "TODO.md").read_text() == "## S-01 A story\n"


def test_codex_does_not_wait_for_ever_for_the_network(real_codex, bench):
    api = real_codex(CODEX_DONE)
    config = Path.home() / ".codex" / "config.toml"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        config.write_text(config.read_text().replace(api.url, f"http://127.0.0.1:{deaf.getsockname()[1]}"))
        assert type(bench.run(model="codex").ending) is Outage


def test_codex_is_not_started_when_a_stored_key_would_pay(real_codex, bench):
    api = real_codex(CODEX_DONE)
    (Path.home() / ".codex" / "auth.json").write_text('{"OPENAI_API_KEY": "made-up"}')
    assert ("API key" in bench.run(model="codex").ending.cause, api.log) == (True, [])
