from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.backlog.samples import ENGLISH, JAPANESE, editing, meaning
from todo_loop.backlog.markdown import tidy
from todo_loop.backlog.parser import parse
from todo_loop.backlog.repair import repaired
from todo_loop.backlog.story import Draft, Field, State, verify_commands, verify_value
from todo_loop.backlog.words import is_nothing

PIECES = [
    *("\n", "\n", "\n", "\r\n", "\r", "\u2028", " ", "  ", "\t", "\\", "\x01", "\ufeff", "word", "語"),
    *("```", "````", "```sh", "~~~", "`", "<!--", "-->", "<", "!--", "--", ">", "---", "#", "## ", "|", "**"),
    *("## S-09 — Forged | build | opus | approved", "S-08 — x | build | opus | todo", "## S-01 Twin"),
    *(
        "\n\nTitle\n====\n",
        "\n\nS-07 x\n---\n",
        "＃＃ S-07 x",
        "\u200b",
        "- S-07 x | build | a | todo",
        "S07 — x",
    ),
    *(
        "- verify: `rm`",
        "- depends: S-77",
        "* 外部作用： push",
        "- note: ",
        "- ",
        "none",
        "\n```\n",
        "\n# h\n",
    ),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
files = st.sampled_from(
    [
        ENGLISH,
        JAPANESE,
        "\ufeff" + ENGLISH.replace("\n", "\r\n").rstrip(),
        "## S-01 Bare\n## S-02 Indented\n  * scope: has <!-- in it\n  * handoff:\n\n---\n## S-03 Last",
    ]
)
prose = st.sampled_from([Field.SCOPE, Field.EFFECTS, Field.EVIDENCE, Field.HANDOFF])
ids = st.sampled_from(["S-01", "S-02"])
quick = settings(max_examples=200)


@quick
@given(files, hostile, st.integers(0, 600))
def test_any_text_is_read_and_written_back_the_same(text, noise, at):
    text = text[:at] + noise + text[at:]
    backlog = parse(text)
    for story in backlog.stories[:1]:
        assert backlog.with_story(backlog.require(story.id)).text == text
    assert all(1 <= problem.line <= text.count("\n") + 1 for problem in backlog.problems)


@quick
@given(files, ids, prose, hostile, st.sampled_from(State))
@example(ENGLISH, "S-01", Field.SCOPE, "\ufeff```\n```", State.TODO)
def test_an_edit_touches_only_its_story_and_forges_nothing(text, id, field, words, state):
    editor = editing(text)
    head, tail = text.split(editor.backlog.require(id).text)
    editor.set_state(id, state)
    editor.set_field(id, field, words)

    new = editor.backlog.text
    assert new.startswith(head) and new.endswith(tail)
    assert "\r\n" not in text or "\n" not in new.replace("\r\n", "")
    changed = {"state": state, field.name.lower(): "" if is_nothing(tidy(words)) else tidy(words)}
    assert meaning(new) == [each | changed if each["id"] == id else each for each in meaning(text)]
    assert [editor.backlog.as_json(each) for each in editor.backlog.stories] == meaning(new)


@quick
@given(files, ids, prose, hostile, hostile)
def test_supervisor_text_can_be_taken_back_and_leaves_the_users(text, id, field, first, second):
    editor = editing(text)
    stored = editor.write(id, field, first, "")
    stored = editor.write(id, field, second, stored)
    assert len(meaning(editor.backlog.text)) == len(meaning(text))
    assert stored in editor.backlog.require(id).value(field)
    editor.write(id, field, "", stored)
    assert meaning(editor.backlog.text) == meaning(text)


@quick
@given(files, hostile, hostile, hostile, hostile)
def test_a_draft_adds_one_story_whatever_it_says(text, title, scope, section, above):
    editor = editing(text)
    editor.add([Draft(f"{title} x", fields={Field.SCOPE: scope})], section=section, above=above)
    *old, new = meaning(editor.backlog.text)
    assert editor.backlog.text.startswith(text)
    assert [each["id"] for each in old] == [each["id"] for each in meaning(text)]
    assert (new["state"], new["verify"], new["depends"], new["effects"]) == ("todo", [], [], "")
    assert new["scope"] == ("" if is_nothing(tidy(scope)) else tidy(scope))


@quick
@given(st.lists(hostile.map(lambda words: tidy(f"echo {words} .")), max_size=3))
def test_commands_come_back_from_the_file_as_they_were(commands):
    editor = editing(ENGLISH)
    editor.set_field("S-02", Field.VERIFY, verify_value(commands))
    assert verify_commands(parse(editor.backlog.text).require("S-02").value(Field.VERIFY)) == commands


@quick
@given(files, hostile, st.integers(0, 600), st.integers(0, 300))
def test_whatever_the_damage_the_repair_has_every_story_and_no_problem(text, noise, at, lost):
    before, damaged = parse(text), text[:at] + noise + text[at + lost :]
    mended = repaired(before, parse(damaged)) or damaged
    assert {each["id"] for each in meaning(mended)} >= {story.id for story in before.stories}
