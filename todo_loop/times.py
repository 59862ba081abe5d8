"""Times as people write them, and as they like to read them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from todo_loop.errors import UserError

# Both patterns are for lower-case text. A bare number is neither.
CLOCK_TIME = (
    r"(?:(?P<word>noon|midnight)|(?P<before>午前|午後)?\s*(?<![\d:])(?P<hour>\d{1,2})"
    r"(?:\s*時\s*(?:(?P<fun>\d{1,2})\s*分?|(?P<half>半))?"
    r"|(?=[:.]\d\d|\s*[ap]\.?m)(?:[:.](?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?"
    r"(?:\s*(?P<after>[ap])\.?m\b\.?)?))"
)
_SPAN_PART = (
    r"(\d{1,9}(?:\.\d+)?)\s*"
    r"(w(?:eeks?)?|d(?:ays?)?|h(?:ou)?rs?|h|ms|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
)
SPAN = rf"(?:{_SPAN_PART}(?:[\s,]|and)*)+"
_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
# Far enough inside what `datetime` holds that a zone or a margin can be added.
YEARS = range(1971, 9000)


def next_time(text: str, after: datetime) -> datetime:
    """Return, in UTC, the moment that `text` names: for a time of day, its next occurrence."""
    plain = unicodedata.normalize("NFKC", text).strip().lower()
    with suppress(ValueError, OverflowError):
        if (moment := _named(plain, after)) and moment.year in YEARS:
            return moment.astimezone(UTC)
    raise UserError(
        f"{text!r} is not a time.",
        fix="Write it like 06:00, 6am, 14時, +8h, +1h30m, +90s or 2030-01-31T06:00.",
    )


def _named(plain: str, after: datetime) -> datetime | None:
    if re.fullmatch(rf"\+\s*{SPAN}", plain):
        return after.astimezone(UTC) + span(plain)
    if match := re.fullmatch(CLOCK_TIME, plain):
        today, at = after.astimezone().date(), clock_time(match)
        days = (today + timedelta(days=ahead) for ahead in range(3))
        return next(moment for day in days for moment in occurrences(day, at) if moment > after)
    if re.match(r"\d{4}-?\d\d-?\d\d", plain):
        written = datetime.fromisoformat(plain.upper())
        return written if written.tzinfo else occurrences(written.date(), written.time())[0]
    return None


def clock_time(match: re.Match[str]) -> time:
    """Read a match of CLOCK_TIME. It is a ValueError if no clock shows that time."""
    if match["word"]:
        return time(12 if match["word"] == "noon" else 0)
    hour = int(match["hour"])
    minute = 30 if match["half"] else int(match["minute"] or match["fun"] or 0)
    if half_day := match["after"] or match["before"]:
        if hour > 12:
            raise ValueError(f"half a day has no hour {hour}")
        hour = hour % 12 + (12 if half_day in ("p", "午後") else 0)
    return time(0 if (hour, minute) == (24, 0) else hour, minute, int(match["second"] or 0))


def span(text: str) -> timedelta:
    """Read a match of SPAN."""
    parts = re.findall(_SPAN_PART, text)
    return timedelta(
        seconds=sum(float(n) * (0.001 if unit == "ms" else _SECONDS[unit[0]]) for n, unit in parts)
    )


def estimate(text: str) -> float | None:
    """Read a length of work, such as `45m`, `1.5h`, `2時間` or a bare number of minutes, in seconds."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("時間", "h").replace("分", "m").strip("~ `")
    if re.fullmatch(r"\d{1,9}(?:\.\d+)?", plain):
        return float(plain) * 60
    with suppress(OverflowError):
        return span(plain).total_seconds() or None
    return None


def occurrences(day: date, at: time, zone: tzinfo | None = None) -> list[datetime]:
    """Return, in UTC, each moment of a day at which the clocks show `at`. The default zone is the local one.

    There are two when the clocks go back. A time that they skip is put off by the length of the gap.
    """
    first, second = (datetime.combine(day, at.replace(fold=fold), zone).timestamp() for fold in (0, 1))
    return [datetime.fromtimestamp(epoch, UTC) for epoch in ([first, second] if second > first else [first])]


def duration(seconds: float) -> str:
    minutes, second = divmod(max(0, round(seconds)), 60)
    hours, minute = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minute:02}m"
    return f"{minute}m {second:02}s" if minute else f"{second}s"


def local(epoch: float) -> datetime:
    """For showing. Sums belong in UTC, where they hold across a daylight-saving change."""
    return datetime.fromtimestamp(epoch, UTC).astimezone()


def iso(epoch: float) -> str:
    return local(epoch).isoformat(timespec="seconds")


def when(moment: datetime, now: datetime) -> str:
    """Say a moment in local time, with no more of its date than is needed."""
    there, today = moment.astimezone(), now.astimezone().date()
    ahead = (there.date() - today).days
    if ahead in (0, 1):
        return f"{there:%H:%M}{' tomorrow' if ahead else ''}"
    year = f" {there.year}" if abs(ahead) > 180 else ""
    return f"{there:%a} {there.day} {there:%b}{year} {there:%H:%M}"
