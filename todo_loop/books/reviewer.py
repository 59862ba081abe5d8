"""Putting right what was done to TODO.md and the set-up while a session could write."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.repair import repaired
from todo_loop.backlog.story import Field, State
from todo_loop.books import review, setup
from todo_loop.books.baseline import Baseline
from todo_loop.books.phrases import phrase
from todo_loop.clock import stamp
from todo_loop.journal import events

if TYPE_CHECKING:
    from todo_loop.books.books import Books

_LONG_AFTER_A_CRASH_SEC = 30
_MOST_NAMED = 10


class Reviewer:
    def __init__(self, books: "Books", baseline: Baseline) -> None:
        self._books, self._baseline, self._project = books, baseline, books.project
        # The hooks and add-ons as they were, while this process has a session.
        self.hooks: dict[Path, tuple[bytes, int]] | None = None
        self.repairs = 0
        # The stories that were written into the file meanwhile, by the user or by a session.
        self.appeared: list[str] = []

    def begin(self) -> None:
        self.hooks = {
            path: (files.read_bytes(path), path.stat().st_mode) for path in setup.files(self._project)
        }

    def go_over(self, before: Backlog, editor: Editor) -> None:
        self._review_setup()
        if editor.backlog.text == before.text:
            return
        self._repair(before, editor)
        self.appeared += [story.id for story in editor.backlog.stories if not before.get(story.id)]
        for finding in list(review.findings(before, editor.backlog)):
            self._put_right(finding, editor)

    def unreviewed(self) -> dict[str, str | None]:
        """The trusted value of each part of the set-up that has changed since the last review."""
        before: Mapping[str, str] | None = self._baseline.setup()
        if before is None:
            return {}
        now = setup.current(self._project, self._books.top)
        return {key: before.get(key) for key in sorted({*before, *now}) if before.get(key) != now.get(key)}

    def _repair(self, before: Backlog, editor: Editor) -> None:
        undecodable = editor.backlog.text.encode() != editor.original
        if undecodable:
            lines = editor.backlog.text.splitlines(keepends=True)
            editor.replace_text(
                "".join(line for line in lines if "\ufffd" not in line or line in before.text)
            )
        text = repaired(before, editor.backlog)
        if text is None and not undecodable:
            return
        self.repairs += 1
        missing = [story for story in before.stories if not editor.backlog.get(story.id)]
        names = ", ".join(story.id for story in missing[:_MOST_NAMED]) + ", …" * (len(missing) > _MOST_NAMED)
        put_back = f" Put back: {names}. To drop a story, set it to `cancelled`." if missing else ""
        self._books.notice(
            f"TODO.md was damaged while a session could write.{put_back}{self._save(editor.original)}"
        )
        editor.replace_text(text or editor.backlog.text)
        if self._saved_long_after_a_crash():
            notes = {Field.HANDOFF: phrase(before.language, "maybe deleted")}
            for story in (story for story in missing if story.state is State.TODO):
                self._books.amend(editor, story, by="supervisor", state=State.NEEDS_USER, notes=notes)

    def _saved_long_after_a_crash(self) -> bool:
        """Then it may well have been the user who deleted a story."""
        if self.hooks is None and not self._baseline.has_writers():
            with suppress(OSError):
                since = self._project.todo.stat().st_mtime - self._project.live_file.stat().st_mtime
                return since > _LONG_AFTER_A_CRASH_SEC
        return False

    def _save(self, data: bytes) -> str:
        if not data:
            return ""
        backups = self._project.folder(self._project.backups)
        saved = files.unused(backups / f"{stamp(self._books.clock.now())}_TODO.md")
        files.replace(saved, data)
        return f" The damaged version is {self._project.short(saved)}."

    def _put_right(self, finding: review.Finding, editor: Editor) -> None:
        books = self._books
        match finding:
            case review.Unapproved(story=story, back_to=state):
                self._put_back(editor, story, state, "unapproved")
            case review.Unchecked(story=story, back_to=State.AWAITING_APPROVAL | State.APPROVED as state):
                # No check can show that its effect took place.
                self._put_back(editor, story, state, "effect still owed")
            case review.Unchecked(story=story, back_to=state):
                books.journal.append(events.Claimed(), story)
                editor.set_state(story, state)
                books.notice(f"{story} was marked done during a session, so it is checked first.", story)
            case review.Overwritten(before=was):
                editor.set_state(was.id, was.state)
                for field in filter(was.value, review.RESULTS):
                    editor.write(was.id, field, was.value(field), replacing="")
                books.notice(f"An older TODO.md was saved over {was.id}, so its result was put back.", was.id)
            case review.Reverified(story=story, trusted=trusted):
                self._hold(f"verify:{story}", trusted)
            case review.Reworded(story=story, asked=asked):
                books.journal.append(events.Reworded(asked), story)
                books.notice(
                    f"The effects that {story} asks approval for were changed during a session.", story
                )

    def _put_back(self, editor: Editor, story: str, state: State, why: str) -> None:
        note, now = phrase(editor.backlog.language, why, story=story), editor.backlog.require(story)
        reason = f"`{now.state}` was put back"
        self._books.amend(
            editor, now, by="supervisor", state=state, notes={Field.HANDOFF: note}, reason=reason
        )
        self._books.notice(f"{story}: {note}", story)

    def _review_setup(self) -> None:
        self._restore_hooks()
        if changed := self.unreviewed():
            for key, trusted in changed.items():
                self._hold(key, trusted)
            self._baseline.trust_setup(setup.current(self._project, self._books.top))

    def _hold(self, key: str, trusted: str | None) -> None:
        if key not in setup.held(self._books.journal):
            self._books.journal.append(events.Held(key, trusted))
            self._books.notice(
                f"A change to {setup.describe(key)} was made while a session could write. "
                "It is not used until you run `todo-loop approve --settings`."
            )

    def _restore_hooks(self) -> None:
        """Bring the user's hooks back if the state folder was wiped."""
        if self.hooks and not any(path.exists() for path in self.hooks):
            for path, (data, mode) in self.hooks.items():
                self._project.folder(path.parent)
                files.replace(path, data)
                path.chmod(mode)
            self._books.notice(
                "The hooks in the state folder were deleted during a session, and were put back."
            )
