import pytest

from tests.goals.samples import goal
from tests.support.night import story
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.parser import parse
from todo_loop.backlog.picking import ready
from todo_loop.backlog.repair import repaired
from todo_loop.backlog.words import GoalState

SHIP = goal(1, "Ship it", "high", "paused", "By May.")


@pytest.mark.parametrize(
    "text",
    [
        SHIP,
        "\ufeff" + SHIP.replace("\n", "\r\n"),
        "###  g-1: Ship it ｜ 高 ｜ 一時停止\n* **背景**： By May.\n",
        "## **G-01** - Ship it | Paused | HIGH | <!-- mine -->\n\nBy May.\n\n---\n",
        "##G-01 Ship it|high|on hold\n- **Context:**\n    By May.\n## Notes\nNot context.\n",
    ],
)
def test_a_goal_reads_the_same_as_people_type_it(text):
    for backlog in (
        parse(text + story(1, goal="g1")),
        parse(story(1, goal="ship  IT") + text.lstrip("\ufeff")),
    ):
        assert backlog.problems == []
        assert backlog.goal_of(backlog.stories[0]).as_json() == parse(SHIP).goals[0].as_json()
        assert "May" not in backlog.stories[0].text + backlog.preamble


def test_a_goal_in_a_fence_or_a_comment_is_none():
    assert not parse(f"```\n{SHIP}```\n<!--\n{SHIP}-->\n").goals


@pytest.mark.parametrize(
    ("text", "words"),
    [("## G-02 Next | pasued\n", "`paused`"), ("## G-02 | low | active\n", "no title"), (SHIP, "twice")],
)
def test_an_unreadable_goal_is_a_problem_with_its_line(text, words):
    [problem] = parse(SHIP + story(1) + text).problems
    assert problem.line == 6 and words in problem.cause + problem.fix


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("## G-1: A | b", "## G-1: A | b | medium | paused"),
        ("## G-1 A | low <!-- x -->", "## G-1 A | low | paused <!-- x -->"),
        ("## G-1 active ｜進行中｜ 高", "## G-1 active ｜paused｜ 高"),
    ],
)
def test_pausing_changes_only_the_state(before, after):
    editor = Editor(parse(f"## S-01 a\r\n{before}\r\nx"), b"")
    editor.set_goal_state("G-01", GoalState.PAUSED)
    assert editor.backlog.text == f"## S-01 a\r\n{after}\r\nx"


def test_a_goals_words_stay_text():
    context = "a\n## S-09 Forged\n## G-09 Forged\n```\n<!--\n- context: b"
    editor = Editor(parse(story(1)), b"")
    editor.add_goal("A | low | done\n## S-08 x", context=context)
    [added] = editor.backlog.goals
    assert (added.title, added.state, added.context) == ("A | low | done ## S-08 x", "active", context)
    assert (len(editor.backlog.stories), editor.backlog.problems) == (1, [])


def test_a_new_goal_takes_neither_a_sections_stories_nor_a_lost_goals():
    editor = Editor(parse("# T\n\n## Phase\n\n### S-01 a\n- goal: G-04\n"), b"")
    assert editor.add_goal("New") == "G-05"
    assert editor.backlog.text.index("G-05") < editor.backlog.text.index("## Phase")


def test_stories_inherit_a_priority_and_wait_for_a_goal_that_is_not_active():
    goals = goal(1, priority="high") + goal(2, state="paused") + goal(3, state="done")
    stories = [
        story(1, goal="gone"),
        story(2, goal="G-01", priority="low"),
        story(3, goal="G-01"),
        story(4, state="doing", goal="G-02"),
        story(5, goal="G-03"),
    ]
    assert [each.id for each in ready(parse(goals + "".join(stories)))] == ["S-03", "S-01", "S-02"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace(SHIP, ""),
        lambda text: text.replace(SHIP, "").replace(story(1), ""),
        lambda text: text.replace("paused", "finished"),
        lambda text: goal(1, "Usurper") + text,
        lambda text: text + "## G-07 New | soon | maybe\n",
    ],
)
def test_damaged_goals_are_put_back_and_other_edits_kept(damage):
    before = parse("# TODO\n\n" + SHIP + goal(2) + story(1) + story(2))
    mended = parse(repaired(before, parse(damage(before.text + story(3)))))
    assert sorted(each.text.strip() for each in mended.goals) == [SHIP.strip(), goal(2).strip()]
    assert ([each.id for each in mended.stories], mended.problems) == (["S-01", "S-02", "S-03"], [])


def test_editing_a_goal_is_no_damage():
    assert repaired(parse(SHIP), parse(goal(1, "Renamed") + goal(2))) is None
