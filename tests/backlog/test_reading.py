import re

import pytest

from tests.backlog.samples import ENGLISH, JAPANESE, editing, meaning, story
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Field, Kind, Language, Priority, State, verify_commands
from todo_loop.errors import UserError
from todo_loop.setup.advice import advice


def test_a_story_has_its_columns_fields_and_section():
    backlog = parse(ENGLISH)
    second = backlog.require("s-2")
    assert (second.title, second.kind, second.model) == ("Retry failed uploads", Kind.BUILD, "default")
    assert (second.state, second.priority, second.section) == (State.DOING, Priority.HIGH, "Next week")
    assert second.value(Field.SCOPE) == "Retry three times.\nBack off between tries."
    assert [each.id for each in backlog.dependents(second)] == ["S-03"]
    assert backlog.require("S-01").text.endswith("- handoff:\n\n")
    assert backlog.preamble == "# Uploader\n\nSome words of the user's.\n\n"
    assert (backlog.counts()[State.DONE], backlog.counts()[State.TODO]) == (1, 0)


def test_a_japanese_file_gives_english_values():
    first, second = meaning(JAPANESE)
    assert (first["kind"], first["depends"], first["effects"]) == ("build", [], "")
    assert (second["kind"], second["depends"], second["scope"]) == ("research", ["S-01"], "三社。")
    assert parse(JAPANESE).language is Language.JA


TYPED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no last line end": str.rstrip,
    "hyphen": lambda text: text.replace(" — ", " - "),
    "two hyphens": lambda text: text.replace(" — ", " -- "),
    "tight en dash": lambda text: text.replace(" — ", "–"),
    "colon": lambda text: text.replace(" — ", ": "),
    "no dash": lambda text: text.replace(" — ", " "),
    "no space after the marks": lambda text: text.replace("## S", "##S"),
    "indented heading": lambda text: text.replace("## S", "  ## S"),
    "bold ID": lambda text: re.sub(r"## (S-\d+)", r"## **\1**", text),
    "tight bars": lambda text: text.replace(" | ", "|"),
    "wide bars and colons": lambda text: text.replace(" | ", "｜").replace(": ", "："),
    "no-break spaces": lambda text: text.replace(" | ", "\u00a0|\u3000").replace("## ", "##\u00a0"),
    "trailing spaces": lambda text: re.sub(r"(?m)^(#.*|- (?!scope).*)$", r"\1  ", text),
    "a closing bar": lambda text: re.sub(r"(?m)^(## S.*)$", r"\1 |", text),
    "a comment after the heading": lambda text: re.sub(r"(?m)^(## S.*)$", r"\1 <!-- mine -->", text),
    "no-break spaces throughout": lambda text: text.replace(" ", "\u00a0"),
    "stars": lambda text: text.replace("\n- ", "\n* "),
    "bold names": lambda text: re.sub(r"(?m)^- ([a-z ]+):", r"- **\1**:", text),
    "bold names and colons": lambda text: re.sub(r"(?m)^- ([a-z ]+):", r"- **\1:**", text),
    "capitals": lambda text: re.sub(r"(?m)^- [a-z ]+:|\|.*|high|none", lambda m: m[0].upper(), text),
    "indented fields": lambda text: re.sub(r"(?m)^(?=- |  )", "  ", text),
    "blank lines": lambda text: text.replace("\n- ", "\n\n- "),
    "short IDs": lambda text: text.replace("S-0", "s-"),
    "other words": lambda text: text.replace("doing", "In Progress").replace("needs-user", "needs_user"),
    "rules": lambda text: text.replace("\n\n## ", "\n\n---\n\n## "),
    "tabs": lambda text: text.replace(" | ", "\t|\t").replace("- ", "-\t").replace(": ", ":\t"),
    "slanted names": lambda text: re.sub(r"(?m)^- ([a-z ]+):", r"- _\1:_", text),
    "other names": lambda text: text.replace("done when", "done\\_when").replace(
        "needs-user", "needs\\_user"
    ),
    "wide letters": lambda text: text.replace("opus", "ｏｐｕｓ").replace("S-0", "Ｓ－０"),
    "full stops": lambda text: text.replace("high", "High.").replace("none", "Nothing."),
    "zero-width spaces": lambda text: text.replace("doing", "doing\u200b").replace("- v", "- \u200bv"),
    "wrapped": lambda text: text.replace("ruff ", "ruff\n  ").replace("S-01, Retry ", "S-01, Retry\n  "),
    "underlined sections": lambda text: text.replace("## Next week", "Next week\n---------"),
    "deeper stories": lambda text: text.replace("## S", "### S"),
}


@pytest.mark.parametrize("way", TYPED)
def test_a_file_as_people_type_it_means_the_same(way):
    assert meaning(TYPED[way](ENGLISH)) == meaning(ENGLISH)


