"""Handing each request for approval to approve.sh, once."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from typing import Any

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, State, Story
from todo_loop.journal.events import Changed, Delivered
from todo_loop.journal.store import Journal
from todo_loop.masking import one_line
from todo_loop.notify.message import inert
from todo_loop.notify.phrases import phrase
from todo_loop.workspace.hooks import Hooks

HOOK = "approve.sh"
_LIMIT_SEC = 90


def fingerprint(text: str) -> str:
    return hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()[:12]


def asked_at(journal: Journal, story: str, state: State) -> int:
    """Where in the journal the story last entered this state, which tells one request from the next."""
    changes = journal.find(Changed, story=story)
    return max((each.id for each in changes if each.event.before != each.event.after == state), default=0)


class Approvals:
    """One run's calls of the hook. A request that fails is tried again by the next run."""

    def __init__(self, journal: Journal, hooks: Hooks) -> None:
        self._journal, self._hooks, self._project = journal, hooks, journal.project
        self._file = self._project.state / "approvals_sent.json"
        # By story and request: sent, skipped or failed, and what the run's message says of it.
        self._outcomes: dict[tuple[str, str, int], tuple[str, str]] = {}

    def send(self, backlog: Backlog) -> None:
        if not (self._project.state / HOOK).exists():
            return
        waiting = [story for story in backlog.stories if story.state is State.AWAITING_APPROVAL]
        sent = self._read()
        if settled := [name for name in sent if (story := backlog.get(name)) and story not in waiting]:
            sent = {name: record for name, record in sent.items() if name not in settled}
            self._write(sent)
        for story in waiting:
            effects = story.value(Field.EFFECTS) or phrase(backlog.language, "no effects")
            request = story.id, fingerprint(effects), asked_at(self._journal, story.id, story.state)
            if request in self._outcomes:
                continue
            if self._was_sent(sent, *request):
                self._outcomes[request] = "skipped", ""
            elif outcome := self._call(backlog, story, effects, sent):
                self._outcomes[request] = outcome

    def summary(self) -> str:
        if not self._outcomes:
            return ""
        counts = Counter(result for result, _ in self._outcomes.values())
        totals = [f"{result}={counts[result]}" for result in ("sent", "skipped", "failed")]
        return " ".join(["[approvals]", *totals, *(said for _, said in self._outcomes.values() if said)])

    def _was_sent(self, sent: dict[str, Any], story: str, text: str, asked: int) -> bool:
        if not isinstance(record := sent.get(story), dict) or record.get("ext_sha") != text:
            return False
        since = (entry.event for entry in self._journal.find(Delivered, story=story, after=asked))
        return not asked or any(each.channel == HOOK and not each.problem for each in since)

    def _call(
        self, backlog: Backlog, story: Story, effects: str, sent: dict[str, Any]
    ) -> tuple[str, str] | None:
        project, language = self._project, backlog.language
        where = {"root": project.root, "todo": project.todo, "heading": story.heading.strip()}
        text = inert(phrase(language, "request", id=story.id, effects=effects, **where))
        if not (ran := self._hooks.run(project.state / HOOK, story.id, stdin=text, limit_sec=_LIMIT_SEC)):
            return None
        number, delivery, *_ = (one_line(line, 60) for line in [*ran.output.split("\n", 2), ""])
        problem = ran.problem or (
            "" if number.startswith("A-") else f"{HOOK} printed no line that starts with A-"
        )
        self._journal.append(Delivered(HOOK, "request", problem), story.id)
        if problem:
            return "failed", f"{story.id}→{phrase(language, 'failed')}({problem})"
        delivery = delivery or "unconfirmed"
        now = f"{self._journal.clock.now().astimezone():%Y-%m-%dT%H:%M:%S}"
        sent[story.id] = {
            "approval": number,
            "sent_at": now,
            "ext_sha": fingerprint(effects),
            "delivery": delivery,
        }
        self._write(sent)
        return "sent", f"{story.id}→{number}({delivery})"

    def _read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            if isinstance(sent := json.loads(self._file.read_bytes()), dict):
                return sent
        return {}

    def _write(self, sent: dict[str, Any]) -> None:
        files.replace(self._file, json.dumps(sent, indent=1, ensure_ascii=False).encode(errors="replace"))
