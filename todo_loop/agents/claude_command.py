"""The command line, environment and input of a Claude Code session."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from todo_loop.agents.claude_settings import require_subscription, restated, user_folder
from todo_loop.agents.claude_stream import EDIT_TOOLS
from todo_loop.agents.programs import CLAUDE
from todo_loop.agents.session import Ability, Request
from todo_loop.errors import UserError
from todo_loop.files import read_text
from todo_loop.guards.guard import Guard
from todo_loop.processes.children import Command
from todo_loop.settings import Settings, private_places

_TOOLS = {
    Ability.RUN: ["Bash"],
    Ability.READ: ["Read"],
    Ability.EDIT: ["Edit", "Write"],
    Ability.WEB: ["WebFetch", "WebSearch"],
}
# Claude Code cuts a hook's output to a short preview once it passes 10,000 characters.
_MOST_RECALLED = 9000
_BASH_MS = str(15 * 60 * 1000)
_ENVIRONMENT = {
    "BASH_DEFAULT_TIMEOUT_MS": _BASH_MS,
    "BASH_MAX_TIMEOUT_MS": _BASH_MS,
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # Otherwise `@path` in a story, a handoff or a check's output sends that file to the API.
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
}


def require(settings: Settings, cwd: Path | None = None) -> str:
    """Return the program, or raise a UserError if it cannot or may not be used."""
    mcp_servers(settings)
    if settings.billing != "api":
        require_subscription(cwd)
    return CLAUDE.find(settings.claude)


def mcp_servers(settings: Settings) -> list[str]:
    if not settings.mcp_config:
        return []
    path = _mcp_file(settings)
    try:
        return list(json.loads(read_text(path))["mcpServers"].keys())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise UserError(
            f"`mcp_config` names {path}, which is not a file of MCP servers.",
            fix='Point it at a JSON file like {"mcpServers": {"name": {"command": "…"}}}, or remove it.',
        ) from None


@contextmanager
def command(request: Request, guard: Guard, settings: Settings) -> Iterator[Command]:
    argv = [require(settings, request.cwd), "-p", "--output-format", "stream-json", "--verbose"]
    argv += ["--resume", request.resume] if request.resume else ["--session-id", request.id]
    if request.model.lower() != "default":
        argv += ["--model", request.model]
    if request.budget is not None:
        # It takes no zero.
        argv += ["--max-budget-usd", f"{max(request.budget, 0.0001):.4f}".rstrip("0").rstrip(".")]
    argv += ["--permission-mode", "acceptEdits", "--permission-prompts", "none"]
    argv += _tool_flags(request, settings)
    # One bad value silently voids all of --settings, so the rules that can do without it are flags.
    if guard.denied_commands:
        argv += ["--disallowedTools", ",".join(f"Bash({prefix}:*)" for prefix in guard.denied_commands)]
    environment = guard.environment(request.role, request.id, request.story) | _ENVIRONMENT
    overrides = _session_settings(request, guard, settings) | {"env": restated(environment, request.cwd)}
    argv += ["--settings", _json(overrides), "--json-schema", _json(request.schema)]
    argv += ["--append-system-prompt", request.instructions.replace("\0", "")]
    yield Command(argv, request.cwd, environment, stdin=_prompt(request.prompt), mark=request.id)


def _prompt(text: str) -> bytes:
    # A prompt that starts with a command's name is run as that command.
    return (f"Task:\n{text}" if text.lstrip("\ufeff").lstrip().startswith("/") else text).encode(
        errors="replace"
    )


def _tool_flags(request: Request, settings: Settings) -> list[str]:
    rules = [tool for ability, tools in _TOOLS.items() if ability in request.abilities for tool in tools]
    if Ability.RUN in request.abilities:
        rules += ["Skill"] if _has_skills(request.cwd) else []
    elif Ability.READ in request.abilities:
        rules += ["Glob", "Grep"]
    rules += settings.tools
    rules += ["mcp__" + re.sub(r"[^A-Za-z0-9_-]", "_", server) for server in mcp_servers(settings)]
    built_in = dict.fromkeys(rule.partition("(")[0] for rule in rules if not rule.startswith("mcp__"))
    flags = ["--tools", ",".join(built_in), "--strict-mcp-config"]
    # acceptEdits lets the edit tools work inside the project. Allowing them would let them out of it.
    if allowed := [rule for rule in dict.fromkeys(rules) if rule not in EDIT_TOOLS]:
        flags += ["--allowedTools", ",".join(allowed)]
    return [*flags, "--mcp-config", str(_mcp_file(settings))] if settings.mcp_config else flags


def _has_skills(cwd: Path) -> bool:
    user = user_folder()
    folders = [
        user,
        *(folder / ".claude" for folder in (cwd, *cwd.parents)),
        *user.glob("plugins/cache/*/*/*"),
    ]
    # Our own skill is for the user's sessions, and no reason to pay for the tool in a run.
    skills = (skill for folder in folders for skill in folder.glob("skills/*/SKILL.md"))
    return any(skill.parent.name != "todo-loop" for skill in skills)


def _session_settings(request: Request, guard: Guard, settings: Settings) -> dict[str, Any]:
    hidden = [path for path in private_places() if path.exists()]
    values: dict[str, Any] = {
        "permissions": {"deny": _rules("Edit", guard.protected) + _rules("Read", hidden)}
    }
    if settings.sandbox:
        values["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": {
                "denyWrite": [*map(str, guard.sandbox_read_only)],
                "denyRead": [*map(str, hidden)],
            },
        }
    if request.recall:
        # Output that began with a brace would be read as orders to Claude Code.
        heading = f"The conversation was compacted. This is from {request.recall}:"
        script = f"echo {shlex.quote(heading)}; head -c {_MOST_RECALLED} {shlex.quote(str(request.recall))}"
        hook = {"type": "command", "command": script}
        values["hooks"] = {"SessionStart": [{"matcher": "compact", "hooks": [hook]}]}
    return values


def _rules(tool: str, paths: list[Path]) -> list[str]:
    # Only a rule with two slashes protects an absolute path. It binds Write and simple commands too.
    patterns = (re.sub(r"[\\*?\[\]]", r"\\\g<0>", str(path)) for path in paths)
    return [f"{tool}(/{pattern}{below})" for pattern in patterns for below in ("", "/**")]


def _mcp_file(settings: Settings) -> Path:
    return Path(settings.mcp_config).expanduser().absolute()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
