"""Whatever a parser is given, it answers with a value or a UserError. TODO.md has tests/backlog/test_properties.py."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.backlog.samples import editing, meaning
from tests.exchange.samples import NOTE, RALPHEX, SPEC_KIT
from todo_loop.agents.claude_stream import ClaudeStream
from todo_loop.agents.codex_stream import CodexStream
from todo_loop.agents.endings import Ending, UsageLimit
from todo_loop.agents.messages import read_failure
from todo_loop.agents.session import Request
from todo_loop.agents.transcript import readable
from todo_loop.errors import UserError
from todo_loop.exchange import drafting, reading, sources
from todo_loop.guards.commands import GUARDED, Grant, grants_named, guarded_command
from todo_loop.masking import one_line, printable
from todo_loop.settings import Settings
from todo_loop.times import estimate, next_time, when

NOW = datetime(2031, 3, 9, 6, 59, tzinfo=UTC)
quick = settings(max_examples=60)


def made_of(words, *others):
    pieces = st.sampled_from([*words.split(), " ", " ", *others]) | st.text(max_size=2)
    return st.lists(pieces, max_size=12).map("".join)


def objects(keys, words):
    """JSON objects that have a format's keys, and anything at all under them."""
    names = st.sampled_from(keys.split())
    odd = [
        "",
        "\ud83d",
        "\0",
        "\x1b[2J",
        "a\n## S-09 x",
        "9" * 5000,
        "²",
        -1,
        0,
        1,
        2.0,
        401,
        429,
        1e14,
        10**400,
    ]
    leaves = st.sampled_from([*words.split(), *odd, float("nan"), 99_999_999_999, True, False, None])
    values = st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner), max_leaves=8
    )
    return st.dictionaries(names, values, max_size=6)


moments = made_of(
    "0 2 12 24 31 59 99 ０６ ² 999999999 : . + - / , ( ) am pm h m w 時 半 午後 T Z utc jst feb mon tomorrow noon "
    "0001-01-01 9999-12-31 2031-03-09 02:30 +23:59 america/new_york 9999999999999 | retry_after"
)
events = objects(
    "message content usage id model text name input command file_path error errors result is_error item status "
    "changes path rate_limit_info resetsAt rateLimitType utilization isUsingOverage usage_limit resets_at "
    "error_status total_cost_usd structured_output session_id thread_id duration_ms output_tokens type",
    "tool_use text Bash Edit rejected five_hour agent_message command_execution file_change {} declined",
)
kinds = st.sampled_from(
    [
        *({"type": "system", "subtype": name} for name in ("init", "api_retry", "permission_denied")),
        *({"type": name} for name in ("assistant", "user", "rate_limit_event", "result", "error")),
        *({"type": name} for name in ("thread.started", "item.completed", "turn.failed", "turn.completed")),
    ]
)
records = objects(
    "id description status passes priority dependencies steps subtasks verification checks argv category "
    "todo_loop goal goal_id model kind state depends source recurring estimate_minutes",
    "done pending blocked high One S-01 none daily",
)
markup = made_of(
    "``` ~~~ <!-- --> --- # > [ ] * &a *a : T001 after [P] 1.1. \\ | none S-01",
    *("\n", "\n", "\r", "\t", "\0", "\ufeff", "\u2028", "\n- [ ] ", "\n  - [x] ", "\n### Task 1:", "\n## "),
)


@quick
@given(moments)
def test_a_time_is_read_or_refused(text):
    assert (estimate(text) or 0) >= 0
    with suppress(UserError):
        assert when(next_time(text, NOW), NOW)


@quick
@given(st.sampled_from(["resets ", "try again in ", "|"]), moments)
def test_a_limit_stays_a_limit_whatever_its_reset_says(lead, text):
    limit = read_failure(f"Usage limit reached. {lead}{text}", NOW, sign_in="")
    assert isinstance(limit, UsageLimit)
    assert not limit.resets_at or when(limit.resets_at, NOW)


@quick
@given(st.lists(st.tuples(kinds, events), max_size=4), st.binary(max_size=9), st.integers(-1, 1))
def test_any_events_give_an_ending_and_a_safe_transcript(clock, tmp_path, pairs, noise, code):
    lines = [*(json.dumps(event | kind).encode() for kind, event in pairs), noise]
    request = Request("id", "story", None, "default", "", {}, "", frozenset(), tmp_path, Path(), 1)
    for stream in (kind(request, Settings(), clock) for kind in (ClaudeStream, CodexStream)):
        for line in lines:
            stream.read(line)
        assert isinstance(stream.ending(code, stream.must_stop()), Ending)
    assert all(line == printable(line) and "\n" not in line for line in readable(lines))


def imported(folder, text):
    (folder / "list").write_bytes(text.encode())
    document, editor = reading.read_file(folder / "list"), editing("")
    labels = {task: f"list#{anchor}" for task, anchor in sources.anchors(document).items()}
    ids = editor.add(drafting.draft(document.tasks, {}, labels).drafts)
    stories = meaning(editor.backlog.text.encode().decode())
    assert [story["id"] for story in stories] == ids
    return stories


@quick
@given(st.sampled_from(["- [ ] a\n", NOTE, RALPHEX, SPEC_KIT]), markup, st.integers(0, 400))
def test_any_markdown_is_imported_soundly_or_refused(tmp_path, text, noise, at):
    with suppress(UserError):
        imported(tmp_path, text[:at] + noise + text[at:])


@quick
@given(st.lists(records, max_size=3))
def test_any_json_is_imported_soundly_or_refused(tmp_path, tasks):
    with suppress(UserError):
        imported(tmp_path, json.dumps({"tasks": [{"title": "One"} | task for task in tasks]}))


@quick
@given(made_of("sh -c env eval git push npm a=b $( ) ` ' \" \\ ; # not", "\n", "\r", "\x1b[", "\x1b]"))
def test_any_command_line_is_judged_and_can_be_shown(text):
    assert guarded_command(text) in (None, *GUARDED)
    assert grants_named(text) <= set(Grant)
    assert "sk-aaaa" not in (line := one_line(f"{text} sk-{'a' * 30}")) and line == printable(line)


def test_ids_written_with_a_point_still_match(tmp_path):
    tasks = [{"id": 1.0, "title": "One"}, {"id": 2, "title": "Two", "dependencies": [1]}]
    assert imported(tmp_path, json.dumps({"tasks": tasks}))[1]["depends"] == ["S-01"]


def test_a_task_keeps_its_source_when_its_file_is_saved_decomposed(tmp_path):
    assert imported(tmp_path, "- [ ] Cafe\u0301") == imported(tmp_path, "- [ ] Café")


# These would run into the suite's time limit if reading them took quadratic time or worse.
def test_long_runs_in_a_plan_are_read(tmp_path):
    assert imported(tmp_path, "---\n" + "a:" * 200_000) == []
    plan = "## Validation Commands\n" + " " * 50 + ("\n" + " " * 50) * 20_000 + "x\n### Task 1: a\n"
    assert len(imported(tmp_path, plan)) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"tasks": ' + "9" * 5000, "too many digits"),
        ('{"tasks": ' + "[" * 100_000, "nested too deeply"),
        (
            "---\ntype: task\na0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
            + "---\n",
            "aliases",
        ),
    ],
    ids=["number", "nesting", "aliases"],
)
def test_what_cannot_be_held_is_refused(tmp_path, text, words):
    with pytest.raises(UserError, match=words):
        imported(tmp_path, text)
