import pytest

from tests.backlog.samples import story
from todo_loop.backlog.parser import parse
from todo_loop.backlog.picking import ready, why_waiting


def picked(*stories):
    return [int(each.id[2:]) for each in ready(parse("".join(stories)))]


def test_interrupted_work_goes_first_then_priority_then_file_order():
    stories = story(1, priority="low"), story(5), story(2), story(3, priority="高"), story(4, "doing")
    assert picked(*stories) == [4, 3, 5, 2, 1]


@pytest.mark.parametrize(
    ("needed", "evidence", "state", "starts"),
    [
        ("done", "", "todo", True),
        ("done", "", "approved", True),
        ("awaiting-approval", "tests pass", "todo", True),
        ("awaiting-approval", "", "todo", False),
        ("awaiting-approval", "tests pass", "approved", False),
        ("cancelled", "", "todo", False),
        ("blocked", "tests pass", "todo", False),
    ],
)
def test_a_dependency_counts_once_its_work_is_finished(needed, evidence, state, starts):
    assert (2 in picked(story(1, needed, evidence=evidence), story(2, state, depends="S-01"))) is starts


def test_the_users_stories_go_before_refilled_ones_of_the_same_priority():
    stories = story(1, source="refill (bugs)"), story(2), story(3, source="refill (bugs)", priority="high")
    assert picked(*stories) == [3, 2, 1]


def test_a_story_of_a_person_is_skipped():
    assert picked(story(1, assignee="me"), story(2, assignee="Claude"), story(3, "doing", assignee="me")) == [
        2
    ]


def test_a_waiting_story_says_for_what():
    backlog = parse(story(1, "blocked") + story(2, depends="S-01, S-09") + story(3))
    assert [why_waiting(backlog, each) for each in backlog.stories] == [
        "it is blocked",
        "it waits for S-01 (blocked), S-09 (missing)",
        None,
    ]
