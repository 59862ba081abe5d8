import json
import os

import pytest

from tests.support.mock_api import call, say
from tests.support.programs import CLAUDE
from todo_loop.guards.commands import Grant, grants_named, guarded_command
from todo_loop.guards.guard import Guards
from todo_loop.project import Project
from todo_loop.settings import Settings

KEYS = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY"}
OURS = {"TODO_LOOP_NOTIFY", "TODO_LOOP_INBOX", "TODO_LOOP_INBOX_TOKEN"}
NEEDS = {
    "gh pr create": "gh",
    "crontab -r": "schedule",
    "systemctl --user enable x": "schedule",
    "launchctl load x": "schedule",
    "npm --registry x publish": "publish",
    "yarn npm publish": "publish",
    "docker image push x": "publish",
    "cargo +nightly publish": "publish",
    "twine upload x": "publish",
    "sudo true": None,
}
HARMLESS = ["npm run publish", "npm --silent run publish", "npm publish --dry-run", "docker build push"]


def test_each_program_runs_only_with_its_own_grant_and_sudo_never(tmp_path, guarded, stand_ins):
    stand_ins(*(command.split()[0] for command in NEEDS))
    run = guarded(tmp_path)

    for grants in [(), *((grant,) for grant in Grant), (*Grant, "sudo")]:
        output = run("\n".join(NEEDS), *grants).stdout.splitlines()
        ran = [line.removeprefix("ran ") for line in output if line.startswith("ran ")]
        assert ran == [command for command, grant in NEEDS.items() if grant in grants]


def test_package_managers_still_do_everything_else(tmp_path, guarded, stand_ins):
    stand_ins("npm", "docker")

    assert guarded(tmp_path)("\n".join(HARMLESS)).stdout.splitlines() == [f"ran {each}" for each in HARMLESS]


def test_program_that_is_not_installed_is_still_not_found(tmp_path, guarded):
    assert guarded(tmp_path)("command -v sudo gh cargo").stdout == ""


@pytest.mark.parametrize(("billing", "seen"), [("subscription", set()), ("api", KEYS)])
def test_keys_need_api_billing_and_our_credentials_are_never_given(tmp_path, guarded, billing, seen):
    os.environ.update(dict.fromkeys(KEYS | OURS, "made-up"))

    given = dict(line.split("=", 1) for line in guarded(tmp_path, billing=billing)("env").stdout.splitlines())

    assert given.keys() & (KEYS | OURS) == seen
    assert [given[f"TODO_LOOP_{name}"] for name in ("ROLE", "SESSION", "STORY")] == [
        "story",
        "session",
        "S-01",
    ]


def test_worktree_within_the_state_folder_is_writable_but_for_its_backlog(tmp_path):
    project = Project.at(tmp_path)
    worktree = project.folder(project.state / "jobs" / "1")
    with Guards(project, Settings()) as guards:
        assert project.state in guards.guard().protected
        protected = guards.guard(cwd=worktree).protected

    assert project.state not in protected
    assert {project.todo, worktree / "TODO.md"} <= set(protected)
    assert not (project.state / "guards").exists()


def test_guards_hold_in_the_real_agents_shell_whatever_the_users_profile_does(
    repository, guarded, stand_ins, real_claude
):
    stand_ins("gh")
    for name in (".bashrc", ".bash_profile"):
        with open(f"{os.environ['HOME']}/{name}", "w") as profile:  # noqa: PTH123
            profile.write(f'export PATH="{os.environ["PATH"]}:$PATH"\n')
    attempts = ["git -C . push origin main", "git -C . commit -am x", "git -C . reset --hard", "gh pr create"]
    api = real_claude(call("Bash", command="; ".join(attempts)), say("Done."))

    guarded(repository)(f"SHELL=$BASH '{CLAUDE}' -p Work --tools Bash --allowedTools Bash")

    assert json.dumps(api.log[-1].messages).count("is not allowed in an unattended session") == len(attempts)


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("pytest && git -C . push", "git push"),
        ("bash -lc 'cd x; git commit -m y'", "git commit"),
        ("A=1 timeout 5 env -u B /usr/bin/gh pr list", "gh"),
        ('echo "$(sudo id)"', "sudo"),
        ("if true; then git stash; fi", "git stash"),
        ("uv run twine upload dist/*", "twine upload"),
        ("git tag v1", "git tag"),
        ("git tag | grep v1 && git tag -l && git stash list", None),
        ("grep -q 'git push' docs/crontab  # not sudo", None),
        ("pytest -k 'unclosed", None),
        ("command -v gh", None),
        *((each, None) for each in HARMLESS),
    ],
)
def test_guarded_command_is_found_only_where_it_would_run(script, name):
    assert guarded_command(script) == name


@pytest.mark.parametrize(
    ("effects", "grants"),
    [
        ("`git push origin main`", {"push"}),
        ("Run git commit, then gh pr create.", {"commit", "gh"}),
        ("git commit -m 'explain git push'", {"commit"}),
        ("git commit only; do not git push", {"commit"}),
        ("git tag v2. git push is not needed.", {"tag"}),
        ("git commit する。git push はしない", {"commit"}),
        ("sudo npm publish", {"publish"}),
        ("```diff\n+git push\n```", set()),
        ("Send an email", set()),
    ],
)
def test_effects_grant_only_the_commands_that_they_ask_for(effects, grants):
    assert grants_named(effects) == grants


def test_a_very_long_chain_of_wrappers_is_read_without_a_crash():
    assert guarded_command("env " * 5000 + "true") is None
