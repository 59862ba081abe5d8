"""When a limit resets, read from the words of an agent's message."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from todo_loop.times import CLOCK_TIME, SPAN, YEARS, clock_time, occurrences, span

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_HOURS_EAST = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "bst": 1, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
    "msk": 3, "ist": 5.5, "sgt": 8, "hkt": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5, "acdt": 10.5,
    "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3, "edt": -4, "est": -5, "cdt": -5, "cst": -6,
    "mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "akdt": -8, "akst": -9, "hst": -10,
}  # fmt: skip
_REGIONS = {
    **dict.fromkeys(("et", "eastern"), "america/new_york"),
    **dict.fromkeys(("ct", "central"), "america/chicago"),
    **dict.fromkeys(("mt", "mountain"), "america/denver"),
    **dict.fromkeys(("pt", "pacific"), "america/los_angeles"),
}

_EPOCH = re.compile(r"(?:\||reset\w*(?: at)?\W{1,4})\s*(\d{13}|\d{10})\b")
_SECONDS_LEFT = re.compile(r"(?:resets?_in_seconds|retry[-_]after)\W{1,4}(\d{1,8})\b")
_LEAD_IN = re.compile(
    r"\b(?:reset(?:s|ting)?(?:_?at)?|renews?|refreshes|again|retry|until|available|resumes?)\b"
)
_FILLER = re.compile(r"(?:[\s,:@~\"(]|t(?=\d)|(?:at|on|in|after|the|of|this|next|about|around|time)\b)*")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>\d{4})\b)?"
# A reset is a run of these, in any order. The first word that is none of them ends it.
_PARTS = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("date", r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)"),
        ("date", r"(?P<month>\d\d?)/(?P<day>\d\d?)(?:/(?P<year>\d{4}))?"),
        ("date", rf"{_MONTH} {_DAY}{_YEAR}"),
        ("date", rf"{_DAY} (?:of )?{_MONTH}{_YEAR}"),
        ("time", CLOCK_TIME),
        ("span", SPAN),
        ("offset", r"(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?\b"),
        ("zone", r"[a-z]+(?:/[a-z0-9_+-]+)+"),
        ("zone", rf"(?:{'|'.join(_HOURS_EAST | _REGIONS)})\b"),
        ("weekday", r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?"),
        ("ahead", r"(?:today|tonight|tomorrow)\b"),
        ("zone", r"(?<=\()[a-z_-]+(?=\))"),
    )
]
_Parts = dict[str, re.Match[str]]

# A time of day this far back has just passed; it does not mean tomorrow.
_JUST_PASSED = timedelta(minutes=30)
# A five-hour window cannot reset most of a day from now, so it gets more doubt.
_JUST_PASSED_IN_SHORT_WINDOW = timedelta(hours=3)
_SHORT_WINDOW = re.compile(r"(?:session|(?:5|five)[- ]hour) (?:usage )?limit")


def from_epoch(number: float | None) -> datetime | None:
    """Read seconds or milliseconds since 1970."""
    if not number or number >= 1e14:
        return None
    return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)


def exact_reset(plain: str) -> datetime | None:
    """Find an epoch in lower-case text."""
    match = _EPOCH.search(plain)
    return from_epoch(int(match[1])) if match else None


def spoken_reset(plain: str, now: datetime) -> datetime | None:
    """Find a reset in lower-case text. What cannot be read for certain gives None, never a guess."""
    if match := _SECONDS_LEFT.search(plain):
        return now + timedelta(seconds=int(match[1]))
    doubt = _JUST_PASSED_IN_SHORT_WINDOW if _SHORT_WINDOW.search(plain) else _JUST_PASSED
    plain = re.sub(r"\ban? (?=(?:minute|hour|day|week)\b)", "1 ", plain.replace("less than ", ""))
    for lead_in in _LEAD_IN.finditer(plain):
        with suppress(ValueError, OverflowError):
            moment = _moment(_parts(plain, lead_in.end()), now, doubt)
            if moment and moment.year in YEARS:
                return moment
    return None


def _parts(plain: str, position: int) -> _Parts:
    parts: _Parts = {}
    while filler := _FILLER.match(plain, position):
        for kind, pattern in _PARTS:
            if kind not in parts and (match := pattern.match(plain, filler.end())):
                parts[kind], position = match, match.end()
                break
        else:
            break
    return parts


def _moment(parts: _Parts, now: datetime, doubt: timedelta) -> datetime | None:
    if not parts.keys() & {"time", "date", "weekday", "ahead"}:
        return now + span(parts["span"][0]) if "span" in parts else None
    zone = _zone(parts, now)
    at = clock_time(parts["time"]) if "time" in parts else time()
    latest = None
    for day in _days(parts, now.astimezone(zone).date()):
        moments = occurrences(day, at, zone)
        latest = next((moment for moment in moments if moment >= now), moments[-1])
        if latest >= now - doubt:
            break
    return latest


def _days(parts: _Parts, today: date) -> list[date]:
    """The days that the words could mean, earliest first."""
    if match := parts.get("date"):
        month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"]) + 1
        days = []
        for year in [int(match["year"])] if match["year"] else range(today.year - 1, today.year + 2):
            with suppress(ValueError):
                days.append(date(year, month, int(match["day"])))
        return [min(days, key=lambda day: abs(day - today))]
    days = [today + timedelta(days=ahead) for ahead in range(-1, 8)]
    if match := parts.get("weekday"):
        return [day for day in days if day.weekday() == _WEEKDAYS.index(match[0][:3])]
    if match := parts.get("ahead"):
        return {"today": days[1:2], "tonight": days[1:3], "tomorrow": days[2:3]}[match[0]]
    return days


def _zone(parts: _Parts, now: datetime) -> tzinfo | None:
    """None is the local zone."""
    name = parts["zone"][0] if "zone" in parts else ""
    if match := parts.get("offset"):
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        return timezone(offset if match["sign"] == "+" else -offset)
    # CST and IST each name several zones, and the user's own is the likeliest.
    if not name or name == f"{now.astimezone():%Z}".lower():
        return None
    if name in _HOURS_EAST:
        return timezone(timedelta(hours=_HOURS_EAST[name]))
    if key := {key.lower(): key for key in available_timezones()}.get(_REGIONS.get(name, name)):
        return ZoneInfo(key)
    if "/" in name:
        raise ValueError(f"{name} is not a time zone")
    return None
