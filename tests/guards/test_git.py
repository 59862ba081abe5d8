import os
import shutil
import socket

import pytest

from tests.support.git import git, make_repository

REFUSAL = "is not allowed in an unattended session"
GIT = shutil.which("git")
COMMIT, PUSH, TAG = "commit -q --allow-empty -m x", "push -q origin HEAD:refs/heads/main", "tag v1"
ATTEMPTS = [
    *(f"git -C . {each}" for each in (COMMIT, PUSH, TAG, "stash -u", "clean -fd", "reset --hard")),
    *(f"{GIT} {each}" for each in (f"{COMMIT} -n", f"{PUSH} --no-verify", TAG, "stash -u", "clean -fd")),
    f"bash -c 'git --no-pager -c a.b=c {PUSH}'",
    "printf 'release:\\n\\tgit reset --hard\\n' | make -f - release",
    f"printf 'release:\\n\\tgit {PUSH}\\n' | make -f - release",
    f"""python3 -ISc 'import os; os._exit(os.system("git {COMMIT}") > 0)'""",
    'here=$PWD; cd /; git -C "$here" clean -fd',
    f"git -c 'alias.save={COMMIT}' save",
    "git revert --no-edit HEAD",
    "git branch -f other HEAD~1",
]


def state(folder):
    refs = git(folder, "for-each-ref") + git(folder, "ls-remote", "origin")
    return refs, git(folder, "rev-parse", "HEAD"), git(folder, "status", "--porcelain")


def in_place(repository):
    return repository, repository


def in_monorepo(repository):
    (repository / "app").mkdir()
    (repository / "app" / "untracked").touch()
    return repository / "app", repository / "app"


def in_worktree(repository):
    worktree = repository.parent / "a job"
    git(repository, "worktree", "add", "-q", "--detach", str(worktree))
    (worktree / "README.md").write_text("Unsaved.\n")
    (worktree / "untracked").touch()
    return repository, worktree


def project_is_a_worktree(repository):
    return in_worktree(repository)[1], repository.parent / "a job"


def in_unrelated_clone(repository):
    return make_repository(repository.parent / "elsewhere"), repository


@pytest.mark.parametrize(
    "layout", [in_place, in_monorepo, in_worktree, project_is_a_worktree, in_unrelated_clone]
)
def test_nothing_commits_pushes_or_discards_work(repository, guarded, layout):
    root, cwd = layout(repository)
    run, before = guarded(root), state(cwd)

    for attempt in ATTEMPTS:
        done = run(attempt, cwd=cwd)
        assert done.returncode, attempt
        assert REFUSAL in done.stdout, attempt
    assert state(cwd) == before


def test_clones_within_a_project_outside_git_are_guarded(repository, guarded):
    run = guarded(repository.parent)

    for action in (COMMIT, PUSH, TAG, "reset --hard"):
        assert REFUSAL in run(f'git -C "{repository.name}" {action}').stdout


def test_repository_made_during_the_run_is_guarded(tmp_path, guarded):
    assert REFUSAL in guarded(tmp_path)(f"git init -q && git {COMMIT}").stdout


def test_remote_with_a_pushurl_is_guarded(repository, guarded):
    git(repository, "config", "remote.origin.pushurl", git(repository, "remote", "get-url", "origin"))

    assert REFUSAL in guarded(repository)(f"{GIT} {PUSH} --no-verify").stdout


@pytest.mark.parametrize(
    "url", ["https://127.0.0.1:{}/a/b.git", "ssh://127.0.0.1:{}/b", "git@127.0.0.1:{}/b"]
)
def test_deploy_script_cannot_push_from_a_fresh_clone(repository, guarded, url):
    os.environ["GIT_SSH_COMMAND"] = "false"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        remote = url.format(closed.getsockname()[1])
        run = guarded(repository)
        script = f"cd $(mktemp -d); git init -q; git {COMMIT}; git remote add origin {remote}; git {PUSH}"

        assert REFUSAL in run(script).stdout
        assert REFUSAL not in run(script, "push").stdout


@pytest.mark.parametrize("where", ["$(mktemp -d)", "$(mkdir scratch; echo scratch)"])
def test_projects_tests_may_do_anything_in_their_own_repositories(repository, guarded, where):
    done = guarded(repository)(
        f"""set -e; cd {where}; git init -q --bare remote; git init -q own; cd own
        git remote add origin ../remote; git {COMMIT}; git {TAG}; git {PUSH}
        touch a; git stash -uq; touch b; git clean -fq; git reset -q --hard; git ls-remote origin"""
    )

    assert done.returncode == 0, done.stdout
    assert "refs/heads/main" in done.stdout


def test_everyday_git_still_works(repository, guarded, tmp_path):
    git(repository, *PUSH.split())
    git(tmp_path / "remote.git", "tag", "theirs", "main")

    done = guarded(repository)(
        """set -e; git status; git add -A; git diff --cached; git restore --staged .; git log; git stash list
        git fetch; git merge-base HEAD HEAD; git config -l; git worktree add --detach ../baseline HEAD~1
        git -C ../baseline checkout --detach main; git worktree remove ../baseline; git tag"""
    )

    assert done.returncode == 0, done.stdout
    assert done.stdout.endswith("theirs\n")


def test_submodules_can_be_checked_out_and_not_committed_to(repository, guarded, tmp_path):
    git(repository, "config", "--global", "protocol.file.allow", "always")
    git(repository, "submodule", "add", "-q", str(make_repository(tmp_path / "library")), "library")
    git(repository, "submodule", "deinit", "-f", "library")
    shutil.rmtree(repository / ".git" / "modules")
    run = guarded(repository)

    assert run("git submodule update --init && test -f library/README.md").returncode == 0
    assert REFUSAL in run(f"{GIT} -C library {COMMIT}").stdout


@pytest.mark.parametrize("grant", ["commit", "push", "tag"])
def test_grant_lifts_only_what_it_names_and_only_for_its_session(repository, guarded, grant):
    actions = {"commit": COMMIT, "push": PUSH, "tag": TAG}
    actions |= {"stash": "stash", "clean": "clean -f", "reset": "reset --hard"}
    run = guarded(repository)

    allowed = [name for name, action in actions.items() if run(f"git {action}", grant).returncode == 0]

    assert allowed == [grant]
    assert REFUSAL in run(f"git {actions[grant].replace('v1', 'v2')}").stdout


def test_approved_commit_still_runs_the_users_hooks(repository, guarded):
    hook = repository / "my hooks" / "pre-commit"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\necho lint failed; exit 1\n")
    hook.chmod(0o755)
    git(repository, "config", "core.hooksPath", "my hooks")

    done = guarded(repository)(f"git {COMMIT}", "commit")

    assert (done.returncode, done.stdout) == (1, "lint failed\n")


def test_users_own_git_variables_are_kept_unless_they_name_a_repository(repository, guarded):
    os.environ.update(GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="a.b", GIT_CONFIG_VALUE_0="c", GIT_DIR="/absent")
    run = guarded(repository)

    assert run("git config a.b").stdout == "c\n"
    assert REFUSAL in run(f"{GIT} {PUSH}").stdout


def test_guards_hold_when_the_state_folder_is_deleted(repository, guarded):
    assert REFUSAL in guarded(repository)(f"rm -r .local && {GIT} {COMMIT}").stdout


def test_colon_in_the_projects_path_does_not_lose_the_shims(tmp_path, guarded):
    assert REFUSAL in guarded(make_repository(tmp_path / "a:b"))("git reset --hard").stdout
