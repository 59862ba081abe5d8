"""What codex keeps in its own folder and does not print."""

import os
from pathlib import Path

from todo_loop.agents.events import Fields
from todo_loop.agents.log import read_lines


def signed_in_with_key() -> bool:
    stored = Fields.parse(b"".join(read_lines(_home() / "auth.json")))
    if mode := stored.text("auth_mode"):
        return mode.lower() == "apikey"
    return bool(stored.text("OPENAI_API_KEY")) and not stored.child("tokens")


def usage_so_far(thread: str) -> Fields:
    """A thread's running totals of tokens, which each resumed process goes on from."""
    usage = Fields({})
    for path in _rollouts(thread):
        for line in read_lines(path):
            if b'"total_token_usage"' in line:
                usage = Fields.parse(line).child("payload").child("info").child("total_token_usage") or usage
    return usage


def version_of(thread: str) -> str:
    """The version of codex that began a thread."""
    first = next((line for path in _rollouts(thread) for line in read_lines(path)), b"")
    return Fields.parse(first).child("payload").text("cli_version")


def _rollouts(thread: str) -> list[Path]:
    return list(_home().glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"))


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
