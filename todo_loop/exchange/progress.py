"""The harness's progress.txt, which is only ever appended to."""

import re
from datetime import datetime
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, State, Story
from todo_loop.masking import one_line

FEATURES, LOG = "feature_list.json", "progress.txt"
_RULE = "-" * 40
_SESSION = re.compile(r"(?m)^(?:Session|会话|セッション) #(\d{1,9})")
_MOST_EVIDENCE_LINES = 10


def entry(number: int, subject: str, now: datetime, lines: list[str]) -> str:
    date = now.astimezone().date()
    return "\n".join([_RULE, f"Session #{number} - {subject}", _RULE, f"Date: {date}", *lines, ""])


def tally(backlog: Backlog) -> str:
    counts = backlog.counts()
    return f"Progress: {counts[State.DONE]}/{len(backlog.stories) - counts[State.CANCELLED]} done"


def record(path: Path, story: Story, backlog: Backlog, now: datetime, *, done: bool) -> bool:
    """Append an entry, unless the story's latest one says the same. Return whether one was added."""
    text = files.read_bytes(path).decode(errors="replace")
    results = re.findall(rf"(?m)^Result: {story.id} is (done|reopened)", text)
    if (results[-1:] == ["done"]) == done:
        return False
    evidence = story.value(Field.EVIDENCE).splitlines()[:_MOST_EVIDENCE_LINES] if done else []
    lines = [
        f"Result: {story.id} is {'done' if done else 'reopened'} (todo-loop)",
        *(f"  {one_line(line)}" for line in evidence if line.strip()),
        tally(backlog),
    ]
    number = max(map(int, _SESSION.findall(text)), default=0) + 1
    gap = "\n" if text.endswith("\n") else "\n\n" if text else ""
    addition = gap + entry(number, f"{story.id}: {one_line(story.title)}", now, lines)
    with path.open("ab") as log:
        log.write(addition.replace("\n", "\r\n" if "\r\n" in text else "\n").encode())
    return True
