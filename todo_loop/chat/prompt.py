"""What a check-in's session is told. Its size does not grow with the backlog."""

from collections import Counter
from contextlib import suppress

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.markdown import without_comments
from todo_loop.backlog.parser import parse
from todo_loop.backlog.waiting import waiting_for_user
from todo_loop.backlog.words import GoalState, Language
from todo_loop.books.books import Books
from todo_loop.chat.profile import profile
from todo_loop.chat.state import ChatState
from todo_loop.chat.turns import Turn
from todo_loop.errors import UserError
from todo_loop.journal.events import Changed
from todo_loop.masking import one_line
from todo_loop.rendering import render

_MOST_LISTED = 8


def prompt(books: Books, state: ChatState, turn: Turn) -> str:
    backlog = parse("")
    with suppress(UserError):
        backlog = books.read()
    goals = [goal for goal in backlog.goals if goal.state is GoalState.ACTIVE][:_MOST_LISTED]
    return render(
        "prompts",
        "chat.md",
        state=state,
        turn=turn,
        now=f"{books.clock.now().astimezone():%A %Y-%m-%d %H:%M}",
        japanese=backlog.language is Language.JA,
        preamble=one_line(without_comments(backlog.preamble[:20_000]), 1200),
        goals=[one_line(f"{goal.title} ({goal.priority}) {goal.context}", 300) for goal in goals],
        work=_recent_work(books, backlog),
        stuck=[
            f"{each.story} [{each.state}] {one_line(each.title, 100)}: {one_line(each.about)}"
            for each in waiting_for_user(backlog)[-_MOST_LISTED:]
        ],
        profile=profile(state).strip(),
        tired_topics=[topic for topic, count in Counter(state.ignored_topics).items() if topic and count > 1],
    )


def _recent_work(books: Books, backlog: Backlog) -> list[str]:
    """The stories that changed last, and then the end of the file."""
    changed = [entry.story for entry in books.journal.find(Changed, last=40) if entry.story]
    names = dict.fromkeys([*reversed(changed), *(story.id for story in backlog.stories[::-1][:_MOST_LISTED])])
    stories = list(filter(None, map(backlog.get, names)))[:_MOST_LISTED]
    return [f"{story.id} [{story.state}] {one_line(story.title, 100)}" for story in stories]
