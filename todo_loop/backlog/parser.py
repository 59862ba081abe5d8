"""From the text of TODO.md to a backlog."""

import re
from collections.abc import Iterator

from todo_loop.backlog.backlog import Backlog, Problem
from todo_loop.backlog.goals import is_goal_heading
from todo_loop.backlog.heading import NOT_A_HEADING, Heading, Unreadable, claimed_id, read_heading
from todo_loop.backlog.markdown import Block, blocks
from todo_loop.backlog.story import Story
from todo_loop.backlog.words import INVISIBLE

# A heading, or what may be a story's heading gone wrong: in a list, in bold, with full-width marks,
# or after a character that does not show.
_NEARLY = rf"(?:[-*+] (?:\[.\] |#+ )?|\d+\. |[\u3000＃\xa0{INVISIBLE}][\u3000＃#\xa0 ]*)?\**[SsＳ][-－]\d"
_LINE = rf"((?: {{0,3}}(#+)|{_NEARLY})[^\r\n]*)"
_FIRST_LINE = re.compile(rf"\ufeff?{_LINE}")
_LATER_LINE = re.compile(rf"\n{_LINE}")
# Only at the margin: an indented one may be a line of a diff.
_SECTION = re.compile(r"#+(?:\s|$)")
_DEEPEST = 6
_UNDERLINE = re.compile(r"\n(===+|---+)[ \t\r]*$", re.MULTILINE)
# A paragraph of one line.
_UNDERLINED = re.compile(r"(?:\A\ufeff?|\n[ \t\r]*\n)(?!\d+[.)] )([^\W_].*+)\Z")
_LONGEST_UNDERLINED = 200
_AFTER_LONE_CR = re.compile(r"\r(?:#+ *S-\d|- \w[\w ]{0,20}[:：])")


def parse(text: str, *, earlier: Backlog | None = None) -> Backlog:
    """Read any text; what is wrong with it is in `problems`. Unchanged stories are taken from `earlier`."""
    hidden = list(blocks(text))
    reading = _Reading(text, earlier)
    for start, line, level in _headings(text, hidden):
        reading.meet(start, line, level)
    reading.end_story(len(text))
    reading.gaps.append(text[reading.reached :])
    for block in hidden:
        if fault := _fault_of(text, block):
            reading.complain(block.start, fault)
    lone = _AFTER_LONE_CR.search(text)
    if lone or (text.find("\n", 0, -1) < 0 and "\r" in text.rstrip()):
        fault = Unreadable("a line ends with CR alone.", "Save it with LF or CRLF line ends.")
        reading.complain(lone.start() if lone else 0, fault)
    return Backlog(reading.gaps, reading.stories, reading.problems(), text=text)


def _headings(text: str, hidden: list[Block]) -> Iterator[tuple[int, str, int]]:
    """Each one's start, line and level. The level is 0 for a line that only looks like a story."""
    marked = [_FIRST_LINE.match(text)]
    underlined = []
    starts, ends = [0, *(block.end for block in hidden)], [*(block.start for block in hidden), len(text)]
    for start, end in zip(starts, ends, strict=True):
        marked += _LATER_LINE.finditer(text, start, end)
        underlined += [_underlined(text, rule) for rule in _UNDERLINE.finditer(text, start, end)]
    found = {match.start(1): (match[1], len(match[2] or "")) for match in marked if match}
    found |= {start: (line, level) for start, line, level in filter(None, underlined)}
    return ((start, *found[start]) for start in sorted(found))


def _underlined(text: str, rule: re.Match[str]) -> tuple[int, str, int] | None:
    if not (above := _UNDERLINED.search(text, max(0, rule.start() - _LONGEST_UNDERLINED), rule.start())):
        return None
    line = above[1].rstrip()
    # People put a rule right under a note, and do not mean a heading by it.
    is_sentence = line.endswith((".", "。", "!", "?"))
    if is_sentence or (rule[1] == "---" and not _names_itself(line)):
        return None
    return above.start(1), line, 1 if rule[1][0] == "=" else 2


def _names_itself(line: str) -> bool:
    return isinstance(read_heading(f"## {line}"), Heading) or is_goal_heading(f"## {line}")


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
        is_underlined = level > 0 and line[0].isalnum()
        heading = NOT_A_HEADING if is_underlined and _names_itself(line) else read_heading(line)
        if isinstance(heading, Heading):
            self.end_story(start)
            self.gaps.append(self._text[self.reached : start])
            self.reached, self._open = start, (heading, line, level)
        elif is_goal_heading(line):
            self.end_story(start)
        elif heading:
            self.end_story(start)
            self.complain(start, heading, claimed_id(line))
        elif (is_underlined or _SECTION.match(line)) and (not self._open or level <= self._open[2]):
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
