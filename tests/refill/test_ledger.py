import hashlib
import json

import pytest

from todo_loop.cli.main import main
from todo_loop.journal import events
from todo_loop.refill import material
from todo_loop.refill.ledger import Ledger

HISTORY = """\
20300101-010000 S-01 実装 opus todo -> doing rc=143 sec=3600 log=/a b/1.log
20300101-020000 S-01 実装 opus doing -> doing rc=143 sec=3600 log=/a b/2.log
20300101-030000 S-01 実装 opus doing -> doing rc=143 sec=3600 log=/a b/3.log
20300101-040000 S-02 実装 opus todo -> blocked rc=1 sec=3 log=/a b/4.log
20300101-050000 S-03 実装 opus todo -> done rc=0 sec=9 log=/a b/5.log
20300101-060000 refill 02_two fail rc=0 ID が重複している log=/a b/6.log
20300101-060000 refill 03_three fail 観点が空
20300101-070000 refill refill ok 3->5 log=/a fail b/7.log
"""


def sha(prefix, *parts):
    return f"{prefix}-{hashlib.sha1(chr(0).join(parts).encode()).hexdigest()[:8]}"


def ids(items):
    return [item["id"] for item in items]


def collect(books, *said):
    return Ledger(books).update(material.from_hook("\n".join(map(json.dumps, said)))[0])


def cite(books, state="todo", scope="材料M-0000aaaaを直す"):
    books.project.todo.write_text(f"## S-05 — Mend it | build | opus | {state}\n- scope: first\n  {scope}\n")


def write_history(books, text):
    (books.project.folder(books.project.runs) / "history.log").write_text(text)


ITEM = {"id": "M-0000aaaa", "text": "The upload hangs", "at": "2030-04-01 10:00"}


def test_ids_are_derived_from_what_the_hook_says():
    output = '{"text": "a"}\njunk\n{"text": "b", "kind": "k"}\r\n{"id": 7, "text": "c"}\n[1]\n{"text": " "}\n'

    items, skipped = material.from_hook(output + '{"id": "AB-12345678", "text": "d"}')

    assert ids(items) == [sha("M", "材料", "a"), sha("M", "k", "b"), sha("M", "7"), "AB-12345678"]
    assert skipped == 3


def test_repeated_interruptions_blocks_and_failed_refills_become_items(books):
    write_history(books, HISTORY)

    assert set(ids(collect(books))) == {
        sha("H", "interrupt", "S-01", "20300101-020000"),
        sha("H", "blocked", "S-02", "20300101-040000"),
        sha("H", "refill-fail", "20300101-060000", "02_two"),
        sha("H", "refill-fail", "20300101-060000", "03_three"),
    }


def test_a_usage_limit_is_no_interruption(books):
    write_history(books, "".join(HISTORY.splitlines(keepends=True)[:3]))
    for log, interrupted in (("1.log", True), ("2.log", False), ("3.log", True)):
        books.journal.append(events.SessionStarted("story", "opus", f"runs/{log}"), "S-01", log)
        books.journal.append(events.Settled("doing", "it fell silent", interrupted), "S-01", log)

    (item,) = collect(books)

    assert item["at"] == "20300101-030000" and "it fell silent" in item["text"]


def test_a_mismatch_becomes_an_item_and_a_pass_does_not(books):
    books.journal.append(events.Graded("pass", "fine", "codex", "a.md"), "S-01")
    books.journal.append(events.Graded("mismatch", "the test is skipped", "codex", "b.md"), "S-02")

    (item,) = collect(books)

    assert "S-02" in item["text"] and "the test is skipped" in item["text"]


def test_a_mismatch_is_one_item_until_the_story_passes(books):
    def texts_after(*verdicts):
        for verdict in verdicts:
            books.journal.append(events.Graded(verdict, f"said {len(verdicts)}", "codex", "a.md"), "S-01")
        return [item["text"].rpartition(": ")[2] for item in collect(books)]

    assert texts_after("mismatch") == ["said 1"]
    assert texts_after("mismatch", "undecidable") == ["said 2"]
    assert texts_after("pass") == []


