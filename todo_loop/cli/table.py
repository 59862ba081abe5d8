"""Which module holds each command. Only the module of the command that was typed is loaded."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

from typer.core import TyperGroup
from typer.main import get_group

PANELS = {
    "Start": {"demo": "demo", "init": "start", "doctor": "doctor", "lint": "lint"},
    "Backlog": {
        "add": "backlog",
        "list": "backlog",
        "next": "backlog",
        "show": "story",
        "set": "story",
        "note": "notes",
        "goal": "goals",
        "plan": "plan",
        "import": "exchange",
        "export": "exchange",
        "refill": "refill",
        "ledger": "ledger",
    },
    "Run": {
        "run": "run",
        "status": "status",
        "watch": "status",
        "logs": "logs",
        "stop": "status",
        "schedule": "schedule",
    },
    "Morning": {
        "report": "report",
        "diff": "changes",
        "undo": "changes",
        "redo": "changes",
        "approve": "decisions",
        "reject": "decisions",
        "answer": "decisions",
        "grade": "grade",
        "stats": "goals",
        "brief": "notes",
        "chat": "chat",
    },
}
_PLACES = {name: (panel, module) for panel, modules in PANELS.items() for name, module in modules.items()}


@cache
def _commands_in(module: str) -> Mapping[str, Any]:
    return get_group(import_module(f"todo_loop.cli.{module}").app).commands


class _Table(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        panel, module = _PLACES[name]
        command = _commands_in(module)[name]
        command.rich_help_panel = panel
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(_PLACES)

    def __len__(self) -> int:
        return len(_PLACES)


class Commands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        options["commands"] = _Table()
        super().__init__(**options)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        command = super().get_command(ctx, cmd_name)
        if command:
            _name_values(command, ctx)
        return command

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _name_own_values(self, ctx)
        super().format_help(ctx, formatter)


def _name_values(command: Any, parent: Any) -> None:
    # A command keeps the help option of the first context that asks for it, so that must be its own.
    context = command.context_class(command, parent=parent, **command.context_settings)
    _name_own_values(command, context)
    for inner in getattr(command, "commands", {}).values():
        _name_values(inner, context)


def _name_own_values(command: Any, context: Any) -> None:
    """Left alone, the help shows Python's types: `--json <bool>`, `--verify <list[str]>` and `ID <str>`."""
    for parameter in command.get_params(context):
        if parameter.param_type_name == "option":
            parameter.metavar = parameter.metavar or ("" if parameter.is_flag else "VALUE")
        else:
            # An argument's metavar is only its name, and Typer has no setting for the column beside it.
            parameter.display_type_rich = lambda ctx: None
