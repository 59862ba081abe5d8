"""Which stories deserve the first look."""

from collections.abc import Iterable

from todo_loop.backlog.story import State
from todo_loop.reports.report import Card, Measured, Risk

LARGE_LINES, LARGE_FILES = 400, 20

_FINISHED = (State.DONE, State.AWAITING_APPROVAL)


def risks(state: State | None, measured: Measured | None) -> list[Risk]:
    finished = state in _FINISHED
    if not measured:
        return [Risk.UNVERIFIED] if finished else []
    found = {
        Risk.MISMATCH: measured.grade and measured.grade.verdict == "mismatch",
        Risk.UNVERIFIED: finished and not measured.proof,
        Risk.TESTS_DELETED: measured.deleted_tests,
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
