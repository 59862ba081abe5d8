"""Making text from agents and commands safe to show."""

import os
import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECRET_NAME = re.compile(r"(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_ID)?$", re.IGNORECASE)
_SECRET_SHAPE = re.compile(
    r"\b(?:sk-[A-Za-z0-9_-]{20,}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}"
    r"|xox[abprs]-[\w-]{10,}|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|npm_[A-Za-z0-9]{30,}|pypi-[\w-]{40,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
    r"|(?<=://)[^\s/:@]{1,200}:[^\s/@]{1,200}(?=@)"
    r"|(?<=Bearer )[\w.~+/-]{20,}=*"
)
# A shorter value, such as "true", would blot out ordinary words.
_SHORTEST_SECRET = 8


def printable(text: str) -> str:
    """Drop what would move the cursor, recolour or reorder a terminal's text."""
    return _UNPRINTABLE.sub("", _ESCAPES.sub("", text))


def masked(text: str) -> str:
    """Blot out the credentials in our environment, and anything shaped like a well-known kind."""
    for name in os.environ:
        if _SECRET_NAME.search(name) and len(value := os.environ[name]) >= _SHORTEST_SECRET:
            text = text.replace(value, "[masked]")
    return _SECRET_SHAPE.sub("[masked]", text)


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(printable(masked(text[: width * 20])).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def clipped(text: str, size: int) -> str:
    """Keep the start and the end of a long text."""
    if len(text) <= size:
        return text
    return f"{text[: size // 2]}\n[… {len(text) - size} characters left out …]\n{text[-(size // 2) :]}"
