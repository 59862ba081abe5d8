"""What a crash can leave behind."""

from collections.abc import Iterator
from contextlib import suppress

from todo_loop.books.books import Books
from todo_loop.doctor.findings import Finding
from todo_loop.journal.store import DamagedJournal, Journal
from todo_loop.processes.lock import hold, is_held
from todo_loop.runs.run import changes_of
from todo_loop.workspace.pool import Pool
from todo_loop.workspace.worktrees import stand_ins

# No git command that a person waits for takes this long.
_STALE_LOCK_SEC = 600


def damage(journal: Journal) -> Finding | None:
    def start_afresh() -> None:
        with hold(journal.project.root):
            journal.set_aside()

    try:
        faults = [row[0] for row in journal.select("PRAGMA integrity_check(1)") if row[0] != "ok"]
        unreadable = journal.select("SELECT id FROM events WHERE NOT json_valid(data) LIMIT 1")
        faults += [f"event {row[0]} cannot be read" for row in unreadable]
    except DamagedJournal as error:
        faults = [str(error.__cause__)]
    if not faults:
        return None
    message = (
        f"{journal.project.short(journal.project.journal_file)} is damaged: {' '.join(faults[0].split())}."
    )
    return Finding(
        "journal", "problem", message, "It has to move to backups/. No story is lost.", start_afresh
    )


def of_a_run(books: Books) -> Iterator[Finding]:
    project = books.project
    pid_file = project.state / "running.pid"

    def remove_pid_file() -> None:
        with hold(project.root):
            pid_file.unlink(missing_ok=True)

    def clear_worktrees() -> None:
        with hold(project.root):
            if changes := changes_of(books):
                Pool(changes).clear()

    if is_held(project.root):
        return
    if pid_file.exists():
        yield Finding(
            "lock", "warning", f"{project.short(pid_file)} names a run that is gone.", "", remove_pid_file
        )
    if books.repository and any(stand_ins(books.repository).glob("*")):
        message = "A run that is gone left worktrees behind."
        yield Finding(
            "worktrees", "warning", message, "The work in them is kept for the next run.", clear_worktrees
        )


def of_git(books: Books) -> Iterator[Finding]:
    if not books.repository:
        return
    lock = books.repository.git_dir / "index.lock"
    with suppress(FileNotFoundError):
        if books.clock.now().timestamp() - lock.stat().st_mtime > _STALE_LOCK_SEC:
            message = f"{books.project.short(lock)} is old, and git cannot commit while it is there."
            yield Finding("lock", "problem", message, "If no git command is running, delete it.")
