"""`refill`."""

from typing import TYPE_CHECKING, Annotated

import typer

from todo_loop.cli.context import invocation, say, show_json, users_invocation
from todo_loop.errors import UserError, nearest
from todo_loop.masking import one_line

if TYPE_CHECKING:
    from todo_loop.books.books import Books

app = typer.Typer()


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
    books = invocation(context).books
    if lens and lenses.look_up(books, lens.strip()).kind == "missing":
        raise UserError(f"There is no file {lens}.", fix=f"Give its path from {books.project.root}.")
    if add_pass is not None:
        _add_pass(users_invocation(context).books, add_pass.strip(), lens, dry)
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
