"""`chat set`: the check-in's settings, as people type them."""

import re
import unicodedata
from collections.abc import Callable

from todo_loop.chat.state import LINK, MOST_LINKS, NOTE_SIZE, ChatState, fitted
from todo_loop.errors import UserError, nearest
from todo_loop.times import CLOCK_TIME, SPAN, clock_time, span

_OFF = ("off", "no", "false", "none", "0")
_MINUTES = range(5, 30 * 24 * 60 + 1)
_LENGTHS = range(20, 1001)
_FOCUS_STEP = 15


def change(state: ChatState, name: str, value: str) -> None:
    key = name.strip().lower().replace("_", "-")
    if key not in _OPTIONS:
        close = nearest(key, _OPTIONS)
        fix = f"Did you mean `{close}`?" if close else f"Use one of: {', '.join(_OPTIONS)}."
        raise UserError(f"The check-in has no setting {name!r}.", fix=fix)
    apply, examples = _OPTIONS[key]
    try:
        apply(state, value.strip())
    except (ValueError, OverflowError):
        raise UserError(f"{fitted(value)!r} is no value for `{key}`.", fix=f"Give {examples}.") from None


def _match(pattern: str, value: str) -> re.Match[str]:
    plain = unicodedata.normalize("NFKC", value).lower().strip().removeprefix("to ")
    if match := re.fullmatch(pattern, plain):
        return match
    raise ValueError(value)


def _within(number: int, allowed: range) -> int:
    if number not in allowed:
        raise ValueError(number)
    return number


def _interval(state: ChatState, value: str) -> None:
    value = re.sub(r"every (?=hour|day|week)", "1 ", value.replace("時間", "h").replace("分", "m"))
    length = span(_match(rf"(?:every\s*)?{SPAN}(?:ごと)?", value)[0].removesuffix("ごと"))
    minutes = _within(round(length.total_seconds() / 60), _MINUTES)
    state.normal_interval = f"every {minutes}m" if minutes % 60 else f"every {minutes // 60}h"
    if not state.test_mode_enabled:
        state.interval = state.normal_interval


def _length(value: str) -> int:
    return _within(int(_match(r"(\d+)\s*(?:char(?:acter)?s?|文?字)?", value)[1]), _LENGTHS)


def _max_length(state: ChatState, value: str) -> None:
    state.max_chars_en = _length(value)
    state.max_chars_zh = min(state.max_chars_zh, state.max_chars_en)


def _max_length_cjk(state: ChatState, value: str) -> None:
    state.max_chars_zh = _length(value)


def _focus(state: ChatState, value: str) -> None:
    match = _match(r"(?:more )?(?:on )?(?:(me)|(?:the )?(world))|(0?\.\d+|1\.0)|(\d+)\s*%?", value)
    me, world, fraction, percent = match.groups()
    if me or world:
        state.self_percent = min(max(state.self_percent + (_FOCUS_STEP if me else -_FOCUS_STEP), 0), 100)
    else:
        state.self_percent = _within(round(float(fraction) * 100) if fraction else int(percent), range(101))


def _web(state: ChatState, value: str) -> None:
    state.web = _match("|".join(["on", "yes", "true", "1", *_OFF]), value)[0] not in _OFF


def _quiet_hours(state: ChatState, value: str) -> None:
    if value.lower() in _OFF:
        state.quiet_hours = ""
        return
    ends = _match(r"(.+?)\s*(?:[-–—~〜]|to|から)\s*(.+)", value).groups()
    start, end = (f"{clock_time(_match(CLOCK_TIME, f'{e}:00' if e.isdigit() else e)):%H:%M}" for e in ends)
    if start == end:
        raise ValueError(value)
    state.quiet_hours = f"{start}-{end}"


def _links(state: ChatState, value: str) -> None:
    links = [] if value.lower() in _OFF else [link.rstrip(",") for link in value.split()]
    if len(links) > MOST_LINKS or not all(LINK.fullmatch(e) and e == fitted(e, NOTE_SIZE) for e in links):
        raise ValueError(value)
    state.links = links


def _name(state: ChatState, value: str) -> None:
    state.user_label = fitted(value)


def _model(state: ChatState, value: str) -> None:
    state.model = _match(r"[a-z0-9][a-z0-9_.:\[\]-]{0,79}", value)[0]


_OPTIONS: dict[str, tuple[Callable[[ChatState, str], None], str]] = {
    "interval": (_interval, "from 5 minutes to 30 days, such as 4h or 90m"),
    "max-length": (_max_length, "a number of characters from 20 to 1000"),
    "max-length-cjk": (_max_length_cjk, "a number of characters from 20 to 1000"),
    "focus": (_focus, "`me`, `world`, or the share that is about you, such as 80%"),
    "web": (_web, "`on` or `off`"),
    "quiet-hours": (_quiet_hours, "two different times, such as 22:00-08:00, or `off`"),
    "links": (_links, f"up to {MOST_LINKS} web addresses with no password in them, or `none`"),
    "name": (_name, "what you like to be called"),
    "model": (_model, "a model's name, such as haiku, or `default`"),
}
