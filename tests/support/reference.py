"""docs/reference.md, made from the commands' help and the settings model. Run it to rewrite the page."""

import json
from pathlib import Path

from typer.main import get_command

from todo_loop.cli.main import app
from todo_loop.cli.table import PANELS
from todo_loop.settings import USER_ONLY, Settings

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
OPENING = """\
# Commands and settings

`todo-loop [-C DIR] COMMAND`. `todo-loop --install-completion` sets up your shell; in zsh, the first Tab only
loads it. The exit codes are in [Running](running.md#how-long-a-run-lasts).
"""
SETTINGS = """
## Settings

The first of these wins: a flag, the variable `TODO_LOOP_<NAME>`, `todo-loop.toml` beside `TODO.md`, and
`~/.config/todo-loop/config.toml`. The project's file gets committed and cloned, so it cannot set those marked †.
In a variable, commas separate a list. `TODO_LOOP_STATE` moves the state folder from `.local/todo-loop`.

In a file or a variable, `0` is off. A time limit that is off is 14 days, which is also the longest. `max_resume` and
`refill_max` cannot be 0, nor can a budget while sessions cost money. In a file, a name may have `-` for `_`, and may
stand under `[todo-loop]`. A settings file is UTF-8 and at most 1 MB; a lens, an add-on or a report at most 20 MB.

| Setting | Default | Meaning |
|---|---|---|
"""


def cell(text):
    return " ".join((text or "").split()).replace("|", "\\|").replace("<model>", "MODEL")


def command_text(name, command):
    shown = [each for each in command.params if not getattr(each, "hidden", False)]
    arguments = [each for each in shown if each.param_type_name == "argument"]
    words = [(each.metavar or each.name.upper()).strip("[]") for each in arguments]
    usage = [word if each.required else f"[{word}]" for word, each in zip(words, arguments, strict=True)]
    text = f"\n### {' '.join([name, *usage])}\n\n{cell(command.help)}\n"
    if options := [each for each in shown if each not in arguments]:
        text += "\n| Flag | Meaning |\n|---|---|\n"
        for option in options:
            value = "" if option.is_flag else f" {option.metavar or 'VALUE'}"
            text += f"| `{', '.join(option.opts)}{value}` | {cell(option.help)} |\n"
    inner = getattr(command, "commands", {}).items()
    return text + "".join(command_text(f"{name} {sub}", each) for sub, each in inner if not each.hidden)


def page():
    commands, text = get_command(app).commands, OPENING
    for panel, names in PANELS.items():
        text += f"\n## {panel}\n" + "".join(command_text(name, commands[name]) for name in names)
    text += SETTINGS
    for name, field in Settings.model_fields.items():
        default = "" if field.default in (None, "", []) else f"`{json.dumps(field.default)}`"
        text += f"| `{name}`{' †' * (name in USER_ONLY)} | {default} | {cell(field.description)} |\n"
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
