import pytest

from tests.backlog.samples import ENGLISH, JAPANESE, editing, meaning, story
from todo_loop.backlog.story import Draft, Field, Kind, State
from todo_loop.errors import UserError


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "##s-1:todo｜Build｜ Opus ｜ TODO  <!-- x -->\r\n",
            "##s-1:todo｜Build｜ Opus ｜ done  <!-- x -->\r\n",
        ),
        ("## S-1 a | b", "## S-1 a | b | build | default | done"),
        ("## S-1 読む\n- 範囲: x\n", "## S-1 読む | 実装 | default | done\n- 範囲: x\n"),
    ],
)
def test_a_new_state_changes_only_that_word(before, after):
    editor = editing(before)
    editor.set_state("S-01", State.DONE)
    assert editor.backlog.text == after
    editor.restore_heading("S-01", before.splitlines()[0])
    assert editor.backlog.text == before


def test_a_new_title_keeps_those_who_named_the_old_one():
    editor = editing(ENGLISH)
    editor.set_heading("S-02", title="Retry | twice\nonly", kind=Kind.RESEARCH, model="codex:o3")
    _, second, third = meaning(editor.backlog.text)
    assert (second["title"], second["kind"], second["model"]) == (
        "Retry | twice only",
        "research",
        "codex:o3",
    )
    assert third["depends"] == ["S-01", "S-02"]


def test_a_new_field_follows_the_storys_language_and_bullets():
    editor = editing("## S-01 読む\r\n* 範囲: x\r\n* 引き継ぎ:\r\n\r\n---\r\n")
    editor.set_field("S-01", Field.EVIDENCE, "a\nb")
    assert (
        editor.backlog.text == "## S-01 読む\r\n* 範囲: x\r\n* 証跡: a\r\n  b\r\n* 引き継ぎ:\r\n\r\n---\r\n"
    )


def test_setting_the_last_field_keeps_the_paragraphs_after_it():
    editor = editing(story(1, handoff="old") + "My notes.\n")
    editor.set_field("S-01", Field.HANDOFF, "new")
    assert editor.backlog.text == story(1, handoff="new") + "My notes.\n"


def test_the_supervisor_replaces_only_its_own_text():
    editor = editing(story(1, handoff="mine"))
    ours = editor.write("S-01", Field.HANDOFF, "first\ntry", "")
    editor.replace_text(editor.backlog.text.replace("try\n", "try\n  mine too\n"))
    ours = editor.write("S-01", Field.HANDOFF, "second", ours)
    assert editor.backlog.stories[0].value(Field.HANDOFF) == "mine\nmine too\nsecond"

    editor.replace_text(editor.backlog.text.replace("second", "second, but see me"))
    editor.write("S-01", Field.HANDOFF, "third", ours)
    assert editor.backlog.stories[0].value(Field.HANDOFF) == "mine\nmine too\nsecond, but see me\nthird"


def test_dependencies_are_added_to_the_users_own_words():
    editor = editing(
        story(1) + story(2) + story(3, depends="Story 1 (why)") + story(4, depends="none (free)")
    )
    editor.add_dependencies("S-03", ["S-01", "S-02"])
    editor.add_dependencies("S-04", ["S-02"])
    assert "- depends: Story 1 (why), S-02\n" in editor.backlog.text
    assert [each["depends"] for each in meaning(editor.backlog.text)[2:]] == [["S-01", "S-02"], ["S-02"]]


def test_drafts_get_unused_ids_and_their_keys_are_resolved():
    editor = editing(ENGLISH)
    drafts = [Draft("One", depends=("two", "s-1")), Draft("Two", key="two")]
    assert editor.add(drafts, after="S-01", taken=8) == ["S-09", "S-10"]
    stories = meaning(editor.backlog.text)
    assert [each["id"] for each in stories] == ["S-01", "S-09", "S-10", "S-02", "S-03"]
    assert (stories[1]["depends"], stories[1]["section"]) == (["S-10", "S-01"], "Uploader")


def test_a_new_section_is_in_the_files_language_after_the_old_text():
    editor = editing(JAPANESE.rstrip())
    editor.add([Draft("調べる", Kind.RESEARCH)], section="積み足し", above="案 → S-03")
    assert editor.backlog.text == JAPANESE + (
        "\n## 積み足し\n\n案 → S-03\n\n## S-03 — 調べる | 調査 | default | todo\n"
        "- 範囲:\n- 完了条件:\n- 検証:\n- 依存: なし\n- 外部作用: なし\n- 証跡:\n- 引き継ぎ:\n"
    )


def test_a_new_section_is_no_part_of_a_top_level_story():
    editor = editing("# S-01 Big\n- handoff: x\n")
    editor.add([Draft("Two")], section="More")
    first, second = meaning(editor.backlog.text)
    assert (first["handoff"], second["section"]) == ("x", "More")


@pytest.mark.parametrize(
    "drafts",
    [
        [Draft(" \n")],
        [Draft("A", model="opus | done")],
        [Draft("A", depends=("S-04",))],
        [Draft("A", key="a", depends=("b",)), Draft("B", key="b", depends=("a",))],
        [Draft("A", fields={Field.PRIORITY: "urgent"})],
    ],
)
def test_bad_drafts_are_refused_and_add_nothing(drafts):
    editor = editing(ENGLISH)
    with pytest.raises(UserError):
        editor.add(drafts)
    assert editor.backlog.text == ENGLISH


def test_a_new_story_does_not_make_a_title_ambiguous():
    editor = editing(ENGLISH)
    editor.add([Draft("Retry failed uploads")])
    assert meaning(editor.backlog.text)[2]["depends"] == ["S-01", "S-02"]
