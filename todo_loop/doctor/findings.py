"""What a check has to say."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from todo_loop.errors import UserError

# A problem stops a run or makes the records untrue. A warning is only worth knowing.
Level = Literal["ok", "warning", "problem", "fixed"]


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    message: str
    # What the user can do. Where there is a `mend`, `--fix` does it for them.
    fix: str = ""
    mend: Callable[[], object] | None = None
    story: str | None = None

    @classmethod
    def of(cls, check: str, error: UserError, level: Level = "problem") -> "Finding":
        return cls(check, level, error.cause, error.fix)

    def as_json(self) -> dict[str, object]:
        values = {name: value for name, value in vars(self).items() if name != "mend"}
        return values | {"fixable": self.mend is not None}
