"""Finding an agent's program."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from todo_loop.errors import Exit, UserError


@dataclass(frozen=True)
class Program:
    title: str
    package: str
    variable: str

    def find(self, name: str) -> str:
        if found := shutil.which(os.path.expanduser(name)):  # noqa: PTH111  Path would drop a "./".
            return str(Path(found).absolute())
        raise UserError(
            f"{self.title} was not found: `{name}` is not a program that can be run.",
            fix=self.install,
            code=Exit.AGENT_UNUSABLE,
        )

    @property
    def install(self) -> str:
        return f"Install it with `npm install -g {self.package}`, or set {self.variable} to its path."


CLAUDE = Program("Claude Code", "@anthropic-ai/claude-code", "TODO_LOOP_CLAUDE")
CODEX = Program("codex", "@openai/codex", "TODO_LOOP_CODEX")
