from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from todo_loop.errors import UserError
from todo_loop.times import duration, next_time, when

at = datetime.fromisoformat
EVENING = at("2027-01-04T23:00+09:00")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("06:00", "05T06:00"),
        (" 6:00 ", "05T06:00"),
        ("6am", "05T06:00"),
        ("6 A.M.", "05T06:00"),
        ("6:30 pm", "05T18:30"),
        ("11.30pm", "04T23:30"),
        ("12am", "05T00:00"),
        ("12pm", "05T12:00"),
        ("noon", "05T12:00"),
        ("24:00", "05T00:00"),
        ("23:00", "05T23:00"),
        ("23:00:30", "04T23:00:30"),
        ("14時", "05T14:00"),
        ("14時30分", "05T14:30"),
        ("14時半", "05T14:30"),
        ("午後2時", "05T14:00"),
        ("１４時", "05T14:00"),
        ("０６：００", "05T06:00"),
        ("+8h", "05T07:00"),
        ("+1h30m", "05T00:30"),
        ("+1.5 hours", "05T00:30"),
        ("+90s", "04T23:01:30"),
        ("2027-01-06T06:00", "06T06:00"),
        ("2027-01-06 06:00", "06T06:00"),
        ("2027-01-06T06:00:00Z", "06T15:00"),
        ("2027-01-01T06:00+09:00", "01T06:00"),
    ],
)
def test_a_time_means_its_next_occurrence(local_zone, text, expected):
    local_zone("Asia/Tokyo")
    moment = next_time(text, EVENING)
    assert (moment, moment.tzinfo) == (at(f"2027-01-{expected}+09:00"), UTC)


@pytest.mark.parametrize(
    ("text", "after", "expected"),
    [
        ("06:00", "2027-03-13T23:00-05:00", "2027-03-14T06:00-04:00"),
        ("06:00", "2027-11-06T23:00-04:00", "2027-11-07T06:00-05:00"),
        ("02:30", "2027-03-13T23:00-05:00", "2027-03-14T03:30-04:00"),
        ("01:30", "2027-11-06T23:00-04:00", "2027-11-07T01:30-04:00"),
        ("01:30", "2027-11-07T01:45-04:00", "2027-11-07T01:30-05:00"),
        ("+8h", "2027-03-13T23:00-05:00", "2027-03-14T08:00-04:00"),
    ],
)
def test_daylight_saving_does_not_move_the_morning(local_zone, text, after, expected):
    local_zone("America/New_York")
    assert next_time(text, at(after)) == at(expected)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "6",
        "0600",
        "25:00",
        "6:60",
        "13pm",
        "8h",
        "+8",
        "-1h",
        "soon",
        "2027-02-30",
        "+999999999d",
        "9999-12-31",
    ],
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(UserError, match="is not a time") as caught:
        next_time(text, EVENING)
    assert "06:00" in caught.value.fix


@given(st.text("0123456789:+-.apmhsdTZ 時分半", max_size=12))
def test_no_text_gives_a_traceback(text):
    with suppress(UserError):
        assert next_time(text, EVENING).tzinfo is UTC


def test_durations_are_short():
    seconds = [-3, 45, 59.7, 185, 7800]
    assert [duration(n) for n in seconds] == ["0s", "45s", "1m 00s", "3m 05s", "2h 10m"]


def test_a_moment_has_only_as_much_date_as_it_needs(local_zone):
    local_zone("Asia/Tokyo")
    shown = [when(EVENING + timedelta(hours=hours), EVENING) for hours in (0.5, 7, 66, 24 * 365)]
    assert shown == ["23:30", "06:00 tomorrow", "Thu 7 Jan 17:00", "Tue 4 Jan 2028 23:00"]
