"""runs/history.log: one line a session, as a view of the journal."""

from todo_loop.journal.events import HistoryLine
from todo_loop.journal.store import Journal


def log(journal: Journal, line: str) -> None:
    journal.append(HistoryLine(line))
    _write(journal, [line] if journal.project.history_file.exists() else _lines(journal))


def catch_up(journal: Journal) -> None:
    """Add what a crash or a deleted file left out. Lines that the journal does not know stay."""
    path = journal.project.history_file
    present = set(path.read_text("utf-8", "replace").splitlines()) if path.exists() else set()
    if missing := [line for line in _lines(journal) if line not in present]:
        _write(journal, missing)


def _lines(journal: Journal) -> list[str]:
    return [entry.event.line for entry in journal.find(HistoryLine)]


def _write(journal: Journal, lines: list[str]) -> None:
    journal.project.folder(journal.project.runs)
    with journal.project.history_file.open("a", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
