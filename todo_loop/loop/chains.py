"""How much work waits behind each story, so that parallel jobs start on the longest chain."""

from graphlib import TopologicalSorter
from statistics import median

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field
from todo_loop.backlog.words import FINISHED
from todo_loop.times import estimate


def chain_lengths(backlog: Backlog) -> dict[str, float]:
    """A story without an estimate counts as a typical one."""
    seconds = {story.id: estimate(story.value(Field.ESTIMATE)) for story in backlog.stories}
    typical = median([value for value in seconds.values() if value] or [1.0])
    after = {story.id: [each.id for each in backlog.dependents(story)] for story in backlog.stories}
    over = {story.id for story in backlog.stories if story.state in FINISHED}
    lengths: dict[str, float] = {}
    for story in TopologicalSorter(after).static_order():
        own = 0 if story in over else seconds[story] or typical
        lengths[story] = own + max((lengths[each] for each in after[story]), default=0)
    return lengths
