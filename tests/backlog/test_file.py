from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.backlog.samples import ENGLISH, story
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.story import Draft, State
from todo_loop.errors import UserError


def finish(editor):
    editor.set_state("S-02", State.DONE)


def test_an_edit_keeps_the_symlink_mode_mark_and_line_ends(project):
    data = b"\xef\xbb\xbf" + ENGLISH.replace("\n", "\r\n").encode()
    real = project.root / "real.md"
    real.write_bytes(data)
    real.chmod(0o640)
    project.todo.symlink_to(real)

    TodoFile(project).edit(finish)

    assert real.read_bytes() == data.replace(b"doing", b"done")
    assert project.todo.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in project.root.iterdir()) == ["TODO.md", "real.md"]


def test_an_edit_that_changes_nothing_does_not_write(project):
    project.todo.write_text(ENGLISH)
    inode = project.todo.stat().st_ino
    TodoFile(project).edit(lambda editor: editor.set_state("S-01", State.DONE))
    assert project.todo.stat().st_ino == inode


def test_a_save_in_the_middle_of_an_edit_is_kept(project):
    project.todo.write_text(ENGLISH)

    def change(editor):
        if not editor.backlog.get("S-04"):
            project.todo.write_text(ENGLISH + story(4))
        finish(editor)

    TodoFile(project).edit(change)
    assert project.todo.read_text() == ENGLISH.replace("doing", "done") + story(4)


def test_writers_at_the_same_time_lose_nothing(project):
    project.todo.write_text("")
    with ThreadPoolExecutor(8) as pool:
        ids = list(
            pool.map(lambda n: TodoFile(project).edit(lambda e: e.add([Draft(f"T{n}")]))[0], range(24))
        )
    assert {each.id: each.title for each in TodoFile(project).read().stories} == {
        id: f"T{n}" for n, id in enumerate(ids)
    }


def test_only_the_story_that_changed_is_read_again(project):
    project.todo.write_text(ENGLISH)
    todo = TodoFile(project)
    before = todo.read()
    assert todo.read() is before
    project.todo.write_text(ENGLISH.replace("Retry three", "Retry seven"))
    assert [new is old for new, old in zip(todo.read().stories, before.stories, strict=True)] == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize("data", [None, b"\xff\xfe"])
def test_only_salvage_edits_a_missing_or_undecodable_file(project, data):
    if data:
        project.todo.write_bytes(data)
    todo = TodoFile(project)
    with pytest.raises(UserError):
        todo.edit(lambda editor: editor.replace_text(ENGLISH))
    todo.edit(lambda editor: editor.replace_text(ENGLISH), salvage=True)
    assert project.todo.read_text() == ENGLISH
