"""Finding the user's repository, and running git in a way that has no side effects."""

import hashlib
import os
import re
import signal
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from todo_loop.errors import Exit, UserError

# Any other GIT_ variable could point a call at another repository, index or configuration.
_INHERITED = {
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
    *("GIT_CEILING_DIRECTORIES", "GIT_EXEC_PATH"),
}
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "submodule.recurse=false",
    "gc.auto=0",
)
_FIXES = {
    "No space left": "Free some disk space, then try again.",
    "dubious ownership": "If you trust the folder, add it to git's safe.directory setting.",
    "to sign": "Unlock your signing key, or turn commit.gpgSign off.",
    "filter": "Install the filter's program (for LFS, git-lfs), or take it out of .gitattributes.",
    ".lock'": "Wait for the other git command. If there is none, delete that lock file.",
    "usage: git merge-tree": "Upgrade git to 2.38 or later.",
}
_OLDEST = [2, 38]
_UNDER_WAY = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}


class GitError(UserError):
    def __init__(self, command: str, reason: str) -> None:
        fixes = (fix for sign, fix in _FIXES.items() if sign in reason)
        super().__init__(
            f"git {command} failed: {' '.join(reason.split())}",
            fix=next(fixes, "Mend what git names, then try again."),
            code=Exit.FAILED,
        )


@dataclass(frozen=True)
class Reply:
    command: str
    code: int
    output: bytes
    errors: str

    def checked(self, *also_fine: int) -> "Reply":
        if self.code and self.code not in also_fine:
            raise GitError(self.command, self.errors or f"exit status {self.code}")
        return self

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given -z."""
        return os.fsdecode(self.output).split("\0")[:-1]


@dataclass(frozen=True)
class Call:
    """A git command that has been started."""

    command: str
    process: subprocess.Popen[bytes]

    def reply(self, feed: bytes = b"", seconds: float | None = None) -> Reply:
        try:
            output, errors = self.process.communicate(feed, seconds)
        except subprocess.TimeoutExpired:
            raise GitError(self.command, f"no answer within {seconds} seconds") from None
        return Reply(self.command, self.process.returncode, output, os.fsdecode(errors))


@dataclass(frozen=True)
class Git:
    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = ()

    def using(self, *settings: str, **variables: str | Path) -> "Git":
        added = {name: str(value) for name, value in variables.items()}
        return replace(self, variables={**self.variables, **added}, settings=self.settings + settings)

    def run(self, *arguments: str, feed: bytes = b"", seconds: float | None = None) -> Reply:
        return self.attempt(*arguments, feed=feed, seconds=seconds).checked()

    def attempt(self, *arguments: str, feed: bytes = b"", seconds: float | None = None) -> Reply:
        with self.start(*arguments) as call:
            return call.reply(feed, seconds)

    @contextmanager
    def start(self, *arguments: str) -> Iterator[Call]:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _INHERITED}
        options = [word for setting in _SETTINGS + self.settings for word in ("-c", setting)]
        with subprocess.Popen(
            ["git", "-C", self.folder, *options, *arguments],
            env={**inherited, "LANGUAGE": "en", "GIT_OPTIONAL_LOCKS": "0", **self.variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Away from the terminal, Ctrl-C cannot cut the last snapshot short and nothing can prompt.
            start_new_session=True,
        ) as process:
            try:
                yield Call(arguments[0], process)
            finally:
                if process.poll() is None:
                    # Not SIGKILL, so that git removes its lock files.
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGTERM)


def nul_separated(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


@dataclass(frozen=True)
class Repository:
    top: Path
    git_dir: Path
    common_dir: Path
    prefix: str
    """The project's folder as git spells it: empty at the top, and otherwise ending in a slash."""

    @classmethod
    def find(cls, project_root: Path) -> "Repository | None":
        questions = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix")
        try:
            reply = Git(project_root).attempt("rev-parse", *questions)
        except FileNotFoundError:
            return None
        # On a Mac without the developer tools, `git` is a stub that offers to install them.
        absent = ("not a git repository", "must be run in a work tree", "xcode-select", "xcrun")
        if reply.code and any(sign in reply.errors for sign in absent):
            return None
        top, git_dir, common_dir, prefix = reply.checked().text.split("\n", 3)
        return cls(Path(top), Path(git_dir).resolve(), (project_root / common_dir).resolve(), prefix)

    @property
    def git(self) -> Git:
        return Git(self.top)

    def has_old_git(self) -> bool:
        return [int(part) for part in re.findall(r"\d+", self.git.run("version").text)] < _OLDEST

    def unfinished_business(self) -> str | None:
        """What the user has to finish before the working tree is fit to build on."""
        for marker, what in _UNDER_WAY.items():
            if (self.git_dir / marker).exists():
                return f"The repository is in the middle of {what}."
        if self.git.run("ls-files", "--unmerged").output:
            return "The repository has unresolved conflicts."
        return None

    @cached_property
    def vault(self) -> Path:
        """This project's private folder. Its name holds no absolute path, so the repository can move."""
        place = f"{os.path.relpath(self.git_dir, self.common_dir)}\0{self.prefix}"
        return self.common_dir / "todo-loop" / hashlib.sha256(os.fsencode(place)).hexdigest()[:16]

    def make_vault(self) -> Path:
        for folder in (self.vault.parent, self.vault):
            folder.mkdir(mode=0o700, exist_ok=True)
        return self.vault
