"""What is allowed in TODO.md, but probably not what was meant."""

import re
from collections.abc import Iterator
from functools import lru_cache

from todo_loop.backlog.backlog import Backlog, Problem
from todo_loop.backlog.markdown import mask
from todo_loop.backlog.story import Field, State, Story, verify_commands
from todo_loop.backlog.words import field_named
from todo_loop.errors import nearest

_FINISHED = (State.DONE, State.CANCELLED)
_LABEL = re.compile(r"^(?P<bullet>[-*+] +)?(?P<name>[^\s:：][^\n:：]{0,19})[:：]", re.MULTILINE)


def advice(backlog: Backlog, *, has_check: bool) -> list[Problem]:
    return [
        Problem(backlog.line(story), cause, fix, story.id)
        for story in backlog.stories
        if story.state not in _FINISHED
        for cause, fix in _about(backlog, story, has_check)
    ]


def _about(backlog: Backlog, story: Story, has_check: bool) -> Iterator[tuple[str, str]]:
    for needed in backlog.dependencies(story):
        if needed.state is State.CANCELLED:
            yield (
                f"{story.id} can never start: {needed.id} is cancelled.",
                f"Remove {needed.id} from `depends`.",
            )
    verify = story.value(Field.VERIFY)
    commands = verify_commands(verify)
    if not commands and not has_check:
        yield (
            f"nothing can prove {story.id}, so it will end unverified.",
            "Give it a `verify`, or set `check`.",
        )
    if commands and "\n" in verify and "`" not in verify and "~~~" not in verify:
        yield f"only the first line of {story.id}'s `verify` is run.", "Put each command in backticks."
    for label in _LABEL.finditer(mask(story.body)):
        name = label["name"].strip("*_ ")
        if field_named(name):
            if not label["bullet"]:
                yield f"`{name}:` in {story.id} is plain text, not a field.", "Begin the line with `- `."
        elif label["bullet"] and (close := _misspelled(name.lower())):
            yield f"`{name}` in {story.id} is not a known field.", f"Did you mean `{close}`?"


@lru_cache(maxsize=256)
def _misspelled(name: str) -> str | None:
    close = nearest(name, (field.value for field in Field))
    return close if close and close[0] == name[0] and abs(len(close) - len(name)) <= 2 else None
