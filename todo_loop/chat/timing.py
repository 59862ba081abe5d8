"""When a message may be sent. All of it is pure."""

from datetime import datetime, time, timedelta

from todo_loop.chat.state import ChatState
from todo_loop.times import next_time, span

AFTER_A_REPLY = timedelta(hours=2)
_IGNORED_AT_FULL_PACE = 2
_LONGEST_GAP = timedelta(days=2)


def due(state: ChatState, now: datetime) -> bool:
    if not state.active or (state.held_until and now < state.held_until):
        return False
    return state.reply_waiting or next_opener(state, now) <= now


def next_opener(state: ChatState, now: datetime) -> datetime:
    """The first moment, from now on, at which a conversation may be opened."""
    waits = [
        (state.last_attempt_at, _interval(state)),
        (state.last_agent_outreach_at, gap(state)),
        (state.last_user_reply_at, AFTER_A_REPLY),
    ]
    began = state.test_mode_started_at
    ends = [since + wait for since, wait in waits if since and not (began and since < began)]
    earliest = max([now, state.held_until or now, *ends])
    if is_quiet(state, earliest):
        return next_time(state.quiet_hours.partition("-")[2], earliest)
    return earliest


def gap(state: ChatState) -> timedelta:
    """The interval, doubled for each ignored message past the first few."""
    interval = _interval(state)
    doublings = 0 if state.test_mode_enabled else min(max(state.unanswered - _IGNORED_AT_FULL_PACE, 0), 12)
    return max(interval, min(interval * (1 << doublings), _LONGEST_GAP))


def is_quiet(state: ChatState, now: datetime) -> bool:
    if state.test_mode_enabled or not state.quiet_hours:
        return False
    start, end = map(time.fromisoformat, state.quiet_hours.split("-"))
    at = now.astimezone().time()
    return start <= at < end if start < end else not end <= at < start


def may_follow_up(state: ChatState, now: datetime) -> bool:
    is_fresh = state.last_user_reply_at is not None and now - state.last_user_reply_at < AFTER_A_REPLY
    return state.may_follow_up and is_fresh and not is_quiet(state, now)


def test_ends(state: ChatState) -> datetime | None:
    began = state.test_mode_started_at
    return began + timedelta(minutes=state.test_mode_duration_minutes) if began else None


def test_is_over(state: ChatState, now: datetime) -> bool:
    ends = test_ends(state)
    return not ends or now >= ends or state.test_mode_sent >= state.test_mode_repeat


def _interval(state: ChatState) -> timedelta:
    if interval := span(state.interval):
        return interval
    raise ValueError('`interval` should look like "every 2h"')
