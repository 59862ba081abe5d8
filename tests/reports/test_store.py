import json
import os

import pytest

from tests.reports.sample import ITEMS, STAMP
from todo_loop.reports import store

ENGLISH = {"title": "Retry", "stories": ["S-01"], **ITEMS["en"]}
JAPANESE = {"施策": "Retry", "ストーリー": ["S-01"], **{store.ITEMS[k]: v for k, v in ITEMS["en"].items()}}


def save(night, *entries):
    return store.save(night.project, "run", STAMP, "S-01", entries)


def test_an_entry_is_stored_under_japanese_keys(night):
    path = save(night, ENGLISH)

    assert path == night.state / "reports/run" / STAMP / "S-01.json"
    assert json.loads(path.read_text()) == [JAPANESE]


def test_an_entry_with_items_left_out_is_still_a_whole_report(night):
    path = save(night, {"summary": "Short.", "work": None, "next": []})

    assert store.check(path) == []
    assert store.read(path.parent)[0][0].items == {"summary": ["Short."]}


def test_a_later_session_keeps_the_earlier_entry_and_a_replay_adds_nothing(night):
    for summary in ("First.", "Second.", "Second."):
        path = save(night, ENGLISH | {"summary": summary})

    assert [each.items["summary"] for each in store.read(path.parent)[0]] == [["First."], ["Second."]]


def test_a_corrupt_file_is_not_overwritten(night):
    corrupt = save(night, ENGLISH)
    corrupt.write_text("[{")

    assert store.check(save(night, ENGLISH)) == []
    assert corrupt.read_text() == "[{"


def test_a_secret_is_not_stored(night):
    os.environ["DEPLOY_TOKEN"] = "hunter2-hunter2"

    assert "hunter2" not in save(night, {"work": "Used hunter2-hunter2."}).read_text()


@pytest.mark.parametrize("entry", [ENGLISH, JAPANESE])
@pytest.mark.parametrize("shape", [lambda e: [e], lambda e: {"entries": [e]}, lambda e: e])
def test_check_accepts_each_shape_with_either_set_of_keys(night, shape, entry):
    text = json.dumps(shape(entry), ensure_ascii=False, indent=2)
    (night.root / "r.json").write_text(text, "utf-8-sig", newline="\r\n")

    said = night.cli("report", "check", "r.json")

    assert (said.code, said.out) == (0, "OK\n")
    assert store.read(night.root)[0][0].items["work"] == ITEMS["en"]["work"]


def test_check_names_each_missing_item_and_its_entry(night):
    (night.root / "r.json").write_text(json.dumps([JAPANESE, {"施策": "A", "ストーリー": ["S-02"]}]))

    said = night.cli("report", "check", "r.json", "--json")

    assert said.code == 1
    assert said.json["problems"] == [
        f"[1] {ja} ({en}) is missing or blank." for en, ja in store.ITEMS.items()
    ]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"[]", "no entry"),
        (b'[\n{"a": }', "r.json:2: this is not JSON"),
        (b"7", "not an array"),
        (b"[7]", "not a JSON object"),
        (b"[" * 100_000, "too deeply nested"),
        ('["報告"]'.encode("shift_jis"), "not UTF-8"),
        (json.dumps(ENGLISH | {"stories": "S-01"}).encode(), "must be an array"),
        (json.dumps(ENGLISH | {"work": {"a": 1}}).encode(), "must be text"),
        (json.dumps(ENGLISH | {"work": [" "]}).encode(), "blank"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_check_says_what_is_wrong_with_a_file(night, content, problem):
    (night.root / "r.json").write_bytes(content)

    said = night.cli("report", "check", "r.json")

    assert said.code == 1
    assert problem in said.out
