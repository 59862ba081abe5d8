"""Asking Claude Code whether it is signed in, which costs no quota."""

import json
import subprocess
from collections.abc import Mapping

from todo_loop.agents.programs import CLAUDE
from todo_loop.errors import Exit, UserError
from todo_loop.guards.guard import PAID_ACCESS
from todo_loop.masking import one_line
from todo_loop.settings import Settings

_LIMIT_SEC = 30


def signed_in(settings: Settings, environment: Mapping[str, str]) -> str | None:
    """Return how a session would be signed in, or None if it would not be.

    A credential is only found, not tried, so one that has been revoked passes.
    """
    withheld = frozenset() if settings.billing == "api" else PAID_ACCESS
    # A version without this command refuses the flag, where it would take the two words for a prompt.
    argv = [CLAUDE.find(settings.claude), "auth", "status", "--json"]
    try:
        answer = subprocess.run(
            argv,
            env={name: value for name, value in environment.items() if name not in withheld},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_LIMIT_SEC,
        )
        status = json.loads(answer.stdout)
        return one_line(str(status.get("authMethod", "unknown"))) if status["loggedIn"] else None
    except (OSError, subprocess.TimeoutExpired, ValueError, KeyError, TypeError):
        raise UserError(
            f"`{argv[0]} auth status` did not say whether it is signed in.",
            fix=f"Run that command to see why. If it is unknown, upgrade: `npm install -g {CLAUDE.package}`.",
            code=Exit.AGENT_UNUSABLE,
        ) from None