def test_collecting_again_neither_duplicates_nor_revives(books):
    collect(books, ITEM, {"text": "other", "extra": 1})
    cite(books)

    for _ in range(2):
        (left,) = collect(books, ITEM, {"text": "other"})

    assert (left["text"], left["extra"]) == ("other", 1)
    (row,) = map(json.loads, (books.project.state / "ledger/resolved.jsonl").read_text().splitlines())
    assert (row["id"], row["why"]) == ("M-0000aaaa", "範囲に記載: S-05")


def test_an_item_returns_when_its_story_is_cancelled(books):
    cite(books)
    assert collect(books, ITEM) == []

    cite(books, "cancelled")

    assert collect(books) == [ITEM | {"kind": "材料", "src": "collect.sh"}]


def test_an_item_returns_while_its_story_is_undone(books):
    cite(books, "done")
    collect(books, ITEM)

    books.journal.append(events.Reverted("undo", [], ""), "S-05")
    assert ids(collect(books)) == ["M-0000aaaa"]
    books.journal.append(events.Reverted("redo", [], ""), "S-05")
    assert collect(books) == []


def test_a_problem_that_is_seen_after_its_story_was_done_returns(books):
    cite(books, "done")
    collect(books, ITEM)
    books.journal.append(events.Changed("doing", "done", "supervisor"), "S-05")

    assert collect(books, ITEM) == []
    assert ids(collect(books, ITEM | {"at": "2030-05-02T09:00:00Z"})) == ["M-0000aaaa"]


def test_lines_that_people_wrote_are_honoured_and_kept(books):
    folder = books.project.folder(books.project.state / "ledger")
    (folder / "resolved.jsonl").write_bytes(b'\xef\xbb\xbf{"id": "M-0000aaaa", "why": "no"}\r\nnote')
    (folder / "pending.jsonl").write_text('half a line {\n{"id": 5, "text": ["odd"], "at": 3}\n')

    assert ids(collect(books, ITEM | {"at": "2031-01-01 00:00"})) == ["5"]
    assert "half a line {" in (folder / "pending.jsonl").read_text()


def test_the_page_groups_by_kind_and_sorts_both_forms_of_time(books):
    books.project.todo.write_text("## S-01 — 直す | 実装 | opus | todo\n")

    collect(
        books,
        {"id": "A-00000001", "text": "alone", "kind": "k", "at": "2030-01-01 00:00"},
        {"id": "A-00000002", "text": "older\n# no heading", "at": "20300101-010000"},
        {"id": "A-00000003", "text": "newer", "at": "2030-01-01 02:00"},
    )

    assert Ledger(books).page.read_text().splitlines()[:6] == [
        "# 材料台帳（未処理 3 件・2030-05-01 02:00 時点）",
        "",
        "## 材料（2 件）",
        "- **A-00000003** 2030-01-01 02:00（collect.sh）: newer",
        "- **A-00000002** 20300101-010000（collect.sh）: older # no heading",
        "",
    ]


@pytest.fixture
def ledger(books, clock, capsys):
    def run(*words):
        code = main(["-C", str(books.project.root), "ledger", *words], clock)
        return code, "".join(capsys.readouterr())

    return run


def test_add_list_and_resolve(books, ledger):
    assert "Nothing is pending" in ledger("list")[1] and not books.project.state.exists()
    id = ledger("add", "Search", "is slow")[1].split()[1]

    assert ledger("list") == (0, f"{id} [material] 2030-05-01 02:00: Search is slow\n")
    code, said = ledger("resolve", id[:-1])
    assert code == 2 and f"Did you mean {id}?" in said
    assert ledger("resolve", id, "--why", "by design")[0] == 0
    assert ledger("list", "--json") == (0, "[]\n")


def test_adding_resolved_words_again_reopens_the_problem(ledger):
    ledger("resolve", ledger("add", "Search is slow")[1].split()[1])

    ledger("add", "Search is slow")

    assert "Search is slow" in ledger("list")[1]


def test_a_session_cannot_close_an_item(ledger, monkeypatch):
    id = ledger("add", "Search is slow")[1].split()[1]
    monkeypatch.setenv("TODO_LOOP_ROLE", "refill")

    assert ledger("resolve", id)[0] == 2
    assert id in ledger("list")[1]
