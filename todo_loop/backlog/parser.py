"""From the text of TODO.md to a backlog."""

import re
from collections.abc import Iterator

from todo_loop.backlog.backlog import Backlog, Problem
from todo_loop.backlog.goals import is_goal_heading
from todo_loop.backlog.heading import Heading, Unreadable, claimed_id, read_heading
from todo_loop.backlog.markdown import Block, blocks
from todo_loop.backlog.story import Story

# A heading, or what may be a story's heading gone wrong: in a list, in bold, or with full-width marks.
_NEARLY = r"(?:[-*+] (?:\[.\] )?|\d+\. |[\u3000＃][\u3000＃# ]*)?\**[SsＳ][-－]\d"
_LINE = rf"((?: {{0,3}}(#+)|{_NEARLY})[^\r\n]*)"
_FIRST_LINE = re.compile(rf"\ufeff?{_LINE}")
_LATER_LINE = re.compile(rf"\n{_LINE}")
# Only at the margin: an indented one may be a line of a diff.
_SECTION = re.compile(r"#+(?:\s|$)")
_DEEPEST = 6


def parse(text: str, *, earlier: Backlog | None = None) -> Backlog:
    """Read any text; what is wrong with it is in `problems`. Unchanged stories are taken from `earlier`."""
    hidden = list(blocks(text))
    reading = _Reading(text, earlier)
    for match in _headings(text, hidden):
        reading.meet(match.start(1), match[1], len(match[2] or ""))
    reading.end_story(len(text))
    reading.gaps.append(text[reading.reached :])
    for block in hidden:
        if fault := _fault_of(text, block):
            reading.complain(block.start, fault)
    if text.find("\n", 0, -1) < 0 and "\r" in text.rstrip():
        reading.complain(0, Unreadable("the lines end with CR alone.", "Save it with LF or CRLF line ends."))
    return Backlog(reading.gaps, reading.stories, reading.problems(), text=text)


def _headings(text: str, hidden: list[Block]) -> Iterator[re.Match[str]]:
    if first := _FIRST_LINE.match(text):
        yield first
    reached = 0
    for block in hidden:
        yield from (
            match for match in _LATER_LINE.finditer(text, reached, block.start) if match.end() <= block.start
        )
        reached = block.end
    yield from _LATER_LINE.finditer(text, reached)


def _fault_of(text: str, block: Block) -> Unreadable | None:
    if block.is_comment:
        return None if block.closed else Unreadable("this comment is never closed.", "End it with `-->`.")
    fault = Unreadable("this code fence is never closed.", f"End it with a line of {block.marker}.")
    if not block.closed:
        return fault
    # A fence that was left open is closed by the end of a later story's, and would hide the stories between.
    inside = text[block.start : block.end]
    swallowed = re.search(r"\n#+ *S-\d", inside)
    reopened = re.compile(rf"\n[ \t]*{block.marker}\w")
    return fault if swallowed and reopened.search(inside, swallowed.end()) else None


class _Reading:
    def __init__(self, text: str, earlier: Backlog | None) -> None:
        self.gaps: list[str] = []
        self.stories: list[Story] = []
        self.reached = 0
        self._text = text
        self._earlier = {story.id: story for story in earlier.stories} if earlier else {}
        self._faults: list[tuple[int, Unreadable, str | None]] = []
        self._section = ""
        self._open: tuple[Heading, str, int] | None = None

    def meet(self, start: int, line: str, level: int) -> None:
        if level > _DEEPEST or (self._open and self._is_subheading(line, level, self._open)):
            return
        heading = read_heading(line)
        if isinstance(heading, Heading):
            self.end_story(start)
            self.gaps.append(self._text[self.reached : start])
            self.reached, self._open = start, (heading, line, level)
        elif is_goal_heading(line):
            self.end_story(start)
        elif heading:
            self.end_story(start)
            self.complain(start, heading, claimed_id(line))
        elif _SECTION.match(line) and (not self._open or level <= self._open[2]):
            self.end_story(start)
            self._section = " ".join(line.strip("#").split()).removeprefix("\\")

    @staticmethod
    def _is_subheading(line: str, level: int, story: tuple[Heading, str, int]) -> bool:
        return level > story[2] and claimed_id(line) == story[0].id and "|" not in line

    def end_story(self, end: int) -> None:
        if not self._open:
            return
        heading, line, _ = self._open
        text = self._text[self.reached : end]
        story = self._earlier.get(heading.id)
        if not story or story.text != text or story.section != self._section:
            story = Story(*heading, line, text, self._section)
        self.stories.append(story)
        self.reached, self._open = end, None

    def complain(self, position: int, fault: Unreadable, story: str | None = None) -> None:
        self._faults.append((position, fault, story))

    def problems(self) -> list[Problem]:
        found, line, counted = [], 1, 0
        for position, fault, story in sorted(self._faults, key=lambda entry: entry[0]):
            line += self._text.count("\n", counted, position)
            counted = position
            found.append(Problem(line, fault.cause, fault.fix, story))
        return found
