"""The commands in a `verify` field."""

import re
from collections.abc import Iterable

from todo_loop.backlog.markdown import blocks, code_span, dedented, fence_for, without_comments
from todo_loop.backlog.words import is_nothing

# As in Markdown, a span may be wrapped, though not into another paragraph or item.
_SPAN = re.compile(code_span(r"[^\n]|\n(?![ \t]*(?:\n|[-*+] ))"))


def verify_commands(value: str) -> list[str]:
    """Return a script for each fence; without one, the code spans; without those, the first line."""
    text = without_comments(value).strip()
    fences = [text[block.start : block.end].split("\n")[1:-1] for block in blocks(text) if block.closed]
    if fences:
        commands = ["\n".join(dedented(lines)) for lines in fences]
    else:
        spans = [" ".join(map(str.strip, match["code"].split("\n"))) for match in _SPAN.finditer(text)]
        commands = spans or [re.sub(r"^[-*+] +", "", text.partition("\n")[0]).strip()]
    return [command for command in commands if not is_nothing(command)]


def verify_value(commands: Iterable[str]) -> str:
    """Return the value from which `verify_commands` reads these commands."""
    scripts = [command.strip() for command in commands if command.strip()]
    if not any("\n" in script or "`" in script for script in scripts):
        return ", ".join(f"`{script}`" for script in scripts)
    fence = fence_for("\n".join(scripts))
    return "\n".join(f"{fence}sh\n{script}\n{fence}" for script in scripts)
