"""The one way to change TODO.md: review what a session may have done, journal the change, then make it."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.repair import repaired
from todo_loop.backlog.story import Draft, Field, State, Story
from todo_loop.books import setup
from todo_loop.books.baseline import Baseline
from todo_loop.books.reviewer import Reviewer
from todo_loop.clock import Clock
from todo_loop.errors import UserError
from todo_loop.journal import events
from todo_loop.journal.record import Record
from todo_loop.journal.store import DamagedJournal, Journal
from todo_loop.project import Project
from todo_loop.workspace.git import Repository

if TYPE_CHECKING:
    from todo_loop.settings import Settings

T = TypeVar("T")
Author = Literal["supervisor", "user"]


class Books:
    """Any thread, and any number of processes, may use it. Making one writes nothing."""

    def __init__(self, project: Project, clock: Clock, say: Callable[[str], None]) -> None:
        self.project, self.clock, self.say = project, clock, say
        self.journal = Journal(project, clock)
        self.repository = repository = Repository.find(project.root)
        self.top = repository.top if repository else project.root
        self._todo = TodoFile(project)
        self._lock = threading.RLock()
        self._thread = threading.local()
        self._glanced: Backlog | None = None
        # The backlog after our latest change to it, until the views have caught up.
        self.unviewed: Backlog | None = None
        if repository:
            self._baseline = Baseline(repository.vault, repository.make_vault)
        else:
            self._baseline = Baseline(project.state, lambda: project.folder(project.state))
        self.reviewer = Reviewer(self, self._baseline)

    def read(self) -> Backlog:
        """The backlog, with nothing in it that a session could have forged. It may hold problems."""
        with self._lock:
            return self.edit(lambda editor: editor.backlog) if self._baseline.backlog() else self._todo.read()

    def preview(self) -> Backlog:
        """The file as it is, for a command that must write nothing."""
        return self._todo.read()

    def sound(self) -> Backlog:
        backlog = self.read()
        backlog.check()
        return backlog

    def edit(self, change: Callable[[Editor], T]) -> T:
        before = unsaved = None

        def reviewed(editor: Editor) -> T:
            nonlocal before, unsaved
            # On a second try, the baseline holds a change of ours that never reached the file.
            if (trusted := self._baseline.backlog()) is not unsaved:
                before = trusted
            if before:
                self.reviewer.go_over(before, editor)
            unchanged = editor.backlog
            result = change(editor)
            if editor.backlog is not unchanged:
                self.unviewed = editor.backlog
            if self._baseline.has_writers():
                self._baseline.trust(editor.backlog)
                unsaved = self._baseline.backlog()
            return result

        with self._lock:
            watched = self._baseline.backlog() is not None
            result = self._todo.edit(reviewed, salvage=watched)
            if watched and not self._baseline.has_writers():
                # Only now that the mended file is on disk.
                self._todo.edit(lambda _: self._baseline.drop_if_unwatched(), salvage=True)
            return result

    def amend(
        self,
        editor: Editor,
        story: Story,
        *,
        by: Author,
        state: State | None = None,
        writes: Mapping[Field, str] | None = None,
        notes: Mapping[Field, str] | None = None,
        reason: str = "",
    ) -> None:
        """Within `edit`: `writes` replace what we wrote there before, and `notes` go after what is there."""
        ours = Record.of(self.journal, story.id).written if writes or notes else {}
        written = {
            field.value: editor.write(story.id, field, text, replacing=ours.get(field.value, ""))
            for field, text in (writes or {}).items()
        }
        for field, text in (notes or {}).items():
            if text not in story.value(field):
                editor.write(story.id, field, text, replacing="")
        after = state or story.state
        self.journal.append(events.Changed(story.state.value, after.value, by, reason, written), story.id)
        if after is not story.state:
            editor.set_state(story.id, after)

    def add(
        self,
        editor: Editor,
        drafts: Sequence[Draft],
        *,
        origin: str,
        parent: str | None = None,
        section: str | None = None,
        above: str = "",
    ) -> list[str]:
        """Within `edit`: add stories under IDs that no story has had, right after their parent or at the end."""
        highest = self.journal.select("SELECT max(CAST(substr(story, 3) AS INTEGER)) FROM events")
        taken = next((row[0] or 0 for row in highest), 0)
        added = editor.add(drafts, after=parent, section=section, above=above, taken=taken)
        self.journal.append_to_each(events.Added(origin, parent), added)
        return added

    def notice(self, text: str, story: str | None = None) -> None:
        """Say it now, and keep it for the morning."""
        self.journal.append(events.Noticed(text), story)
        self.say(text)

    @contextmanager
    def exposed(self) -> Iterator[None]:
        """For as long as a session or a check can write. What it did is reviewed on the way out."""
        if getattr(self._thread, "exposed", False):
            yield
            return
        with ExitStack() as writing:

            def expose(_: Editor) -> None:
                first = not self._baseline.has_writers()
                writing.enter_context(self._baseline.writer())
                if first:
                    self.reviewer.begin()
                    self._baseline.trust_setup(setup.current(self.project, self.top))

            try:
                self._thread.exposed = True
                self.edit(expose)
                yield
            finally:
                self._thread.exposed = False
                with self._lock:
                    self._baseline.put_back()
                    writing.close()
                    self.read()
                    self.reviewer.hooks = self.reviewer.hooks if self._baseline.has_writers() else None

    def glance(self) -> None:
        """Take in edits as they are saved, so that later damage cannot cost them. One that is half typed can wait."""
        with self._lock, suppress(UserError):
            before, now = self._baseline.backlog(), self._todo.read()
            if before and now is not self._glanced and now.text != before.text:
                self._glanced = now
                if repaired(before, now) is None:
                    self.read()

    def settings(self, flags: Mapping[str, object] | None = None) -> "Settings":
        from todo_loop.settings import SettingsFiles, combine

        holds, found = {}, SettingsFiles.read(self.project)
        # A run needs its settings in order to start, and then it replaces a damaged journal.
        with suppress(DamagedJournal):
            holds = self.holds()
        user = setup.trusted_settings("user", found.user, holds)
        project = setup.trusted_settings("project", found.project, holds)
        return combine(replace(found, user=user, project=project), flags or {})

    def holds(self) -> dict[str, str | None]:
        """The trusted value of each key that is held, or that the next review will hold. Nothing is written."""
        with self._lock:
            return self.reviewer.unreviewed() | setup.held(self.journal)

    def is_held(self, hook: Path) -> bool:
        return setup.file_key(self.project, hook) in self.holds()

    def addon(self, path: Path) -> str:
        """The trusted text of a prompt add-on."""
        holds, key = self.holds(), setup.file_key(self.project, path)
        return (holds[key] or "" if key in holds else files.read_text(path)).strip()

    def verify(self, story: Story) -> str:
        """The story's trusted `verify`."""
        return setup.held(self.journal).get(f"verify:{story.id}", story.value(Field.VERIFY)) or ""

    def pending(self, backlog: Backlog) -> dict[str, tuple[str | None, str | None]]:
        """Each held key, with its trusted value and the one on disk."""
        if not (holds := self.holds()):
            return {}
        values = setup.current(self.project, self.top)
        for key in holds:
            if key.startswith("verify:") and (story := backlog.get(key.removeprefix("verify:"))):
                values[key] = story.value(Field.VERIFY)
        return {key: (trusted, values.get(key)) for key, trusted in holds.items()}
