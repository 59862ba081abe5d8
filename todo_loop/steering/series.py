"""A story that repeats and its copies are a series, of which only the newest can come back."""

import re

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, State, Story
from todo_loop.backlog.words import id_number

_COPY = re.compile(r"repeat of (S-\d+)")


def series_of(story: Story) -> str:
    """The ID of its first story."""
    copy = _COPY.match(story.value(Field.SOURCE))
    return copy[1] if copy else story.id


def newest_of_each(backlog: Backlog) -> list[Story]:
    in_order = sorted(backlog.stories, key=lambda story: id_number(story.id))
    return list({series_of(story): story for story in in_order}.values())


def missing_their_goal(backlog: Backlog) -> list[Story]:
    """Those that have yet to run or to repeat."""
    lost = [story for story in backlog.stories if backlog.misses_its_goal(story)]
    newest = {story.id for story in newest_of_each(backlog)} if lost else set()
    return [story for story in lost if story.state is not State.DONE or story.id in newest]
