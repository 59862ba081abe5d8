"""The command line, environment and input of a codex session."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from todo_loop.agents.codex_home import signed_in_with_key
from todo_loop.agents.codex_schema import strict
from todo_loop.agents.programs import CODEX
from todo_loop.agents.session import Ability, Request
from todo_loop.errors import Exit, UserError
from todo_loop.guards.guard import Guard
from todo_loop.guards.repository import Repository
from todo_loop.processes.children import Command
from todo_loop.settings import Settings, private_places

_PROFILE = "todo-loop"


def require(settings: Settings) -> str:
    """Return the program, or raise a UserError if it cannot or may not be used."""
    program = CODEX.find(settings.codex)
    if settings.billing != "api" and signed_in_with_key():
        raise UserError(
            "codex is signed in with an API key, and `billing` does not allow that.",
            fix="Run `codex login` and sign in with ChatGPT, or set TODO_LOOP_BILLING=api to pay for use.",
            code=Exit.AGENT_UNUSABLE,
        )
    return program


@contextmanager
def command(request: Request, guard: Guard, settings: Settings) -> Iterator[Command]:
    argv = [require(settings), "exec", *(["resume", request.resume] if request.resume else [])]
    argv += ["--json", "--skip-git-repo-check"]
    if (model := request.model.partition(":")[2].strip()) and model.lower() != "default":
        argv += ["--model", model]
    for name, value in _configuration(request, guard, settings).items():
        argv += ["-c", f"{name}={_toml(value)}"]
    environment = guard.environment(request.role, request.id, request.story)
    # A filter in the user's configuration could drop the guard's variables. codex adds to PATH by itself.
    for name, text in environment.items():
        if name != "PATH" and os.environ.get(name) != text:
            argv += ["-c", f"shell_environment_policy.set.{name}={_toml(text)}"]
    with tempfile.NamedTemporaryFile("w", prefix="todo-loop-", suffix=".json") as schema:
        json.dump(strict(request.schema), schema)
        schema.flush()
        argv += ["--output-schema", schema.name, "-"]
        yield Command(argv, request.cwd, environment, stdin=_prompt(request), mark=request.id)


def _prompt(request: Request) -> bytes:
    # codex runs only hooks that the user has trusted, but it keeps the prompt through a compaction.
    recall = f"\n\nIf this conversation is compacted, read {request.recall} again." if request.recall else ""
    return (request.prompt + recall).encode(errors="replace")


def _configuration(request: Request, guard: Guard, settings: Settings) -> dict[str, object]:
    return {
        "developer_instructions": request.instructions,
        "approval_policy": "never",
        "web_search": "live" if Ability.WEB in request.abilities else "disabled",
        # A login shell resets PATH, and a snapshot of one may put other folders before the guard's shims.
        "allow_login_shell": False,
        "features.shell_snapshot": False,
        "default_permissions": _PROFILE,
        f"permissions.{_PROFILE}": _permissions(request, guard, settings),
    }


def _permissions(request: Request, guard: Guard, settings: Settings) -> dict[str, object]:
    # codex would put a placeholder in the place of a missing file.
    hidden = {str(path): "none" for path in private_places() if path.exists()}
    if not request.abilities & {Ability.RUN, Ability.EDIT}:
        return {"extends": ":read-only", "filesystem": hidden}
    access = {str(path): "read" for path in guard.sandbox_read_only if path.exists()} | hidden
    if request.grants and (git_dir := Repository.around(request.cwd).git_dir).exists():
        access.setdefault(str(git_dir), "write")
    return {"extends": ":workspace", "filesystem": access, "network": {"enabled": not settings.sandbox}}


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_toml(name)}={_toml(item)}" for name, item in value.items()) + "}"
    # DEL is the one character that TOML wants escaped and JSON does not.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
