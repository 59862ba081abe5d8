"""`ledger`."""

from typing import Annotated

import typer

from todo_loop.cli.context import JsonFlag, invocation, say, show_json, tell, users_invocation, warn

app = typer.Typer()
ledger = typer.Typer(no_args_is_help=True, help="Keep a list of problems for refills to take up.")
app.add_typer(ledger, name="ledger")


@ledger.command("list")
def list_items(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show the items that no story has taken up."""
    from todo_loop.refill.ledger import Ledger, kind_of, said

    books = invocation(context).books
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

    books = users_invocation(context).books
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

    books = users_invocation(context).books
    id = Ledger(books).resolve(id, why)
    tell(f"Resolved {id}", {"id": id}, as_json=as_json)
