"""The headings and checkboxes of a Markdown file, found by GitHub's rules."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from todo_loop.backlog.backlog import CHECKBOX
from todo_loop.backlog.markdown import tidy, without_comments
from todo_loop.backlog.story import Field, State
from todo_loop.exchange.tasks import Mark, Task, single_line, titled

_LINE = re.compile(r".*\n|.+")
_FRONT_MATTER = re.compile(
    r"\ufeff?\s*---[ \t\r]*\n((?:[ \t\r]*\n|#.*\n)*+(?>\w.*?:)(?s:.*?)\n)---[ \t\r]*$", re.M
)
_BOX = re.compile(r"\[([ xX])\]\s+(?=\S)")
# Markdown takes `7.1. [ ]` for more text of item 7, but its writer means a part of it.
_NUMBERED_PART = re.compile(rf"\s*\d+(?:\.\d+)+\.?\s+{_BOX.pattern}")
_NEARLY_A_BOX = re.compile(r"\s*(?:(?:[-*+•・]|\d+[.)])\s*)?[\[［]\s*[xXｘ✓✔~/?!>-]?\s*[\]］](?![(\[:])\s*\S")
_LINE_STANDS_ALONE = re.compile(r"(?:[.:!?。：]\**|  |\\)$")
_STRUCK_OUT = re.compile(r"~~(?:(?!~~).)+~~")
_DEEPEST = 200


@dataclass(eq=False)
class Heading:
    level: int
    text: str
    line: int
    trail: tuple[str, ...]
    """Its own text, after that of the headings above it."""
    tasks: list[Task] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    """The lines under it that belong to no task."""


@dataclass
class Outline:
    headings: list[Heading]
    """The first stands for whatever comes before any heading."""
    left_out: list[int]
    """The numbers of the lines that look like a checkbox and are none."""


@dataclass
class _Item:
    end: int
    label: str = ""
    task: Task | None = None


def outline(text: str) -> Outline:
    return _Reading(text).read()


def without_front_matter(text: str) -> tuple[str, str]:
    """Return the front matter and the rest. Blanks and line feeds keep each character at its place in `text`."""
    text = re.sub(r"\r(?!\n)", "\n", text)
    if not (match := _FRONT_MATTER.match(text)) or _is_a_list_between_rules(match[1]):
        return "", text
    return blanked(text[: match.start(1)]) + match[1], blanked(match[0]) + text[match.end() :]


def _is_a_list_between_rules(text: str) -> bool:
    return bool(CHECKBOX.search(text)) and not re.match(r"[a-z_]+:", text)


def blanked(text: str) -> str:
    return re.sub(r"[^\r\n]+", lambda line: " " * len(line[0]), text)


class _Reading:
    def __init__(self, text: str) -> None:
        self._text = text
        self._lines = _LINE.findall(text)
        self._starts = list(accumulate(map(len, self._lines), initial=0))
        self._headings = [Heading(0, "", -1, ())]
        self._above: list[Heading] = []
        self._items: list[_Item] = []
        self._owners: list[Task | None] = [None] * len(self._lines)
        self._used: set[int] = set()
        self._left_out: list[int] = []

    def read(self) -> Outline:
        parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).disable(["inline", "text_join"])
        tokens = parser.parse(self._text.removeprefix("\ufeff").replace("\xa0", " "))
        for index, token in enumerate(tokens):
            if token.type == "list_item_open" and token.map:
                self._items.append(_Item(token.map[1]))
            elif token.type == "list_item_close":
                self._items.pop()
            elif token.type == "inline" and token.map:
                self._meet(token.content, token.map[0], tokens[index - 1], tokens[index - 2])
            elif token.type == "code_block" and token.map:
                self._look_for_strays(*token.map)
        self._share_out_prose()
        return Outline(self._headings, [line + 1 for line in self._left_out])

    def _meet(self, content: str, line: int, opening: Token, before: Token) -> None:
        if opening.type == "heading_open" and not self._items:
            self._heading(int(opening.tag[1]), _plain(content), line)
            self._used.update(range(*opening.map or (0, 0)))
            return
        lines = content.split("\n")
        first = line
        if before.type == "list_item_open":
            if _BOX.match(content):
                first += self._box(lines, line)
            else:
                self._items[-1].label = _plain(lines[0])
        self._look_for_strays(first, line + len(lines))

    def _heading(self, level: int, text: str, line: int) -> None:
        self._above = [heading for heading in self._above if heading.level < level]
        # The file's own title says nothing that tells one of its sections from another.
        trail = tuple(each.text for each in self._above if each.level > 1 or each is not self._headings[1])
        self._above.append(Heading(level, text, line, (*trail, text)))
        self._headings.append(self._above[-1])

    def _box(self, lines: list[str], line: int) -> int:
        """Take an item's box and title. Return how many lines they fill."""
        count = 1
        while count < len(lines) and _is_wrapped(lines[count - 1], lines[count]):
            count += 1
        item = self._items[-1]
        item.task = self._task(" ".join(lines[:count])[3:], line)
        item.label = item.task.headline
        self._owners[line : item.end] = [item.task] * (item.end - line)
        self._used.update(range(line, line + count))
        return count

    def _look_for_strays(self, start: int, end: int) -> None:
        for line in range(start, end):
            if self._owners[line] and (part := _NUMBERED_PART.match(self._lines[line])):
                self._task(self._lines[line][part.end() :], line)
                self._used.add(line)
            elif _NEARLY_A_BOX.match(self._lines[line]):
                self._left_out.append(line)

    def _task(self, text: str, line: int) -> Task:
        at = self._text.index("[", self._starts[line]) + 1
        ticked = self._text[at] in "xX"
        title = _plain(text).removeprefix("- ") or "…"
        heading, labels = self._headings[-1], [item.label for item in self._items if item.label]
        task = titled(title, State.DONE if ticked else _open_state(title, heading))
        if task.state is State.NEEDS_USER:
            task.add(Field.HANDOFF, "This box is a placeholder. What should be done?")
        task.name, task.trail, task.section = task.title, (*heading.trail, *labels), " › ".join(heading.trail)
        task.marks.append(Mark(slice(at, at + 1), ticked, "x", " "))
        parent = next((item.task for item in reversed(self._items) if item.task), None)
        if labels and not parent:
            task.add(Field.SCOPE, " › ".join([*labels, task.headline]))
        (parent.parts if parent else heading.tasks).append(task)
        return task

    def _share_out_prose(self) -> None:
        details: dict[Task, list[str]] = {}
        starts = [heading.line for heading in self._headings]
        for number, (line, owner) in enumerate(zip(self._lines, self._owners, strict=True)):
            if number in self._used:
                continue
            if owner:
                details.setdefault(owner, []).append(line)
            else:
                self._headings[bisect_right(starts, number) - 1].prose.append(line)
        for task, lines in details.items():
            task.add(Field.SCOPE, tidy("".join(lines)))


def _plain(text: str) -> str:
    return single_line(without_comments(text))


def _is_wrapped(line: str, following: str) -> bool:
    starts_anew = _NUMBERED_PART.match(following) or _NEARLY_A_BOX.match(following)
    return not (_LINE_STANDS_ALONE.search(line) or starts_anew or following.lstrip().startswith("**"))


def _open_state(title: str, heading: Heading) -> State:
    explains_the_boxes = title.startswith("= ") or heading.text.casefold() in (
        "legend",
        "status legend",
        "凡例",
    )
    if explains_the_boxes or _STRUCK_OUT.fullmatch(title):
        return State.CANCELLED
    return State.TODO if title.strip(".…?- ") else State.NEEDS_USER
