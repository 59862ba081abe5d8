"""Whether the agents can be used. They are only asked about themselves, which spends no quota."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator

from todo_loop.agents import claude_command, claude_endings, codex_command
from todo_loop.agents.events import Fields
from todo_loop.agents.programs import CLAUDE, CODEX, Program
from todo_loop.doctor.findings import Finding
from todo_loop.errors import UserError
from todo_loop.guards.guard import PAID_ACCESS
from todo_loop.masking import one_line
from todo_loop.settings import Settings

_PATIENCE_SEC = 20
_NEWEST_FLAG = "--permission-prompts"


def claude(settings: Settings) -> Iterator[Finding]:
    program = claude_command.require(settings)
    yield _version(CLAUDE, program, settings)
    usage = _ask(CLAUDE, settings, program, "--help").stdout.decode(errors="replace")
    if "Usage: claude" in usage and _NEWEST_FLAG not in usage:
        # It would take `auth status` for a prompt.
        raise UserError("This Claude Code is too old for todo-loop.", fix=claude_endings.UPGRADE)
    status = Fields.parse(_ask(CLAUDE, settings, program, "auth", "status").stdout)
    if "loggedIn" not in status.values:
        yield Finding(
            "sign-in", "warning", "Claude Code did not say if it is signed in.", "Try `claude auth status`."
        )
    elif not status.values["loggedIn"]:
        withheld = settings.billing != "api" and os.environ.get("ANTHROPIC_API_KEY")
        pay = " ANTHROPIC_API_KEY is used only with TODO_LOOP_BILLING=api." if withheld else ""
        yield Finding("sign-in", "problem", "Claude Code is not signed in.", f"Run `claude auth login`.{pay}")
    elif status.text("authMethod").startswith("api_key") and settings.billing != "api":
        message = "Claude Code would pay with an API key, and `billing` does not allow that."
        yield Finding(
            "sign-in", "problem", message, "Sign in to your subscription, or set TODO_LOOP_BILLING=api."
        )
    else:
        yield Finding("sign-in", "ok", "Claude Code is signed in.")


def codex(settings: Settings) -> Iterator[Finding]:
    program = codex_command.require(settings)
    yield _version(CODEX, program, settings)
    by_key = settings.billing == "api" and os.environ.get("CODEX_API_KEY")
    if by_key or _ask(CODEX, settings, program, "login", "status").returncode == 0:
        yield Finding("sign-in", "ok", "codex is signed in.")
    else:
        yield Finding("sign-in", "problem", "codex is not signed in.", "Run `codex login`.")


def _version(agent: Program, program: str, settings: Settings) -> Finding:
    reply = _ask(agent, settings, program, "--version")
    if reply.returncode:
        said = one_line(reply.stderr.decode(errors="replace")) or f"exit code {reply.returncode}"
        raise UserError(f"{program} does not work: {said}", fix=agent.install)
    number = re.search(rb"\d+\.\d+\.\d+", reply.stdout)
    return Finding(
        "agent", "ok", f"{agent.title} {number[0].decode() if number else '(no version)'}: {program}"
    )


def _ask(agent: Program, settings: Settings, *argv: str) -> subprocess.CompletedProcess[bytes]:
    """With the credentials that a session would get, and away from a cloned project's own settings."""
    withheld = frozenset() if settings.billing == "api" else PAID_ACCESS
    try:
        with tempfile.TemporaryDirectory() as folder:
            return subprocess.run(
                argv,
                cwd=folder,
                env={name: value for name, value in os.environ.items() if name not in withheld},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE_SEC,
                check=False,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(f"{agent.title} gave no answer: {error}.", fix=agent.install) from None
