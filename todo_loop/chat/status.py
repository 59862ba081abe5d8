"""The check-in's state in plain words."""

from collections.abc import Iterator
from datetime import datetime

from todo_loop.chat import timing
from todo_loop.chat.profile import profile
from todo_loop.chat.state import ChatState
from todo_loop.times import duration, when


def settings(state: ChatState, now: datetime) -> Iterator[str]:
    yield f"The check-in is {'on' if state.enabled else 'off'}."
    ends = timing.test_ends(state)
    sent = f"{state.test_mode_sent} of {state.test_mode_repeat} messages sent"
    rows = {
        "Interval": state.normal_interval,
        "Length": f"{state.max_chars_en} characters, or {state.max_chars_zh} in Chinese or Japanese",
        "Focus": f"{state.self_percent}% you and your project, {100 - state.self_percent}% the outside world",
        "Web": "on" if state.web else "off",
        "Quiet hours": state.quiet_hours or "none",
        "Model": state.model,
        "Name": state.user_label,
        "Links": " ".join(state.links),
        "Goes to": state.platform_context,
        "Test mode": f"{state.interval} until {when(ends, now)}; {sent}" if ends else "off",
    }
    yield from _table(rows)


def history(state: ChatState, now: datetime) -> Iterator[str]:
    sent, replied = state.last_agent_outreach_at, state.last_user_reply_at
    upcoming = timing.next_opener(state, now)
    slowed = f"{state.unanswered} in a row, so the gap is now {duration(timing.gap(state).total_seconds())}"
    rows = {
        "Last message": f"{when(sent, now)}: {state.last_agent_message}" if sent else "none yet",
        "Last reply": when(replied, now) if replied else "none yet",
        "Unanswered": slowed if state.unanswered > 1 else "",
        "Last try": state.last_outcome,
        "Next": ("at the next tick" if upcoming <= now else f"not before {when(upcoming, now)}")
        if state.active
        else "",
    }
    yield from _table(rows)
    if known := profile(state):
        yield f"\n{known.rstrip()}"


def _table(rows: dict[str, str]) -> Iterator[str]:
    return (f"  {f'{name}:':<14}{value}" for name, value in rows.items() if value)
