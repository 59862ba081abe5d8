"""Turning a backlog and a run's entries in the journal into messages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.picking import ready
from todo_loop.backlog.waiting import Waiting, waiting_for_user
from todo_loop.backlog.words import Language, State, nothing, spelled
from todo_loop.books.reasons import stop_reason
from todo_loop.journal import events
from todo_loop.journal.store import Entry
from todo_loop.masking import one_line
from todo_loop.notify.message import Message, Offer, heading, is_shown_whole, quoted
from todo_loop.notify.phrases import phrase
from todo_loop.times import local, when

E = TypeVar("E", bound=events.Event)

_MOST_LISTED = 10
_PRE_RUN = "pre-run.sh"
_LEDGER = "The ledger"
# A session that ended so, before its first tool call, was no work on its story. A refusal is: it blocks.
_TURNED_AWAY = ("UsageLimit", "Outage", "Unusable", "Unrecognised", "ResumeFailed")


@dataclass
class _Work:
    """A run's sessions on one story."""

    before: str
    model: str
    seconds: float = 0
    began: bool = False
    settled: events.Settled | None = None

    @property
    def outcome(self) -> str:
        if not self.settled or self.settled.state in (State.TODO, State.DOING):
            return "unfinished"
        if self.settled.state == State.DONE:
            return "checked" if self.settled.proof else "unverified"
        return self.settled.state


