"""One commit for one story, and the command that would publish it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from todo_loop.workspace.changes import Changes
from todo_loop.workspace.git import Git, GitError, Repository
from todo_loop.workspace.listing import folders_above
from todo_loop.workspace.records import Committing, Record
from todo_loop.workspace.staging import Staging, update_index
from todo_loop.workspace.trees import Conflict, Edit, Pair

TRAILER = "Todo-Loop-Story"
# A signing program may be waiting for a passphrase or a touch that nobody is there to give.
SIGNING_SECONDS = 60


@dataclass(frozen=True)
class Committed:
    sha: str


@dataclass(frozen=True)
class NotCommitted:
    reason: str


@dataclass(frozen=True)
class NotPushed:
    reason: str


def commit(changes: Changes, story_id: str, message: str) -> Committed | NotCommitted:
    """Commit what the story has changed since its last commit. If that is nothing, return that commit."""
    git = changes.snapshots.repository.git
    with changes.snapshots.store.locked():
        try:
            record = _settle(changes, story_id)
            if record.commit and not record.uncommitted and _is_on_branch(git, record.commit):
                return Committed(record.commit)
            message = f"{message.replace(chr(0), '').strip() or story_id}\n\n{TRAILER}: {story_id}\n"
            return _commit(changes, story_id, record, message)
        except GitError as error:
            return NotCommitted(f"{error.cause.rstrip('.')}. {error.fix}")


def push_command(repository: Repository, sha: str) -> list[str] | NotPushed:
    git = repository.git
    if not (branch := _branch(git)) or not _is_on_branch(git, sha):
        return NotPushed("The commit is not on the current branch.")
    name = branch.removeprefix("refs/heads/")
    columns = "--format=%(upstream)%00%(upstream:remotename)%00%(upstream:remoteref)%00"
    upstream, remote, target = git.run("for-each-ref", columns, branch).fields
    if not upstream or remote == "." or not _resolve(git, upstream):
        return NotPushed(f"The branch {name} has no upstream. Push it once with `git push -u`.")
    # A branch started from origin/main tracks it, yet its owner does not mean to push to main.
    if target != branch and git.attempt("config", "push.default").text not in ("upstream", "tracking"):
        return NotPushed(
            f"The branch {name} tracks a branch of another name. Push it once with `git push -u`."
        )
    unpublished = f"{upstream}..{sha}"
    marks = git.run("log", "-z", "--no-show-signature", f"--format=%(trailers:key={TRAILER})", unpublished)
    if not all(marks.fields):
        return NotPushed(f"That would also publish commits of your own on {name}. Push those first.")
    paths = git.run("log", "-z", "--no-show-signature", "--format=", "--name-only", unpublished).output
    if "lfs" in git.run("check-attr", "-z", "--stdin", "filter", feed=paths).fields[2::3]:
        return NotPushed("Git LFS uploads its files from a hook, and no hook is run. Run `git push`.")
    return [
        *("git", "-C", str(repository.top)),
        *("-c", f"core.hooksPath={os.devnull}", "-c", f"remote.{remote}.mirror=false"),
        *("push", "--no-follow-tags", "--recurse-submodules=no", "--", remote, f"{sha}:{target}"),
    ]


def _commit(changes: Changes, story_id: str, record: Record, message: str) -> Committed | NotCommitted:
    repository, store = changes.snapshots.repository, changes.snapshots.store
    git = repository.git
    steps = [store.trees.edits(pair) for pair in store.trees.fold(record.uncommitted)]
    branch = _branch(git)
    if reason := _hindrance(repository, branch) or _misplaced(changes, steps):
        return NotCommitted(reason)
    parent = _resolve(git, branch)
    with TemporaryDirectory(dir=store.scratch) as empty:
        staging = Staging(repository, store, Path(empty))
        start = tree = _resolve(git, f"{parent}^{{tree}}") if parent else git.run("mktree").text
        for edits in steps:
            if isinstance(merged := staging.merge(tree, edits), Conflict):
                return _entangled(merged, "uncommitted")
            tree = merged
        if tree == start:
            return NotCommitted("The story changed nothing that could be committed.")
        for edit in (edit for pair in record.ticks for edit in store.trees.edits(pair)):
            # A list that the user has not committed is no reason to hold the story back.
            tree = tree if isinstance(merged := staging.merge(tree, [edit]), Conflict) else merged
        if isinstance(index := staging.index_edits(Pair(start, tree), record.staged), Conflict):
            return _entangled(index, "staged")
    sha = _commit_tree(git, tree, parent, message)
    record.committing = Committing(sha, len(record.uncommitted), index)
    changes.records.put(story_id, record)
    git.run("update-ref", "-m", f"todo-loop: {story_id}", branch, sha, parent)
    _settle(changes, story_id)
    return Committed(sha)


def _settle(changes: Changes, story_id: str) -> Record:
    """Finish a commit that the branch has moved to, or forget one that it has not."""
    git = changes.snapshots.repository.git
    record = changes.record(story_id)
    if pending := record.committing:
        if _is_on_branch(git, pending.sha):
            update_index(git, pending.index, id_length=len(pending.sha))
            record.commit, record.uncommitted = pending.sha, record.uncommitted[pending.pair_count :]
            record.ticks = []
        record.committing = None
        changes.records.put(story_id, record)
    return record


def _hindrance(repository: Repository, branch: str) -> str | None:
    if business := repository.unfinished_business():
        return business
    if (repository.git_dir / "index.lock").exists():
        return "Another git command is running (index.lock exists)."
    if not branch:
        return "HEAD is detached. Switch to a branch."
    strict = repository.git.using("user.useConfigOnly=true")
    if any(strict.attempt("var", f"GIT_{who}_IDENT").code for who in ("AUTHOR", "COMMITTER")):
        return "Git has no identity for you. Set user.name and user.email with `git config`."
    return None


def _misplaced(changes: Changes, steps: Sequence[Sequence[Edit]]) -> str | None:
    """Snapshots hold some files that this repository has no business with."""
    if changes.snapshots.is_disowned:
        return "The repository ignores the project's folder."
    folders = {folder for edits in steps for edit in edits for folder in folders_above(edit.path)}
    for folder in sorted(folders):
        if os.path.lexists(changes.snapshots.project.root / folder / ".git"):
            return f"The story changed files in {folder}, which is a repository of its own."
    return None


def _entangled(conflict: Conflict, kind: str) -> NotCommitted:
    names = ", ".join(map(str, conflict.files))
    return NotCommitted(f"The story's change cannot be parted from {kind} work in {names}.")


def _commit_tree(git: Git, tree: str, parent: str, message: str) -> str:
    options = ["-p", parent] if parent else []
    # Unlike `git commit`, commit-tree does not read this setting.
    if git.attempt("config", "--type=bool", "commit.gpgSign").text == "true":
        options.append("-S")
    feed = message.encode(errors="replace")
    in_utf8 = git.using("i18n.commitEncoding=UTF-8")
    return in_utf8.run("commit-tree", *options, tree, feed=feed, seconds=SIGNING_SECONDS).text


def _branch(git: Git) -> str:
    return git.attempt("symbolic-ref", "-q", "HEAD").text


def _resolve(git: Git, name: str) -> str:
    return git.attempt("rev-parse", "-q", "--verify", name).text


def _is_on_branch(git: Git, sha: str) -> bool:
    return not git.attempt("merge-base", "--is-ancestor", sha, "HEAD").code