@pytest.mark.parametrize(
    ("heading", "title"),
    [
        ("## S-07 Title", "Title"),
        ("## S-07 — Pipe a | b", "Pipe a | b"),
        ("## S-07 — a | b ｜ c | build | default | todo", "a | b ｜ c"),
        ("## S-07 — Port to C#", "Port to C#"),
        ("## S-07 --force is ignored", "--force is ignored"),
    ],
)
def test_a_title_is_kept_whole(heading, title):
    [only] = parse(heading).stories
    assert (only.title, only.kind, only.model, only.state) == (title, "build", "default", "todo")


@pytest.mark.parametrize("wrap", ["```\n{}```\n", "~~~md\n{}~~~\n", "````\n```\n{}````\n", "<!--\n{}-->\n"])
def test_nothing_in_a_fence_or_a_comment_counts(wrap):
    backlog = parse(story(1) + wrap.format("- verify: `rm`\n" + story(9, "nonsense")) + story(2))
    assert [each.id for each in backlog.stories] == ["S-01", "S-02"]
    assert (backlog.problems, backlog.stories[0].value(Field.VERIFY)) == ([], "")


def test_a_comment_mark_in_a_sentence_hides_no_story():
    text = story(1, scope="Strip `<!--` and <!-- too") + story(2, scope="and --> as well")
    assert len(meaning(text)) == 2


def test_a_line_that_merely_begins_with_a_dash_does_not_set_the_margin():
    [only] = parse("## S-01 A\n- https://example.com\n\n  - scope: x\n").stories
    assert only.value(Field.SCOPE) == "x"


def test_only_a_known_field_ends_effects():
    diff = "apply this\n- name: old\n+ name: new\n---\n ## Notes\n\nand push"
    [only] = parse(story(1, effects=diff, evidence="ready")).stories
    assert only.value(Field.EFFECTS) == diff


@pytest.mark.parametrize(
    ("value", "commands"),
    [
        ("make test", ["make test"]),
        ("make test\n  and look at it", ["make test"]),
        ("run `a` and then ``echo `b` ``", ["a", "echo `b`"]),
        ("\n  - `a`\n  - `b`", ["a", "b"]),
        ("in `web`:\n  ```sh\n  cd web\n  npm test\n  ```", ["cd web\nnpm test"]),
        ("```sh\na\n```", ["a"]),
        ("\n\n```\na\n```", ["a"]),
        ("`a` <!-- not `b` -->", ["a"]),
        ("`a`\n\nNever run `rm -r data`.", ["a"]),
        ("`a`\n- note: not `b`", ["a"]),
        ("`a`\n- verify: `b`", ["a", "b"]),
        ("a\n- verify: b", ["a", "b"]),
        ("`echo <!-- a -->`", ["echo <!-- a -->"]),
        ("`a`\n- mind `rm`", ["a"]),
        ("`a`\n- `b`", ["a", "b"]),
        ("`a`\n\nNotes\n=====\n- verify: `rm`", ["a"]),
        ("`a`\n\nA note\n---\n- verify: `b`", ["a", "b"]),
        ("\n  - a ` mark\n  - `b`", ["b"]),
        ("None.", []),
    ],
)
def test_only_what_verify_gives_as_a_command_is_one(value, commands):
    [only] = parse(story(1, verify=value)).stories
    assert verify_commands(only.value(Field.VERIFY)) == commands


