"""Whether the agents can be used. They are only asked about themselves, which spends no quota."""

import os
import re
import subprocess
from collections.abc import Iterator

from todo_loop.agents import claude_command, claude_endings, codex_command
from todo_loop.agents.programs import CLAUDE, CODEX, Program
from todo_loop.agents.sign_in import signed_in
from todo_loop.doctor.findings import Finding
from todo_loop.errors import UserError
from todo_loop.masking import one_line
from todo_loop.settings import Settings

_PATIENCE_SEC = 20
# The newest of the flags that a session is started with.
_NEWEST_FLAG = b"--permission-prompts"


def claude(settings: Settings) -> Iterator[Finding]:
    program = claude_command.require(settings)
    yield _version(CLAUDE, program)
    usage = _ask(CLAUDE, program, "--help").stdout
    if b"Usage: claude" in usage and _NEWEST_FLAG not in usage:
        raise UserError("This Claude Code is too old for todo-loop.", fix=claude_endings.UPGRADE)
    try:
        yield _sign_in(signed_in(settings, os.environ), pays=settings.billing == "api")
    except UserError as error:
        yield Finding.of("sign-in", error, "warning")


def _sign_in(method: str | None, *, pays: bool) -> Finding:
    if method is None:
        withheld = not pays and os.environ.get("ANTHROPIC_API_KEY")
        key = " ANTHROPIC_API_KEY is used only with TODO_LOOP_BILLING=api." if withheld else ""
        return Finding(
            "sign-in", "problem", "Claude Code is not signed in.", f"Run `claude auth login`.{key}"
        )
    if method.startswith("api_key") and not pays:
        message = "Claude Code would pay with an API key, and `billing` does not allow that."
        fix = "Take the key out of Claude Code's settings, or set TODO_LOOP_BILLING=api."
        return Finding("sign-in", "problem", message, fix)
    return Finding("sign-in", "ok", f"Claude Code is signed in ({method}).")


def codex(settings: Settings) -> Iterator[Finding]:
    program = codex_command.require(settings)
    yield _version(CODEX, program)
    by_key = settings.billing == "api" and os.environ.get("CODEX_API_KEY")
    if by_key or _ask(CODEX, program, "login", "status").returncode == 0:
        yield Finding("sign-in", "ok", "codex is signed in.")
    else:
        fix = "Run `codex login`, unless codex is set up with a provider that needs no sign-in."
        yield Finding("sign-in", "warning", "codex is not signed in.", fix)


def _version(agent: Program, program: str) -> Finding:
    reply = _ask(agent, program, "--version")
    if reply.returncode:
        said = one_line(reply.stderr.decode(errors="replace")) or f"exit code {reply.returncode}"
        raise UserError(f"{program} does not work: {said}", fix=agent.install)
    number = re.search(rb"\d+\.\d+\.\d+", reply.stdout)
    return Finding(
        "agent", "ok", f"{agent.title} {number[0].decode() if number else '(no version)'}: {program}"
    )


def _ask(agent: Program, *argv: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SEC)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(f"{agent.title} gave no answer: {error}.", fix=agent.install) from None
