"""The project's git repository, and the variables that tie a guard to it alone."""

import os
import re
import subprocess
from collections.abc import Mapping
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
        except (FileNotFoundError, subprocess.CalledProcessError):
            git_dir, hooks = ".git", ".git/hooks"
        return cls((root / git_dir).resolve(), (root / hooks).resolve())

    def including(self, config: Path, environment: Mapping[str, str]) -> dict[str, str]:
        """The variables that add a config file to this repository, its worktrees and its submodules."""
        given = environment.get("GIT_CONFIG_COUNT", "")
        count = int(given) if given.isdecimal() else 0
        literal = re.sub(r"[][*?\\]", r"\\\g<0>", str(self.git_dir))
        variables = {"GIT_CONFIG_COUNT": str(count + 2)}
        for index, pattern in enumerate((literal, f"{literal}/"), count):
            variables[f"GIT_CONFIG_KEY_{index}"] = f"includeIf.gitdir:{pattern}.path"
            variables[f"GIT_CONFIG_VALUE_{index}"] = str(config)
        return variables
