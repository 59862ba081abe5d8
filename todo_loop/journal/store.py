"""The journal: an append-only table of events in SQLite, which many processes may share."""

import errno
import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from todo_loop.clock import Clock, stamp
from todo_loop.errors import UserError
from todo_loop.files import unused
from todo_loop.journal.events import Event
from todo_loop.project import Project

E = TypeVar("E", bound=Event, covariant=True)

# Entry n takes a journal from version n to n + 1. Never edit one that has been released.
MIGRATIONS = [
    (
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY, at REAL NOT NULL, run TEXT, story TEXT, session TEXT,
            kind TEXT NOT NULL, data TEXT NOT NULL)""",
        "CREATE INDEX by_kind ON events (kind)",
        "CREATE INDEX by_story ON events (story) WHERE story IS NOT NULL",
        "CREATE INDEX by_session ON events (session) WHERE session IS NOT NULL",
    )
]
KINDS = {kind.__name__: kind for kind in Event.__subclasses__()}


class DamagedJournal(UserError):
    pass


@dataclass(frozen=True)
class Entry(Generic[E]):
    id: int
    at: float
    run: str | None
    story: str | None
    session: str | None
    event: E


class Journal:
    """Reading a journal that does not exist yields nothing and creates nothing."""

    def __init__(self, project: Project, clock: Clock) -> None:
        self.project = project
        self.clock = clock
        # The run that new events belong to. A command of the user's belongs to none.
        self.run: str | None = None
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._lock = threading.RLock()

    def append(self, event: Event, story: str | None = None, session: str | None = None) -> None:
        self._insert(self.clock.now().timestamp(), self.run, story, session, event)

    def append_late(self, event: Event, at: float, like: Entry[Event]) -> None:
        """Record what a killed run did not get to, under that run, story and session."""
        self._insert(at, like.run, like.story, like.session, event)

    def _insert(
        self, at: float, run: str | None, story: str | None, session: str | None, event: Event
    ) -> None:
        with self._open() as database:
            database.execute(
                "INSERT INTO events (at, run, story, session, kind, data) VALUES (?, ?, ?, ?, ?, ?)",
                (at, run, story, session, type(event).__name__, json.dumps(vars(event))),
            )

    def append_to_each(self, event: Event, stories: Sequence[str]) -> None:
        with self._open() as database, database:
            database.execute("BEGIN IMMEDIATE")
            for story in stories:
                self.append(event, story)

    def find(
        self,
        *kinds: type[E],
        story: str | None = None,
        session: str | None = None,
        run: str | None = None,
        after: int = 0,
        since: float = 0,
        last: int = -1,
    ) -> list[Entry[E]]:
        """Return the matching entries, or only the `last` few of them, oldest first."""
        where, values = ["id > ?", "at >= ?"], list[object]((after, since))
        for column, value in (("story", story), ("session", session), ("run", run)):
            if value is not None:
                where.append(f"{column} = ?")
                values.append(value)
        if kinds:
            # The plus keeps SQLite off the kind's index where a far narrower one applies.
            where.append(f"{'+' if story or session else ''}kind IN ({','.join('?' * len(kinds))})")
            values += [kind.__name__ for kind in kinds]
        sql = f"SELECT * FROM events WHERE {' AND '.join(where)} ORDER BY id DESC LIMIT ?"
        return [_entry(row) for row in reversed(self.select(sql, [*values, last]))]

    def latest(self, kind: type[E], *, story: str | None = None) -> Entry[E] | None:
        return next(iter(self.find(kind, story=story, last=1)), None)

    def position(self) -> int:
        return next((row[0] or 0 for row in self.select("SELECT max(id) FROM events")), 0)

    def select(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        if self._connection is None and not self.project.journal_file.exists():
            return []
        with self._open() as database:
            return database.execute(sql, values).fetchall()

    def set_aside_if_damaged(self) -> str | None:
        """Make way for a new journal, and return where the unreadable one went."""
        try:
            self.position()
        except DamagedJournal:
            return self.set_aside()
        return None

    def set_aside(self) -> str:
        self.close()
        backups = self.project.folder(self.project.backups)
        saved = unused(backups / f"{stamp(self.clock.now())}_journal.db")
        self.project.journal_file.replace(saved)
        self._remove_sidecars()
        return self.project.short(saved)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        path = self.project.journal_file
        try:
            with self._lock:
                if self._connection is None:
                    self._connection = self._connect()
                elif not path.exists() or path.stat().st_ino != self._inode:
                    self._connection = self._put_back(self._connection)
                yield self._connection
        except sqlite3.OperationalError as error:
            full = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
            raise OSError(errno.ENOSPC if full else errno.EIO, str(error), str(path)) from error
        except sqlite3.DatabaseError as error:
            raise DamagedJournal(
                f"{path} is damaged ({error}).",
                fix="`todo-loop run` moves it to backups/ and starts a new one. No story is lost.",
            ) from error

    def _connect(self) -> sqlite3.Connection:
        path = self.project.folder(self.project.state) / self.project.journal_file.name
        database = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            # In kilobytes. The system caches the file anyway, and the default lets a long run grow by 2 MB.
            database.execute("PRAGMA cache_size = -256")
            if database.execute("PRAGMA user_version").fetchone()[0] != len(MIGRATIONS):
                self._migrate(database)
        except BaseException:
            database.close()
            raise
        self._inode = path.stat().st_ino
        return database

    def _migrate(self, database: sqlite3.Connection) -> None:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("BEGIN IMMEDIATE")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise UserError(
                f"{self.project.journal_file} was written by a newer todo-loop.", fix="Upgrade todo-loop."
            )
        for migration in MIGRATIONS[version:]:
            for statement in migration:
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        database.execute("COMMIT")

    def _put_back(self, deleted: sqlite3.Connection) -> sqlite3.Connection:
        """The file was removed under us, as by `git clean -fdx`. Our descriptor still reads it."""
        with closing(sqlite3.connect(":memory:")) as rescued:
            deleted.backup(rescued)
            self.close()
            if not self.project.journal_file.exists():
                self._remove_sidecars()
            database = self._connect()
            # Another command may have started a new journal meanwhile. Its events follow ours.
            newer = database.execute("SELECT at, run, story, session, kind, data FROM events").fetchall()
            rescued.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", newer)
            rescued.commit()
            rescued.backup(database)
        return database

    def _remove_sidecars(self) -> None:
        for suffix in ("-wal", "-shm"):
            self.project.journal_file.with_name(self.project.journal_file.name + suffix).unlink(True)


def _entry(row: Sequence[Any]) -> Entry[Any]:
    number, at, run, story, session, kind, data = row
    try:
        return Entry(number, at, run, story, session, KINDS[kind](**json.loads(data)))
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedJournal(
            f"Entry {number} of the journal is damaged, or is from a newer todo-loop.",
            fix="Upgrade todo-loop, or move journal.db out of the state folder. No story is lost.",
        ) from error
