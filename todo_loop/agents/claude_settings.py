"""The user's own Claude Code settings, whose variables win over those that a session is started with."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from todo_loop.agents.events import Fields
from todo_loop.errors import Exit, UserError
from todo_loop.guards.guard import CLAUDE_KEYS, CLAUDE_PROVIDERS

_OFF = ("", "0", "false", "no", "off")
_TRUSTED_HOSTS = (None, "api.anthropic.com", "localhost", "127.0.0.1", "::1")
_OR_PAY = "or set TODO_LOOP_BILLING=api to pay for each token."


def user_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def require_subscription(cwd: Path | None) -> None:
    """Claude Code names a key only as it sends a first request, and a token or a provider not at all."""
    for name, (value, path) in _given(cwd).items():
        if name in (*CLAUDE_KEYS, *CLAUDE_PROVIDERS, "apiKeyHelper") and value.strip().lower() not in _OFF:
            raise UserError(
                f"Claude Code would pay for each token, by {name} in {path}, and `billing` does not allow that.",
                fix=f"Take it out of that file, {_OR_PAY}",
                code=Exit.AGENT_UNUSABLE,
            )
    key = next(filter(os.environ.get, CLAUDE_KEYS), None)
    if key and not _is_trusted(os.environ.get("ANTHROPIC_BASE_URL", "")):
        raise UserError(
            f"{key} is withheld, so your subscription's sign-in would go to the server in ANTHROPIC_BASE_URL.",
            fix=f"Unset both to use your subscription, {_OR_PAY}",
            code=Exit.AGENT_UNUSABLE,
        )


def restated(environment: Mapping[str, str], cwd: Path) -> dict[str, str]:
    """Those of our variables that the settings would replace. A search path keeps the user's folders."""
    values = {}
    for name, (theirs, _) in _given(cwd).items():
        if (ours := environment.get(name)) is None or ours == os.environ.get(name):
            continue
        added = ours.removesuffix(os.environ.get(name, "")).rstrip(os.pathsep)
        values[name] = f"{added}{os.pathsep}{theirs}" if name in ("PATH", "PYTHONPATH") else ours
    return values


def _given(cwd: Path | None) -> dict[str, tuple[str, Path]]:
    """Each variable, and the key helper, with the file that has the last word on it."""
    given: dict[str, tuple[str, Path]] = {}
    for path in filter(os.path.isfile, _files(cwd)):
        settings = Fields.parse(path.read_text("utf-8-sig", "replace").encode())
        given |= {name: (str(value), path) for name, value in settings.child("env").values.items()}
        if helper := settings.text("apiKeyHelper"):
            given["apiKeyHelper"] = helper, path
    return given


def _files(cwd: Path | None) -> Iterator[Path]:
    yield user_folder() / "settings.json"
    if cwd:
        top = next((folder for folder in (cwd, *cwd.parents) if (folder / ".git").exists()), cwd)
        yield cwd / ".claude" / "settings.json"
        yield from (folder / ".claude" / "settings.local.json" for folder in (cwd, top))


def _is_trusted(url: str) -> bool:
    try:
        return urlsplit(url).hostname in _TRUSTED_HOSTS
    except ValueError:
        return False
