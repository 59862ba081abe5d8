"""What is allowed in TODO.md, but probably not what was meant."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from todo_loop.backlog.backlog import Backlog, Problem
from todo_loop.backlog.heading import EXAMPLE
from todo_loop.backlog.markdown import mask
from todo_loop.backlog.story import Field, State, Story, verify_commands
from todo_loop.backlog.words import FINISHED, field_named
from todo_loop.errors import nearest
from todo_loop.steering.series import missing_their_goal
from todo_loop.times import estimate

_LABEL = re.compile(r"^(?P<bullet>[-*+] +)?(?P<name>[^\s:：][^\n:：]{0,19})[:：]", re.MULTILINE)
_TYPESET = re.compile(r"(?<!\w)[‘“]|(?<!\S)[–—](?=\w)|[｀\u3000]|\A\$(?= )")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_COLUMNS = ("state", "status", "kind", "model")


def advice(backlog: Backlog, *, has_check: bool, only: Iterable[Story] | None = None) -> list[Problem]:
    lost = {story.id for story in missing_their_goal(backlog)}
    return [
        Problem(backlog.line(story), cause, fix, story.id)
        for story in (backlog.stories if only is None else only)
        for cause, fix in _about(backlog, story, has_check=has_check, lost=story.id in lost)
    ]


def _about(backlog: Backlog, story: Story, *, has_check: bool, lost: bool) -> Iterator[tuple[str, str]]:
    if (word := story.value(Field.REPEAT)) and not story.repeat and story.state is not State.CANCELLED:
        yield f"{story.id} will not repeat: {word[:40]!r} is not known.", "Use daily, weekly or monthly."
    if lost:
        yield (
            f"{story.id} has the goal {story.goal[:80]!r}, which is not in TODO.md.",
            f"Add it with `todo-loop goal add`, or clear it with `todo-loop set {story.id} --goal none`.",
        )
    if story.state not in FINISHED:
        yield from _about_open(backlog, story, has_check)


def _about_open(backlog: Backlog, story: Story, has_check: bool) -> Iterator[tuple[str, str]]:
    if (word := story.value(Field.ESTIMATE)) and estimate(word) is None:
        yield f"{word[:40]!r}, in {story.id}, is not an estimate.", "Write it like 45m or 1.5h."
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
    if commands and re.search(r"[\"'=$(]`", verify.partition("`")[0] + "`"):
        yield (
            f"only what is in backticks in {story.id}'s `verify` is run.",
            "Put the command in a code fence.",
        )
    if typeset := _TYPESET.search(_QUOTED.sub("", "\n".join(commands))):
        yield (
            f"{story.id}'s `verify` has {typeset[0]!r}, which a shell takes for part of a word.",
            "Type the command as in a terminal, with straight quotes and plain hyphens.",
        )
    yield from _about_labels(story)


def _about_labels(story: Story) -> Iterator[tuple[str, str]]:
    for label in _LABEL.finditer(mask(story.body)):
        name = re.sub(r"^(?:\d+[.)]|\[[ xX]\])", "", label["name"]).strip("*_ ")
        if field := field_named(name):
            if not any(item.field is field for item in story.items):
                yield f"`{name}:` in {story.id} is plain text, not a field.", "Begin the line with `- `."
        elif label["bullet"] and name.lower() in _COLUMNS:
            yield f"`{name}:` in {story.id} has no effect.", f"Put it in the heading: `{EXAMPLE}`."
        elif label["bullet"] and (close := _misspelled(name.lower())):
            yield f"`{name}` in {story.id} is not a known field.", f"Did you mean `{close}`?"


@lru_cache(maxsize=256)
def _misspelled(name: str) -> str | None:
    close = nearest(name, (field.value for field in Field))
    return close if close and close[0] == name[0] and abs(len(close) - len(name)) <= 2 else None
