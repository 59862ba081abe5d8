import pytest

from tests.backlog.samples import ENGLISH, meaning, story
from todo_loop.backlog.parser import parse
from todo_loop.backlog.repair import repaired

FIRST, SECOND, THIRD = (each.text for each in parse(ENGLISH).stories)
NEW = story(4, scope="The user's new idea.")


def mended(text):
    return repaired(parse(ENGLISH), parse(text))


@pytest.mark.parametrize("text", [ENGLISH, ENGLISH + NEW, ENGLISH.replace("three times", "twice")])
def test_an_ordinary_edit_is_no_damage(text):
    assert mended(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "",
        "All done!\n",
        ENGLISH[: ENGLISH.index("Back off")],
        ENGLISH.replace(FIRST, ""),
        ENGLISH.replace(SECOND, ""),
        ENGLISH.replace(FIRST, "").replace(SECOND, ""),
        SECOND.join(["## Next week\n\n", THIRD]),
        ENGLISH + SECOND,
        ENGLISH.replace("| doing", "| finished"),
        ENGLISH.replace("three", "thr\ufffd"),
        ENGLISH.replace("- depends: none", "- depends: S-03"),
        ENGLISH.replace("- depends: S-01\n", "- depends: S-44\n"),
    ],
)
def test_damage_alone_is_undone_to_the_byte(text):
    assert mended(text) == ENGLISH


@pytest.mark.parametrize(
    "text",
    [
        "",
        ENGLISH.replace(SECOND, ""),
        ENGLISH.replace("| doing", "| x"),
        ENGLISH + "```\n",
        ENGLISH + story(7, "x"),
    ],
)
def test_a_story_added_meanwhile_is_kept(text):
    result = mended(text + NEW)
    assert [each["id"] for each in meaning(result)] == ["S-01", "S-02", "S-03", "S-04"]
    assert NEW in result


def test_an_edit_under_a_broken_heading_is_kept():
    edited = ENGLISH.replace("three times", "twice")
    assert mended(edited.replace("| doing", "| x")) == edited


def test_a_new_story_with_a_used_id_gets_another():
    stories = meaning(mended("## S-2 Mine\n" + ENGLISH))
    assert [(each["id"], each["title"][:5]) for each in stories[:3]] == [
        ("S-04", "Mine"),
        ("S-01", "Parse"),
        ("S-02", "Retry"),
    ]


def test_a_new_story_with_an_unknown_dependency_waits_for_the_user():
    new = meaning(mended(ENGLISH + story(4, depends="S-44")))[-1]
    assert (new["state"], new["depends"]) == ("needs-user", [])
    assert "depends: S-44" in new["handoff"]


def test_a_renamed_story_keeps_its_dependents():
    stories = meaning(mended(ENGLISH.replace("— Retry failed", "— Repeat")))
    assert (stories[1]["title"], stories[2]["depends"]) == ("Repeat uploads", ["S-01", "S-02"])
