"""`import`: add a story for each task of another tool's file that has none yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.drafts import section_text, title_text
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.heading import level
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Draft, Field, Priority, State, Story
from todo_loop.backlog.words import FINISHED, GoalState, goal_state_named
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.exchange import reading, sources
from todo_loop.exchange.drafting import Drafted, draft
from todo_loop.exchange.tasks import Document, Goal, Task
from todo_loop.journal.events import Exchanged


@dataclass
class Imported:
    shape: str
    backlog: Backlog
    added: list[Story] = field(default_factory=list)
    already: int = 0
    warnings: list[str] = field(default_factory=list)


def import_backlog(books: Books, path: Path, *, dry_run: bool) -> Imported:
    project, path = books.project, path.resolve()
    if path.is_relative_to(project.state):
        raise UserError(f"{path} holds todo-loop's own records.", fix="Name a list of tasks of your own.")
    is_todo = path.is_file() and project.todo.exists() and path.samefile(project.todo)
    documents = [] if is_todo else _read(path)

    def change(editor: Editor) -> Imported:
        if problem := next(iter(editor.backlog.unreadable), None):
            raise UserError(str(problem), fix=problem.fix)
        if is_todo:
            reading.set_loose_boxes_apart(editor)
        read = [_with_tasks(reading.read_todo(project.todo, editor.backlog))] if is_todo else documents
        result, drafted = _plan(books, read, editor.backlog)
        drafts = _with_goals(editor, read, drafted)
        ids = editor.add(drafts) if dry_run else books.add(editor, drafts, origin="import")
        _head_sections(editor, [task.section or path.name for task in drafted.tasks])
        result.backlog = editor.backlog
        result.added = [editor.backlog.require(id) for id in ids]
        return result

    if dry_run:
        return change(Editor(books.read() if project.todo.exists() else parse(""), b""))
    if not project.todo.exists():
        with project.todo.open("a", encoding="utf-8") as todo:
            todo.write("# TODO\n")
    for document in documents:
        if not document.path.is_relative_to(project.root):
            books.journal.append(Exchanged("import", str(document.path)))
    return books.edit(change)


def _read(path: Path) -> list[Document]:
    if not path.is_dir():
        return [_with_tasks(reading.read_file(path))]
    if notes := reading.read_folder(path):
        return notes
    raise UserError(
        f"{path} holds no task notes.",
        fix="Name a folder of Markdown files that have `type: task` in their front matter, or name one file.",
    )


def _with_tasks(document: Document) -> Document:
    if document.tasks:
        return document
    if document.shape != "Markdown checklist":
        raise UserError(f"{document.path} has no tasks: its list is empty.", fix="Add some, then import it.")
    raise UserError(
        " ".join([f"{document.path} has no tasks: it has no checkboxes to import.", *document.warnings]),
        fix="Write each task as `- [ ] Title`. `todo-loop import --help` lists the other formats.",
    )


def _plan(books: Books, documents: Sequence[Document], backlog: Backlog) -> tuple[Imported, Drafted]:
    imported = sources.by_file(backlog.stories)
    known: dict[Task, Story] = {}
    labels: dict[Task, str] = {}
    for document in documents:
        label, anchors = sources.label(books.project, document.path), sources.anchors(document)
        labels |= {task: f"{label}#{anchor}" for task, anchor in anchors.items()}
        known |= sources.pair(
            anchors,
            imported.get(label, []),
            backlog.stories,
            exported_here=len(documents) == 1 and sources.exchanged(books.journal, "export", document.path),
            in_step=True,
        )
    drafted = draft([task for document in documents for task in document.tasks], known, labels)
    warnings = [*(each for document in documents for each in document.warnings), *drafted.warnings]
    warnings += [text for task, story in known.items() if (text := _disagreement(task, story))]
    result = Imported(documents[0].shape, backlog, already=len(known), warnings=list(dict.fromkeys(warnings)))
    return result, drafted


def _disagreement(task: Task, story: Story) -> str | None:
    command = f"`todo-loop set {story.id} --state"
    if task.state is State.DONE and story.state not in FINISHED:
        return f"{story.id} is finished there but `{story.state}` here. To agree, run {command} done`."
    if task.is_open and task.marks and story.state is State.DONE:
        return f"{story.id} is `done` here but open there. Tick it, or run {command} todo`."
    return None


def _with_goals(editor: Editor, documents: Sequence[Document], drafted: Drafted) -> list[Draft]:
    """Add the missing goals, except one whose tasks all came earlier: the user has renamed or removed it."""
    needed = {task.goal for task in drafted.tasks}
    served = {task.goal for document in documents for task in document.tasks}
    ids = {
        goal: _goal_id(editor, goal)
        for document in documents
        for goal in document.goals
        if goal in needed or goal not in served
    }
    return [
        replace(draft, fields={**draft.fields, Field.GOAL: ids[task.goal]}) if task.goal else draft
        for draft, task in zip(drafted.drafts, drafted.tasks, strict=True)
    ]


def _goal_id(editor: Editor, goal: Goal) -> str:
    if present := editor.backlog.goals.get(title_text(goal.title, "goal")):
        return present.id
    state = goal_state_named(goal.status) or GoalState.ACTIVE
    return editor.add_goal(
        goal.title, priority=goal.priority or Priority.MEDIUM, context=goal.context, state=state
    )


def _head_sections(editor: Editor, sections: Sequence[str]) -> None:
    """Put headings among the last stories in one pass, as adding section by section would take quadratic time."""
    backlog = editor.backlog
    first = len(backlog.stories) - len(sections)
    gaps, current = list(backlog.gaps), backlog.stories[first - 1].section if first else None
    for position, section in enumerate(sections, start=first):
        if section != current:
            marks = min(level(backlog.stories[position].heading), 2)
            gaps[position] += section_text(section, "", marks).replace("\n", backlog.newline)
        current = section
    if sections:
        editor.replace_text(Backlog(gaps, backlog.stories, []).text)
