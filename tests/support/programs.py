"""The pinned real programs, which `make test` installs from npm."""

import platform
import sys
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[1] / "tools" / "node_modules"
PLATFORM = f"{sys.platform}-{'arm64' if platform.machine() in ('arm64', 'aarch64') else 'x64'}"
CLAUDE = TOOLS / "@anthropic-ai" / f"claude-code-{PLATFORM}" / "claude"
_CPU = "aarch64" if PLATFORM.endswith("arm64") else "x86_64"
_TARGET = f"{_CPU}-{'apple-darwin' if sys.platform == 'darwin' else 'unknown-linux-musl'}"
CODEX = TOOLS / "@openai" / f"codex-{PLATFORM}" / "vendor" / _TARGET / "bin" / "codex"
SRT = TOOLS / ".bin" / "srt"


def installed(program):
    if not program.exists():
        pytest.skip(f"{program.name} is not installed: it needs npm, then `make test`")
    return program
