"""`refill`, `plan` and `ledger`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from todo_loop import files
from todo_loop.cli.context import JsonFlag, invocation, say, show_json, tell, warn
from todo_loop.errors import UserError, nearest
from todo_loop.masking import one_line

if TYPE_CHECKING:
    from todo_loop.books.books import Books

app = typer.Typer()
ledger = typer.Typer(no_args_is_help=True, help="Keep a list of problems for refills to take up.")
app.add_typer(ledger, name="ledger")

_LONGEST_REQUIREMENT = 200_000


@app.command()
def refill(
    context: typer.Context,
    lens: Annotated[
        str | None,
        typer.Option("--lens", metavar="LENS", help="A bundled name, a path, a URL or a sentence."),
    ] = None,
    dry: Annotated[bool, typer.Option("--dry-run", help="List the passes, and run nothing.")] = False,
    list_lenses: Annotated[bool, typer.Option("--list-lenses", help="List the bundled lenses.")] = False,
    add_pass: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Add a pass to every refill: a bundled lens, or a name for --lens."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the lenses or the dry run as JSON.")] = False,
) -> None:
    """Look at the project through a lens, and add the best next work as stories."""
    from todo_loop.refill import lenses

    if list_lenses:
        _list_lenses(as_json)
        return
    if as_json and not dry:
        raise UserError(
            "--json goes with --list-lenses or --dry-run.",
            fix="See new stories with `todo-loop list --json`.",
        )
    books = _books(context)
    if lens and lenses.look_up(books, lens.strip()).kind == "missing":
        raise UserError(f"There is no file {lens}.", fix=f"Give its path from {books.project.root}.")
    if add_pass is not None:
        _add_pass(books, add_pass.strip(), lens, dry)
        return
    if not lenses.passes(books, books.settings({"lens": lens}).lens):
        raise lenses.no_lens()
    from todo_loop.cli.run import start

    start(context, {"refill_only": True, "lens": lens, "dry": dry or None}, as_json=as_json)


def _list_lenses(as_json: bool) -> None:
    from todo_loop.refill import lenses

    pages = lenses.bundled()
    if as_json:
        show_json(
            [{"name": name, "summary": lenses.summary(page), "text": page} for name, page in pages.items()]
        )
        return
    for name, page in pages.items():
        say(f"{name:<{max(map(len, pages))}}  {lenses.summary(page)}")


def _add_pass(books: "Books", name: str, lens: str | None, dry: bool) -> None:
    from todo_loop.refill import lenses
    from todo_loop.steering.identity import require_user

    require_user(books.project)
    if dry:
        raise UserError(
            "--add-pass has no dry run.", fix="Add the pass, then see `todo-loop refill --dry-run`."
        )
    line = " ".join((lens or name).split())
    found = lenses.look_up(books, line)
    if not line or (not lens and found.kind in ("sentence", "missing")):
        close = nearest(name, lenses.bundled())
        hint = f"Did you mean {close}?" if close else f"Choose from {', '.join(lenses.bundled())}."
        raise UserError(
            f"{name!r} is neither a bundled lens nor a file.",
            fix=f'{hint} For a lens of your own, add --lens "what to look for".',
        )
    for label, text in lenses.add_pass(books, name, line, books.settings().lens).items():
        say(f"Added the pass {label}, which looks through {one_line(text)}")
    folder = books.project.short(books.project.state / "passes")
    say(f"Passes are in {folder}. A prompt-addon.md in one tells its session more.")


@app.command()
def plan(
    context: typer.Context,
    text: Annotated[
        list[str],
        typer.Argument(metavar="TEXT", help="What you want, a file that says it, or - for standard input."),
    ],
    dry: Annotated[bool, typer.Option("--dry-run", help="Show the stories, and add none.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Turn a requirement into ordered stories, each with its check."""
    from todo_loop.refill.plan import plan as make_plan
    from todo_loop.runs.run import open_errand
    from todo_loop.steering.identity import require_user

    books = _books(context)
    require_user(books.project)
    requirement, name = _requirement(" ".join(text).strip(), books.project.root)
    books.sound()
    with open_errand(books, books.settings()) as run:
        warn("Studying the project. This takes a few minutes.")
        planned = make_plan(run, requirement, name, dry=dry)
    stories = [planned.backlog.require(id) for id in planned.added]
    for remark in planned.remarks:
        warn(remark)
    if as_json:
        show_json([planned.backlog.as_json(story) for story in stories])
        return
    for story in stories:
        say(story.text.rstrip() + "\n")
    if planned.notes:
        say(planned.notes + "\n")
    count = "1 story" if len(stories) == 1 else f"{len(stories)} stories"
    say(f"Dry run: {count} not added." if dry else f"Added {count}. Start with `todo-loop run --all`.")


def _requirement(text: str, root: Path) -> tuple[str, str]:
    """The requirement, and a name for it."""
    from todo_loop.refill import lenses

    name = text
    if text == "-":
        name = text = files.decode(sys.stdin.buffer.read(), "standard input").strip()
    elif (path := lenses.existing(text, Path(), root)) and path.is_file():
        name, text = path.name, files.read_text(path).strip()
    elif lenses.names_a_file(text):
        raise UserError(f"There is no file {text}.", fix="Correct the path, or say what you want in words.")
    if not text:
        raise UserError("The requirement is empty.", fix='Say what you want: todo-loop plan "Export to CSV".')
    if len(text) > _LONGEST_REQUIREMENT:
        raise UserError(
            f"The requirement is longer than {_LONGEST_REQUIREMENT:,} characters.",
            fix='Plan a part at a time, as in: todo-loop plan "Build chapter 2 of spec.md".',
        )
    return text.replace("\r\n", "\n"), name


@ledger.command("list")
def list_items(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show the items that no story has taken up."""
    from todo_loop.refill.ledger import Ledger, kind_of, said

    books = _books(context)
    items, language = Ledger(books).pending(), books.read().language
    if as_json:
        show_json(items)
        return
    for item in items:
        say(f"{item['id']} [{kind_of(item, language)}] {said(item, 'at', 40)}: {said(item, 'text', 160)}")
    if not items:
        say('Nothing is pending. Add an item with `todo-loop ledger add "what went wrong"`.')
    elif not Ledger(books).is_on(books.settings().ledger):
        warn("Refills do not see these while the ledger is off. Set `ledger = true` in todo-loop.toml.")


@ledger.command("add")
def add_item(
    context: typer.Context,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="What went wrong, or what is missing.")],
    kind: Annotated[str, typer.Option(help="A word to group it under.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Add an item for the next refill to consider."""
    from todo_loop.refill.ledger import Ledger
    from todo_loop.steering.identity import require_user

    books = _books(context)
    require_user(books.project)
    id = Ledger(books).add(" ".join(text), kind)
    tell(f"Added {id}", {"id": id}, as_json=as_json)


@ledger.command("resolve")
def resolve_item(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="An item, such as M-1a2b3c4d.")],
    why: Annotated[str, typer.Option(help="The reason, for the record.")] = "resolved by the user",
    as_json: JsonFlag = False,
) -> None:
    """Close an item for good."""
    from todo_loop.refill.ledger import Ledger
    from todo_loop.steering.identity import require_user

    books = _books(context)
    require_user(books.project)
    id = Ledger(books).resolve(id, why)
    tell(f"Resolved {id}", {"id": id}, as_json=as_json)


def _books(context: typer.Context) -> "Books":
    from todo_loop.books.books import Books

    called = invocation(context)
    return Books(called.project, called.clock, warn)
