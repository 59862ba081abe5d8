"""Adding goals, and changing their state."""

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.goals import Goal
from todo_loop.backlog.words import GoalState, Priority
from todo_loop.books.books import Books
from todo_loop.steering.identity import require_user


def add_goal(books: Books, title: str, priority: Priority, context: str) -> tuple[Backlog, Goal]:
    def change(editor: Editor) -> tuple[Backlog, Goal]:
        editor.backlog.require_sound()
        id = editor.add_goal(title, priority=priority, context=context)
        return editor.backlog, editor.backlog.goals.require(id)

    require_user(books.project)
    return books.edit(change)


def set_goal_state(books: Books, name: str, state: GoalState) -> tuple[Backlog, Goal]:
    def change(editor: Editor) -> tuple[Backlog, Goal]:
        editor.backlog.require_sound()
        id = editor.backlog.goals.require(name).id
        editor.set_goal_state(id, state)
        return editor.backlog, editor.backlog.goals.require(id)

    require_user(books.project)
    return books.edit(change)
