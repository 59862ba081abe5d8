"""What stops a command, and the exit codes that scripts rely on."""

from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    FINE = 0
    FAILED = 1
    BAD_INPUT = 2
    AGENT_UNUSABLE = 69
    TRY_LATER = 75
    INTERRUPTED = 130


class UserError(Exception):
    """Something that the user can mend. It is shown as its cause and its fix, never as a traceback."""

    def __init__(self, cause: str, *, fix: str, code: int = Exit.BAD_INPUT) -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix
        self.code = code


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, list(choices), n=1)), None)
