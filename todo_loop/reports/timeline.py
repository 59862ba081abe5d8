"""How a run's time was spent, laid out in lanes. Places are percentages of the whole run."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from todo_loop.journal import events
from todo_loop.journal.store import Entry
from todo_loop.times import local

Activity = Literal["work", "other", "check", "wait", "idle"]

_MOST_TICKS = 7
_STEPS_SEC = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)
# A check of a few seconds would vanish from a whole night.
_THINNEST = 0.25
# Nearer to an end than this, a tick's label would stick out of the chart.
_MARGIN = 4
# The clock's error between the end of a session and the start of its check.
_SLACK_SEC = 0.05


class Span(NamedTuple):
    start: float
    end: float
    activity: Activity
    label: str = ""


@dataclass(frozen=True)
class Bar:
    left: float
    width: float
    activity: Activity
    label: str


@dataclass(frozen=True)
class Timeline:
    start: datetime
    end: datetime
    lanes: list[list[Bar]]
    waits: list[Bar]
    ticks: list[tuple[float, str]]
    # Time in which several stories were at work counts once.
    seconds: dict[Activity, float]


def timeline(entries: Sequence[Entry[events.Event]], end: float) -> Timeline:
    start = entries[0].at
    length = max(end - start, 1)
    spans = sorted(span._replace(start=max(span.start, start)) for span in _spans(entries, end))

    def bar(span: Span) -> Bar:
        left = min(100 * (span.start - start) / length, 100 - _THINNEST)
        width = max(min(100 * (span.end - span.start) / length, 100 - left), _THINNEST)
        return Bar(round(left, 3), round(width, 3), span.activity, span.label)

    kinds: tuple[Activity, ...] = ("work", "check", "other", "wait")
    seconds = {kind: _covered(span for span in spans if span.activity == kind) for kind in kinds}
    seconds["idle"] = max(end - start - _covered(spans), 0)
    return Timeline(
        local(start),
        local(end),
        [list(map(bar, lane)) for lane in _lanes(span for span in spans if span.activity != "wait")],
        [bar(span) for span in spans if span.activity == "wait"],
        _ticks(start, length),
        seconds,
    )


def _spans(entries: Sequence[Entry[events.Event]], end: float) -> list[Span]:
    spans: list[Span] = []
    running: dict[str | None, Span] = {}
    # A wait is recorded when it is over, so one that a kill cut short shows only as its pause.
    pause: Span | None = None
    for entry in entries:
        match event := entry.event:
            case events.SessionStarted():
                activity: Activity = "work" if event.role == "story" else "other"
                running[entry.session], pause = Span(entry.at, end, activity, entry.story or ""), None
            case events.SessionEnded() if entry.session in running:
                spans.append(running.pop(entry.session)._replace(end=entry.at))
            case events.Checked():
                spans.append(Span(entry.at - event.seconds, entry.at, "check", entry.story or ""))
            case events.Waited() if event.cause in ("limit", "overage", "outage", "reserve"):
                spans.append(Span(entry.at - event.seconds, entry.at, "wait"))
                pause = pause and pause._replace(start=entry.at)
            case events.Paused():
                pause = Span(entry.at, min(event.resume_at, end), "wait")
            case events.RunEnded():
                pause = None
    return [*spans, *running.values(), *([pause] if pause and pause.end > pause.start else [])]


def _lanes(spans: Iterable[Span]) -> list[list[Span]]:
    """A story stays in its lane while that is free."""
    lanes: list[list[Span]] = [[]]
    for span in spans:
        free = [lane for lane in lanes if not lane or lane[-1].end <= span.start + _SLACK_SEC]
        own = [lane for lane in free if lane and lane[-1].label == span.label]
        if free:
            (own or free)[0].append(span)
        else:
            lanes.append([span])
    return lanes


def _covered(ordered: Iterable[Span]) -> float:
    total, reached = 0.0, -math.inf
    for span in ordered:
        total += max(span.end - max(span.start, reached), 0)
        reached = max(reached, span.end)
    return total


def _ticks(start: float, length: float) -> list[tuple[float, str]]:
    days = 86_400 * math.ceil(length / _MOST_TICKS / 86_400)
    step = next((step for step in _STEPS_SEC if length / step <= _MOST_TICKS), days)
    form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 86_400 else "%m-%d"
    offset = local(start).utcoffset()
    first = start + -(start + (offset.total_seconds() if offset else 0)) % step
    moments = (round(first + step * count) for count in range(_MOST_TICKS + 1))
    places = ((100 * (moment - start) / length, moment) for moment in moments)
    return [
        (round(at, 2), local(moment).strftime(form)) for at, moment in places if _MARGIN < at < 100 - _MARGIN
    ]
