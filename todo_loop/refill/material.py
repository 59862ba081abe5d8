"""What goes into the ledger: the lines of collect.sh, and the supervisor's own troubles."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from todo_loop.clock import stamp
from todo_loop.journal.events import Graded
from todo_loop.journal.store import Journal
from todo_loop.masking import masked, one_line
from todo_loop.times import local

Item = dict[str, Any]

ID = re.compile(r"(?<![A-Za-z0-9])[A-Z]{1,3}-[0-9a-f]{8}(?![A-Za-z0-9])")
# The kinds are stored in Japanese, and the first goes into IDs.
MATERIAL, INTERRUPTED, BLOCKED = "材料", "中断の繰り返し", "blocked 化"
FAILED_REFILL, MISMATCH = "積み足しの失敗", "採点の不一致"
IN_ENGLISH = {
    MATERIAL: "material",
    INTERRUPTED: "repeated interruptions",
    BLOCKED: "blocked",
    FAILED_REFILL: "failed refill",
    MISMATCH: "grading mismatch",
}
# The key that marks an item as no longer true.
WITHDRAWN = "withdrawn"

_LOG = r"(?: log=(?P<log>.*))?"
_STORY_LINE = re.compile(rf"(?P<at>\S+) (?P<story>S-\d+) .*? -> (?P<after>doing|blocked)\b.*?{_LOG}")
_FAILURE_LINE = re.compile(rf"(?P<at>\S+) refill (?P<label>[^/]+?) fail\b(?: rc=\S+)?(?P<reason>.*?){_LOG}")


def derived_id(prefix: str, *parts: str) -> str:
    digest = hashlib.sha1("\0".join(parts).encode(errors="replace"), usedforsecurity=False)
    return f"{prefix}-{digest.hexdigest()[:8]}"


def json_object(line: str) -> Item | None:
    try:
        value = json.loads(line.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def from_hook(output: str) -> tuple[list[Item], int]:
    """Return the items, and the number of lines that are not items."""
    lines = [line for line in output.split("\n") if line.strip()]
    items = [_hook_item(said) for line in lines if (said := json_object(line)) and _text_of(said)]
    return items, len(lines) - len(items)


def _text_of(said: Item) -> str:
    return str(said.get("text") or "").strip()


def _hook_item(said: Item) -> Item:
    kind, given = str(said.get("kind") or MATERIAL), str(said.get("id") or "")
    parts = [given] if given else [kind, str(said["text"])]
    id = given if ID.fullmatch(given) else derived_id("M", *parts)
    values = {name: value for name, value in said.items() if name != "at" or value}
    return values | {
        "id": id,
        "kind": kind,
        "text": masked(_text_of(said)),
        "src": said.get("src") or "collect.sh",
    }


def from_supervisor(journal: Journal) -> list[Item]:
    return [*_from_history(journal), *_mismatches(journal)]


def _from_history(journal: Journal) -> Iterator[Item]:
    path = journal.project.history_file
    sessions = _sessions(journal)
    interruptions: Counter[str] = Counter()
    for line in path.read_text("utf-8", "replace").splitlines() if path.exists() else ():
        if failed := _FAILURE_LINE.fullmatch(line):
            text = f"The refill pass {failed['label']} failed:{failed['reason']}"
            yield _history_item(failed, FAILED_REFILL, text, "refill-fail", failed["at"], failed["label"])
        elif ended := _STORY_LINE.fullmatch(line):
            story = ended["story"]
            # A session that the journal does not know of is taken at its line's word.
            interrupted, reason = sessions.get(PurePath(ended["log"] or "").name, (True, ""))
            because = f": {one_line(reason)}" if reason else ""
            if ended["after"] == "blocked":
                text = f"{story} was blocked{because}"
                yield _history_item(ended, BLOCKED, text, "blocked", story, ended["at"])
            elif interrupted:
                interruptions[story] += 1
                if interruptions[story] == 2:
                    text = f"{story} was interrupted twice{because}"
                    yield _history_item(ended, INTERRUPTED, text, "interrupt", story, ended["at"])


def _sessions(journal: Journal) -> dict[str, tuple[bool, str]]:
    """By the name of its log: whether a session was an interruption, which a limit is not, and why."""
    rows = journal.select(
        """SELECT json_extract(started.data, '$.log'),
            json_extract(settled.data, '$.interrupted'), json_extract(settled.data, '$.reason')
        FROM events started LEFT JOIN events settled
            ON settled.session = started.session AND +settled.kind = 'Settled'
        WHERE started.kind = 'SessionStarted'"""
    )
    return {PurePath(log).name: (bool(interrupted), reason or "") for log, interrupted, reason in rows}


def _history_item(line: re.Match[str], kind: str, text: str, *parts: str) -> Item:
    log = f" (log: {line['log']})" if line["log"] else ""
    return {
        "id": derived_id("H", *parts),
        "kind": kind,
        "at": line["at"],
        "text": text + log,
        "src": "history.log",
    }


def _mismatches(journal: Journal) -> list[Item]:
    """One item for each mismatch, however often it is graded. A later pass withdraws it."""
    items: list[Item] = []
    standing: dict[str, Item] = {}
    for entry in journal.find(Graded):
        story, graded = entry.story or "", entry.event
        if graded.verdict == "pass" and story in standing:
            standing.pop(story)[WITHDRAWN] = True
        elif graded.verdict == "mismatch":
            if story not in standing:
                standing[story] = {"id": derived_id("H", "mismatch", story, str(entry.at)), "kind": MISMATCH}
                items.append(standing[story])
            standing[story] |= {
                "at": stamp(local(entry.at)),
                "text": f"The grader found a mismatch in {story}: {one_line(graded.findings, 300)}",
                "src": graded.audit,
            }
    return items