@dataclass
class Wording:
    name: str
    backlog: Backlog
    now: datetime
    entries: Sequence[Entry[events.Event]] = ()

    def say(self, name: str, /, **values: object) -> str:
        return phrase(self.backlog.language, name, **values)

    def run(self) -> Message:
        ended = self._all(events.RunEnded)
        reason = stop_reason(self.backlog.language, ended[-1].reason) if ended else "-"
        lines = [*self._bullets(), self.say("stopped", reason=one_line(reason))]
        alarming = any(each.exit_code for each in ended)
        return Message("run", self._title(self._ran()), [*lines, self._next()], alarming=alarming)

    def create(self) -> Message:
        passes = self._all(events.Refilled)
        added = " ".join(story for each in passes for story in each.added) or nothing(self.backlog.language)
        ledger = [each for each in self._all(events.Noticed) if each.text.startswith(_LEDGER)]
        bullets = filter(None, map(self._bullet, [*passes, *ledger]))
        title = self._title(self.say("refilled", ids=added))
        alarming = any(each.status == "fail" for each in passes)
        return Message("create", title, [f"- {bullet}" for bullet in bullets], alarming=alarming)

    def run_so_far(self, pause: events.Paused) -> Message:
        """The hooks get a whole run message at a limit wait."""
        lines = [*self._bullets(), self.say("paused", reason=self._wait(pause)), self._next()]
        return Message("limit", self._title(self._ran()), lines)

    def limit(self, pause: events.Paused) -> Message:
        lines = [one_line(pause.message), self._ran(), self._next()]
        return Message("limit", self._title(self._wait(pause)), lines)

    def unusable(self, cause: str, fix: str) -> Message:
        return Message("unusable", self._title(self.say("unusable")), [cause, fix], alarming=True)

    def urgent(self, story: str, text: str) -> Message:
        lines = [f"{story} {self._story_title(story)}", one_line(text, 1500)]
        return Message("urgent", self._title(self.say("urgent", id=story)), lines, alarming=True)

    def request(self, waiting: Waiting) -> Message:
        about = quoted(waiting.about).splitlines()
        title = self._title(self.say(waiting.state, id=waiting.story))
        return Message("request", title, [one_line(waiting.title), *about, waiting.command])

    def coded_request(self, waiting: Waiting, offer: Offer) -> tuple[Message, dict[str, str]]:
        """With the text that each of its buttons sends."""
        plain, verbs = self.request(waiting), ["reject"]
        lines = list(plain.lines)
        if waiting.state is State.AWAITING_APPROVAL:
            grants = ", ".join(offer.grants) or nothing(self.backlog.language)
            lines.insert(-1, self.say("grants", grants=grants))
            if is_shown_whole(waiting.title, waiting.about):
                verbs.insert(0, "approve")
            else:
                lines.append(self.say("cut", id=waiting.story))
        buttons = {self.say(verb): offer.command(verb, waiting.story) for verb in verbs}
        lines += [self.say("reply with"), *buttons.values(), f"{offer.command('answer', waiting.story)} TEXT"]
        message = replace(plain, lines=lines, whole="approve" in verbs)
        return message, buttons if waiting.state is State.AWAITING_APPROVAL else {}

    def requests(self, waiting: Sequence[Waiting]) -> Message:
        title = self._title(self.say("several", count=len(waiting)))
        return Message("request", title, [f"- {line}" for line in self._for_you(waiting)])

    @property
    def story_ran(self) -> bool:
        return any(work.began for work in self._work.values())

    @property
    def occasions(self) -> list[str]:
        """Which of the two closing messages are due."""
        if not self._all(events.Refilled):
            return ["run"]
        return ["create", "run"] if self._work else ["create"]

    def _title(self, text: str) -> str:
        return f"{heading(self.name)} {self.now.astimezone():%Y-%m-%d %H:%M} {text}"

    def _ran(self) -> str:
        outcomes = Counter(work.outcome for work in self._work.values() if work.began)
        ran = self.say("ran", count=outcomes.total())
        # Hooks read the Japanese line, which ends at its count.
        if self.backlog.language is Language.JA or not outcomes:
            return ran
        return f"{ran}: {', '.join(f'{count} {outcome}' for outcome, count in outcomes.most_common())}"

    def _wait(self, pause: events.Paused) -> str:
        moment = when(local(pause.resume_at), self.now)
        if self.backlog.language is Language.JA:
            moment = f"{local(pause.resume_at):%m/%d %H:%M}"
        return self.say("resumes" if pause.known else "probes", time=moment)

    def _next(self) -> str:
        language = self.backlog.language
        if not (story := next(ready(self.backlog), None)):
            return self.say("next", story=nothing(language))
        columns = {"kind": spelled(story.kind, language), "model": story.model, "state": story.state}
        return self.say(
            "next", story=self.say("candidate", id=story.id, title=one_line(story.title), **columns)
        )

    def _bullets(self) -> list[str]:
        """What needs the user comes first, because a phone shows only the start."""
        others = dict.fromkeys(filter(None, (self._bullet(each.event, each.story) for each in self.entries)))
        bullets = [*self._for_you(waiting_for_user(self.backlog)), *self._stories(), *others]
        return [f"- {bullet}" for bullet in bullets]

    def _for_you(self, waiting: Sequence[Waiting]) -> Iterator[str]:
        for each in sorted(waiting, key=lambda each: each.state is State.BLOCKED)[:_MOST_LISTED]:
            yield self.say("for you", id=each.story, title=one_line(each.title, 80), command=each.command)
        if len(waiting) > _MOST_LISTED:
            yield self.say("more", count=len(waiting) - _MOST_LISTED)

    def _stories(self) -> Iterator[str]:
        worked = {name: work for name, work in self._work.items() if work.began}
        for name, work in worked.items():
            story = self.backlog.get(name)
            facts = {"before": work.before, "minutes": int(work.seconds // 60), "model": work.model}
            after = story.state if story else "missing"
            yield self.say("story", id=name, title=self._story_title(name), after=after, **facts)
        if ids := [name for name, work in worked.items() if work.outcome == "unverified"]:
            yield self.say("unverified", ids=", ".join(ids))
        if ids := [name for name, work in worked.items() if work.settled and work.settled.changed_nothing]:
            yield self.say("unchanged", ids=", ".join(ids))

    def _bullet(self, event: events.Event, story: str | None = None) -> str | None:
        match event:
            case events.Graded(verdict=verdict, grader=grader):
                return self.say("graded", id=story, verdict=self.say(verdict), grader=one_line(grader))
            case events.Refilled(label=label, status=status, added=added, reason=reason):
                outcome = self.say(f"refill {status}", ids=" ".join(added), reason=one_line(reason))
                return self.say("refill", label="" if label == "refill" else f" {label}", outcome=outcome)
            case events.Paused(cause=cause, message=message) if cause != "outage":
                return self.say("limit", message=one_line(message))
            case events.Flagged(text=text):
                return self.say("flagged", id=story, text=one_line(text, 400))
            case events.Noticed(text=text) if _PRE_RUN in text.partition(" ")[0]:
                return self.say("pre-run", text=one_line(text.removeprefix(f"{_PRE_RUN}: "), 400))
            case events.Noticed(text=text):
                return self.say("ledger" if text.startswith(_LEDGER) else "notice", text=one_line(text, 400))
        return None

    def _story_title(self, name: str) -> str:
        story = self.backlog.get(name)
        return one_line(story.title) if story else ""

    def _all(self, kind: type[E]) -> list[E]:
        return [entry.event for entry in self.entries if isinstance(entry.event, kind)]

    @cached_property
    def _work(self) -> dict[str, _Work]:
        stories: dict[str, _Work] = {}
        sessions: dict[str | None, _Work] = {}
        for entry in self.entries:
            match entry.event:
                case events.SessionStarted(role="story", before=before, model=model) if entry.story:
                    sessions[entry.session] = stories.setdefault(entry.story, _Work(before, model))
                case events.SessionEnded() as ended if work := sessions.get(entry.session):
                    work.seconds += ended.seconds
                    work.began |= bool(ended.tool_calls) or ended.ending not in _TURNED_AWAY
                case events.Settled() as settled if entry.story in stories:
                    stories[entry.story].settled = settled
        return stories
