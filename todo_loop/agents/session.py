"""What goes into a session and what comes out, whichever agent runs it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from todo_loop.agents.endings import Ending, UsageLimit

Role = Literal["story", "refill", "plan", "grade", "chat"]


def agent_of(model: str) -> Literal["claude", "codex"]:
    """`codex` and `codex:<model>` choose codex. Any other name is a model of Claude Code's."""
    return "codex" if model.partition(":")[0].strip().lower() == "codex" else "claude"


class Ability(StrEnum):
    """What a session may do. Each agent turns these into its own tools."""

    READ = "read"
    RUN = "run"
    EDIT = "edit"
    WEB = "web"


@dataclass(frozen=True)
class Request:
    # A UUID. It is TODO_LOOP_SESSION, and names the conversation where a new one starts.
    id: str
    role: Role
    story: str | None
    model: str
    # The same for every session of a role, as is the schema, so that the prompt cache holds.
    instructions: str
    schema: dict[str, Any]
    prompt: str
    abilities: frozenset[Ability]
    cwd: Path
    log: Path
    # In awake time.
    limit_sec: float
    resume: str | None = None
    # The most that this one process may spend, in USD.
    budget: float | None = None
    grants: frozenset[str] = frozenset()
    # What the conversation to resume has cost so far, in USD, for an agent that only gives a running total.
    spent: float = 0.0
    # A file whose text, as it is at that moment, is put back into the context after a compaction.
    # Only its first 9,000 bytes are.
    recall: Path | None = None


@dataclass(frozen=True)
class Quota:
    """How much of one subscription window is used, from 0 to 1."""

    used: float
    resets_at: datetime | None


@dataclass
class Activity:
    """What a session has done so far. It stays small however long the stream is."""

    conversation: str | None = None
    model: str | None = None
    tool_calls: int = 0
    # The tool call in progress or the latest words, as one short line.
    doing: str = ""
    recent_commands: list[str] = field(default_factory=list)
    # Files that the edit tools named, as absolute paths.
    files: set[str] = field(default_factory=set)
    # One line for each tool call that was denied.
    denials: list[str] = field(default_factory=list)
    # This process's share alone, in USD; None where the agent gives no figure.
    cost: float | None = None
    # True where no result gave the cost, so that it was worked out from the tokens.
    cost_estimated: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    # By window: five_hour, seven_day.
    quota: dict[str, Quota] = field(default_factory=dict)
    # Paid overage that the settings do not allow, also in a session that went on to answer.
    overage: UsageLimit | None = None

    def copy(self) -> "Activity":
        return replace(
            self,
            recent_commands=self.recent_commands.copy(),
            files=self.files.copy(),
            denials=self.denials.copy(),
            quota=self.quota.copy(),
        )


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    activity: Activity
    exit_code: int
    seconds: float
