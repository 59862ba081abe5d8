"""Stories that are ready by TODO.md, but that this run will not start."""

from todo_loop.books import setup
from todo_loop.runs.run import Run


def withheld(run: Run) -> dict[str, str]:
    """Each one's ID, and why."""
    most = run.settings.refill_max
    # Otherwise a session that keeps adding stories would keep the run going on work that nobody asked for.
    reasons = dict.fromkeys(run.books.reviewer.appeared[most:], f"{most} others were added during sessions")
    for key, trusted in setup.held(run.journal).items():
        if key.startswith("verify:") and not trusted:
            reasons[key.removeprefix("verify:")] = (
                "its only `verify` waits for `todo-loop approve --settings`"
            )
    return reasons
