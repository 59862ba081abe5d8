"""The dated sections under which new stories go."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from todo_loop.backlog.story import Language
from todo_loop.books.wording import Phrasebook
from todo_loop.masking import clipped, masked, one_line
from todo_loop.refill.results import Idea

_MOST_IDEAS = 20
_TITLES = {
    "refill": ("Refill: {name} ({at})", "積み足し: {name}（lens-next、{at}）"),
    "plan": ("Plan: {name} ({at})", "計画: {name}（{at}）"),
}
_COLUMNS = {
    Language.EN: ("Idea", "Frequency", "Failures", "Burden", "Cheapness", "Score", "Chosen"),
    Language.JA: ("案", "頻度", "失敗の防止", "負担の軽減", "維持の安さ", "点数", "採用"),
}


def title(language: Language, role: Literal["refill", "plan"], name: str, now: datetime) -> str:
    at = f"{now.astimezone():%Y-%m-%d %H:%M}"
    return Phrasebook(_TITLES)(language, role, name=_legible(one_line(name, 60)), at=at)


def ideas_table(language: Language, ideas: Sequence[Idea]) -> str:
    if not ideas:
        return ""
    header = _COLUMNS[language]
    rows = [header, ["---"] * len(header)]
    for idea in sorted(ideas, key=lambda idea: -idea.score)[:_MOST_IDEAS]:
        scores = (idea.frequency, idea.failures, idea.burden, idea.cost, idea.score)
        title = _legible(one_line(idea.title)).replace("|", r"\|")
        rows.append([title, *(f"{score:g}" for score in scores), "✓" if idea.chosen else ""])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def quoted(*texts: str) -> str:
    """As quotations, so that no line is taken for a rule of the file, such as its "do not add" list."""
    lines = (clipped(_legible(masked(text)), 2000).splitlines() for text in texts if text)
    return "\n\n".join("\n".join(f"> {line}".rstrip() for line in each) for each in lines)


def _legible(text: str) -> str:
    return text.replace("\ufffd", "?")
