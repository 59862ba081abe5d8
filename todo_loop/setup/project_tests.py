"""The command that runs a project's tests, as far as its files show."""

import json
import re
from pathlib import Path

from todo_loop import files

_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "pom.xml": "mvn test",
    "Package.swift": "swift test",
    "mix.exs": "mix test",
    ".rspec": "bundle exec rspec",
}
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "bun.lock": "bun run test"}
_PYTHON_RUNNERS = {
    "uv.lock": "uv run pytest",
    "poetry.lock": "poetry run pytest",
    ".venv/bin/pytest": ".venv/bin/pytest",
}


def likely_command(root: Path) -> str:
    if re.search(r"^test *:(?!=)", _text(root / "Makefile"), re.MULTILINE):
        return "make test"
    if _has_test_script(root / "package.json"):
        return _first_present(root, _NODE_RUNNERS) or "npm test"
    return _first_present(root, _BY_FILE) or _pytest(root)


def _pytest(root: Path) -> str:
    configured = any("pytest" in _text(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    signs = ("pytest.ini", "conftest.py", "test_*.py", "tests/**/test_*.py")
    if configured or any(next(root.glob(sign), None) for sign in signs):
        return _first_present(root, _PYTHON_RUNNERS) or "pytest"
    return ""


def _has_test_script(manifest: Path) -> bool:
    try:
        # `npm init` writes a script that only says so and fails.
        return "no test specified" not in json.loads(_text(manifest))["scripts"]["test"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def _first_present(root: Path, commands: dict[str, str]) -> str:
    return next((command for name, command in commands.items() if (root / name).exists()), "")


def _text(path: Path) -> str:
    return files.read_bytes(path).decode("utf-8-sig", "replace") if path.is_file() else ""
