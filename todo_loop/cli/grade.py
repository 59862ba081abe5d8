"""`grade`, which has exit codes of its own."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from todo_loop.cli.context import JsonFlag, say, show_json, users_invocation, warn
from todo_loop.errors import UserError

if TYPE_CHECKING:
    from todo_loop.books.books import Books
    from todo_loop.grading.case import Case
    from todo_loop.grading.grade import Grading
    from todo_loop.settings import Settings

app = typer.Typer()

_EXITS = {"pass": 0, "mismatch": 1, "undecidable": 2}
_BAD_INPUT = 3


class _Command(TyperCommand):
    """To a script, the usual 2 for bad input would read as a verdict."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.TyperException as error:
            error.exit_code = _BAD_INPUT
            raise

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            error.code = _BAD_INPUT
            raise
        except OSError as error:
            fix = "Mend that, then run the command again."
            raise UserError(f"Grading failed: {error}.", fix=fix, code=_EXITS["undecidable"]) from None


@app.command(cls=_Command)
def grade(
    context: typer.Context,
    id: Annotated[str | None, typer.Argument(metavar="ID", help="A story, such as S-07.")] = None,
    batch: Annotated[bool, typer.Option("--batch", help="Grade every done story that has no grade.")] = False,
    note: Annotated[bool, typer.Option("--note", help="Note a mismatch in the story's handoff.")] = False,
    dry: Annotated[
        bool, typer.Option("--dry-run", help="Show the grader and its prompt; run nothing.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Have another model re-run a story's evidence. Exits 0 pass, 1 mismatch, 2 undecidable, 3 bad input."""

    books = users_invocation(context).books
    if batch == (id is not None):
        raise UserError("Name one story, or give --batch.", fix="For example: todo-loop grade S-07")
    settings = books.settings({"grade_dry": dry or None})
    raise typer.Exit(
        _batch(books, settings, as_json) if id is None else _one(books, settings, id, note, as_json)
    )


def _one(books: "Books", settings: "Settings", id: str, note: bool, as_json: bool) -> int:
    from todo_loop.grading.case import Case
    from todo_loop.grading.grade import grade as grade_story
    from todo_loop.runs.run import open_errand

    copy = settings.grade_todo and Path(settings.grade_todo).expanduser()
    case = Case.from_copy(books.project.root / copy, id) if copy else Case.of(books, id)
    if settings.grade_dry:
        return _preview_one(books, settings, case, as_json)
    with open_errand(books, settings) as run:
        grading = grade_story(run, case, note=note, tag=settings.grade_tag)
    if as_json:
        show_json(grading.as_json())
    else:
        say("\n".join(grading.lines()))
    return _EXITS[grading.opinion.verdict]


def _preview_one(books: "Books", settings: "Settings", case: "Case", as_json: bool) -> int:
    from todo_loop.grading import prompt

    plan = _plan(books, settings, case, settings.grade_tag)
    text = f"{prompt.instructions()}\n{prompt.prompt(books, settings, case, settings.grade_limit_sec)}"
    if as_json:
        show_json(plan | {"prompt": text})
    else:
        say(f"{_plan_line(plan)}\n{text}")
    return 0


def _plan(books: "Books", settings: "Settings", case: "Case", tag: str) -> dict[str, str]:
    from todo_loop.grading import audit
    from todo_loop.grading.choice import choose

    grader = choose(settings, case.worker)
    model = {} if grader.model == grader.agent else {"model": grader.model}
    out = audit.next_path(books.project, case.story.id, tag, books.clock.now())
    return {"id": case.story.id, "worker": case.worker, "grader": grader.agent, **model, "out": str(out)}


def _plan_line(plan: dict[str, str]) -> str:
    return "[grade] " + " ".join(f"{name}={value}" for name, value in plan.items())


def _batch(books: "Books", settings: "Settings", as_json: bool) -> int:
    from todo_loop.grading import batch
    from todo_loop.grading.case import Case

    if settings.grade_todo:
        raise UserError(
            "A batch cannot grade a copy of TODO.md.", fix="Name one story, or remove `grade_todo`."
        )
    tag = settings.grade_tag or "batch"
    due = batch.due(books, settings).stories[: settings.grade_max or None]
    if settings.grade_dry:
        backlog = books.read()
        plans = [_plan(books, settings, Case.of(books, story, backlog), tag) for story in due]
        if as_json:
            show_json(plans)
        else:
            say("\n".join(map(_plan_line, plans)) or "[grade] Nothing is waiting to be graded.")
        return 0
    gradings: list[Grading] = []
    ending = "The run is still going, so nothing was graded. Try again later."
    if batch.wait_for_run(books, settings):
        gradings, left = batch.grade_all(books, settings, tag, (lambda _: None) if as_json else say)
        ending = batch.summary(gradings, left)
    if as_json:
        show_json([grading.as_json() for grading in gradings])
    (warn if as_json else say)(f"[grade] {ending}")
    return int(any(grading.opinion.verdict != "pass" for grading in gradings))