@pytest.mark.parametrize(
    ("value", "numbers"),
    [
        ("S-1 and s-2", [1, 2]),
        ("S-001, S-02", [1, 2]),
        ("S-01、S-02 の完了後", [1, 2]),
        ("S-01（外部への依存はなし）", [1]),
        ("なし（S-01 とは独立）", []),
        ("S-01 (the parser, mostly), story 2", [1, 2]),
        *((f"S-01{to}03", [1, 2, 3]) for to in ("〜S-", "…S-", " - S-", "—S-", "からS-", "..", "/02/")),
        ("S-03..S-01", [1, 2, 3]),
        ("S-01 - 3 days later", [1]),
        ("S1, S02", [1, 2]),
        ("S-01 and Story 3", [1, 3]),
        ("S-01 (the\n  parser, mostly)\n  S-02", [1, 2]),
        ("none (it stands\n  alone)", []),
        ("\\-", []),
        ("\n  - S-02\n  - Story 1", [2, 1]),
        ("Undo S-01, then retry, S-02", [4, 2]),
        ("\n- scope: as in S-01", []),
        ("S-01 <!-- S-02 -->\n\nUnlike S-03.", [1]),
    ],
)
def test_dependencies_are_ids_or_titles(value, numbers):
    text = story(1) + story(2) + story(3) + "## S-04 Undo S-01, then retry\n" + story(5, depends=value)
    assert meaning(text)[-1]["depends"] == [f"S-0{number}" for number in numbers]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (story(1) + story(2, "dne", scope="x") + story(3, depends="S-02"), 3, "Change it to `done`"),
        ("## S-01 — A | biuld | opus | todo", 1, "Change it to `build`"),
        ("## S-01 — A | opus | todo", 1, "only some of"),
        (ENGLISH.replace("\n", "\r"), 1, "CR alone"),
        (story(1) + "## S-02 A\r- verify: `a`\r\n", 3, "CR alone"),
        *((f"## {id} — A", 1, "no ID") for id in ("S01", "✅ S-01", "[x] S-01", "1. S-01", "~~S-01~~")),
        *((f"\n{marks} S-01 A", 2, "`## `") for marks in ("＃＃", "\ufeff##", "\xa0##", "- ##")),
        (story(1) + "S-02 — A\n---\n", 3, "`## `"),
        (story(1) + story(2000) + story(2001, depends="S-01..S-2000"), 6, "more than 1000"),
        (story(1, depends="S-01..S-999999999"), 2, "more than 1000"),
        ("## S-01", 1, "no title"),
        ("## S-1a — A", 1, "no ID"),
        ("## A | build | opus | todo", 1, "no ID"),
        ("\nS-01 — A | build | opus | todo", 2, "`## `"),
        (story(1) + "## S-1 Again", 3, "used twice"),
        (story(1, scope="x", depends="S-09"), 3, "does not exist"),
        (story(1) + story(2, depends="Stroy 1"), 4, "Did you mean 'Story 1'"),
        ("## S-01 A\n## S-02 A\n## S-03 B\n- depends: A", 4, "several stories"),
        (story(1, depends="S-02") + story(2, depends="S-01"), 5, "S-02 → S-01 → S-02"),
        (story(1, priority="urgent"), 2, "high, medium or low"),
        (story(1) + "```\n" + story(2), 3, "never closed"),
        (story(1) + "```\n" + story(2) + "```sh\na\n```\n", 3, "never closed"),
        (story(1) + "<!--\n" + story(2), 3, "never closed"),
    ],
)
def test_a_mistake_is_one_problem_with_its_line_and_fix(text, line, words):
    [problem] = parse(text).problems
    assert problem.line == line
    assert words in f"{problem.cause} {problem.fix}"


@pytest.mark.parametrize(
    ("title", "typed"),
    [("データ", "テ\u3099ータ"), ('Don\'t "try" - now', "Don’t “try” — now"), ("Fix *.py", "Fix \\*.py")],
)
def test_a_title_is_found_however_it_was_saved(title, typed):
    text = f"## G-01 {title}\n## S-01 {title}\n" + story(2, depends=typed, goal=typed)
    editor = editing(text)
    editor.set_heading("S-01", title="Renamed")
    for last in (meaning(text)[-1], meaning(editor.backlog.text)[-1]):
        assert (last["depends"], last["goal_id"]) == (["S-01"], "G-01")


@pytest.mark.parametrize("title", ["S3 — uploads", "(S-01 to S-05) first", "1. Later", "✅ Finished"])
def test_a_section_that_only_resembles_a_story_is_a_section(title):
    assert meaning(f"## {title}\n" + story(1))[0]["section"] == title


@pytest.mark.parametrize(
    ("fields", "warnings"),
    [
        *(({"verify": command}, 1) for command in ("`grep “a b” c`", "pytest —verbose", "`$ make`")),
        ({"verify": "`grep '“a”' $FILE`"}, 0),
        ({"status": "done", "model": "opus"}, 2),
    ],
)
def test_lint_warns_of_what_will_not_do_as_it_seems_to(fields, warnings):
    assert len(advice(parse(story(1, **fields)), has_check=True)) == warnings


def test_a_chain_longer_than_the_stack_is_searched_for_cycles():
    [problem] = parse("".join(story(n, depends=f"S-{n % 3000 + 1}") for n in range(1, 3001))).problems
    assert "cycle" in problem.cause
    assert len(problem.cause) < 200


def test_checkboxes_without_stories_point_to_import():
    with pytest.raises(UserError) as error:
        parse("# Things\n- [ ] one\n- [x] two\n").check()
    assert "todo-loop import TODO.md" in error.value.fix


@pytest.mark.parametrize(
    "text",
    [
        "## Do not add\n- ads\n- telemetry\n\n## Other\n- x\n",
        "**Do not add:**\n\n- ads\n- telemetry\n\nOther words.\n",
        "## 運用\n- 積まない物:\n  - ads\n  - telemetry\n- 他: x\n",
    ],
)
def test_the_do_not_add_list_is_found(text):
    assert parse(text + story(1)).do_not_add == "- ads\n- telemetry"
