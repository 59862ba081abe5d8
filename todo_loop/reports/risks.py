"""Which stories deserve the first look."""

import re
from collections.abc import Iterable
from pathlib import Path

from todo_loop.backlog.story import State
from todo_loop.reports.report import Card, Measured, Risk

LARGE_LINES, LARGE_FILES = 400, 20

_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|[/._-])(?:tests?|spec)[._-][^/]*$|[a-z](?:Tests?|Spec)\.\w+$"
)
_FINISHED = (State.DONE, State.AWAITING_APPROVAL)


def is_test(path: Path) -> bool:
    return bool(_TEST_PATH.search(path.as_posix()))


def deleted_tests(measured: Measured) -> list[Path]:
    """A file that turns up elsewhere under the same name was only moved."""
    files = measured.files or []
    added = {file.path.name for file in files if file.status == "added"}
    gone = (file.path for file in files if file.status == "deleted" and file.path.name not in added)
    return list(filter(is_test, gone))


def risks(state: State | None, measured: Measured | None) -> list[Risk]:
    finished = state in _FINISHED
    if not measured:
        return [Risk.UNVERIFIED] if finished else []
    found = {
        Risk.FAILED_GRADE: measured.grade and measured.grade.verdict == "mismatch",
        Risk.UNVERIFIED: finished and not measured.proof,
        Risk.TESTS_DELETED: deleted_tests(measured),
        Risk.LARGE_CHANGE: _lines(measured) > LARGE_LINES or len(measured.files or ()) > LARGE_FILES,
        Risk.CHANGED_NOTHING: finished and measured.changed_nothing,
        Risk.OWN_CHECK: finished and set(measured.proof) == {"agent"},
    }
    return [risk for risk in Risk if found[risk]]


def riskiest_first(cards: Iterable[Card]) -> list[Card]:
    """Then what is not done, and then the order of the work."""
    return sorted(
        cards, key=lambda card: ([risk not in card.risks for risk in Risk], card.state is State.DONE)
    )


def _lines(measured: Measured) -> int:
    return sum(file.added + file.removed for file in measured.files or ())
