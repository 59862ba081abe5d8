"""The project's git repositories, and the variables that tie a guard to them alone."""

import glob
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# Git exports these to its hooks and aliases. Inherited, they would aim every git command at one repository.
REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_CONFIG_PARAMETERS",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_NAMESPACE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
# A deploy script pushes from a fresh clone. A test's repository has its remotes on this machine.
NETWORK_REMOTES = tuple(
    f"hasconfig:remote.*.url:{url}" for url in ("https://**", "ssh://**", "*@*:*", "*@*:*/**")
)


@dataclass(frozen=True)
class Repository:
    git_dir: Path
    """The one that all its worktrees share."""
    hooks: Path
    """The user's own."""

    @classmethod
    def around(cls, root: Path) -> "Repository":
        """Outside git, this is the repository that a `git init` in the project would make."""
        try:
            answer = subprocess.run(
                ["git", "rev-parse", "--git-common-dir", "--git-path", "hooks"],
                cwd=root,
                env={name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
            )
            git_dir, hooks = map(os.fsdecode, answer.stdout.splitlines())
        except (OSError, subprocess.CalledProcessError):
            git_dir, hooks = ".git", ".git/hooks"
        return cls((root / git_dir).resolve(), (root / hooks).resolve())

    @property
    def conditions(self) -> list[str]:
        """The `includeIf` conditions that hold in this repository, its worktrees and its submodules."""
        literal = re.sub(r"[][*?\\]", r"\\\g<0>", str(self.git_dir))
        return [f"gitdir:{literal}", f"gitdir:{literal}/"]


def repositories_of(root: Path) -> list[Repository]:
    """The project's own, then those that it holds: TODO.md may lie in a folder of several clones."""
    own = Repository.around(root)
    patterns = ["*/.git/HEAD"] if own.git_dir.exists() else ["*/.git/HEAD", "*/*/.git/HEAD"]
    # Unlike Path.glob, this passes over hidden folders and those that it may not read.
    heads = sorted(head for pattern in patterns for head in glob.glob(pattern, root_dir=root))  # noqa: PTH207
    return [own, *(Repository.around((root / head).parents[1]) for head in heads)]


def including(configs: Sequence[tuple[str, Path]], environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that add each config file under its condition, after any that are set already."""
    given = environment.get("GIT_CONFIG_COUNT", "")
    count = int(given) if given.isdecimal() else 0
    variables = {"GIT_CONFIG_COUNT": str(count + len(configs))}
    for index, (condition, config) in enumerate(configs, count):
        variables[f"GIT_CONFIG_KEY_{index}"] = f"includeIf.{condition}.path"
        variables[f"GIT_CONFIG_VALUE_{index}"] = str(config)
    return variables
