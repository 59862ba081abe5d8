"""Mending a TODO.md that was damaged while a session could write to it."""

import re
from collections import Counter
from collections.abc import Sequence

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor, blank_line_after
from todo_loop.backlog.goals import Goal, Section
from todo_loop.backlog.heading import read_heading
from todo_loop.backlog.markdown import blocks, line_end
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Field, State, Story
from todo_loop.backlog.words import story_id

_UNDECODABLE = "\ufffd"
# Mending one dependency can uncover another cycle.
_ROUNDS = 10


def repaired(before: Backlog, after: Backlog) -> str | None:
    """Return None if `after` is undamaged; else text with `before`'s stories and what else can be kept."""
    if not _damaged(before, after):
        return None
    mended = after
    for step in (
        _without_open_blocks,
        _with_readable_headings,
        _with_distinct_ids,
        _with_lost_stories,
        _with_readable_goals,
        _with_lost_goals,
    ):
        mended = parse(step(before, mended), earlier=mended)
    mended = _with_sound_fields(before, mended)
    return before.text if _damaged(before, mended) else mended.text


def _damaged(before: Backlog, after: Backlog) -> bool:
    if after is before:
        return False
    if before.graph.positions.keys() - after.graph.positions.keys() or _lost_goals(before, after):
        return True
    if _garbled(after.text, before.text) or (before.text.strip() and not after.text.strip()):
        return True
    return bool(after.problems and _causes(after) - _causes(before))


def _causes(backlog: Backlog) -> Counter[str]:
    return Counter(problem.cause for problem in backlog.problems)


def _garbled(new: str, old: str) -> bool:
    return any(mark in new and new.count(mark) > old.count(mark) for mark in (_UNDECODABLE, "\0"))


def _without_open_blocks(before: Backlog, after: Backlog) -> str:
    """Make plain text of a fence or a comment that is never closed."""
    text = after.text
    lines = {problem.line for problem in after.unreadable[:_ROUNDS]}
    for block in reversed(list(blocks(text)) if lines else []):
        if text.count("\n", 0, block.start) + 1 in lines:
            at = block.start + block.is_comment
            text = f"{text[:at]}\\{text[at:]}"
    return text


def _with_readable_headings(before: Backlog, after: Backlog) -> str:
    """Give a lost story its heading back. Any other story that cannot be read is left to the backup."""
    lines = after.text.split("\n")
    known = set(before.text.split("\n"))
    lost = {story.id: story for story in before.stories if not after.get(story.id)}
    for problem in reversed({problem.line: problem for problem in after.unreadable}.values()):
        start = problem.line - 1
        line = lines[start]
        if line in known or not read_heading(line.removeprefix("\ufeff")):
            continue
        if story := lost.pop(problem.story or "", None):
            lines[start] = story.heading + line[len(line.rstrip("\r")) :]
        else:
            following = (index for index in range(problem.line, len(lines)) if re.match("#+ ", lines[index]))
            del lines[start : next(following, len(lines) - (not lines[-1]))]
    return "\n".join(lines)


def _with_distinct_ids(before: Backlog, after: Backlog) -> str:
    """The story that had an ID keeps it. Another story gets a new one, and a mere copy goes."""
    owners: dict[str, Story] = {}
    for story in after.stories:
        old = before.get(story.id)
        owner = owners.setdefault(story.id, story)
        if old and _likeness(story, old) > _likeness(owner, old):
            owners[story.id] = story
    number = max(before.highest_number, after.highest_number)
    pieces, placed = [], set()
    for gap, story in zip(after.gaps, after.stories, strict=False):
        pieces.append(gap)
        if story is owners[story.id] and story.id not in placed:
            placed.add(story.id)
            pieces.append(story.text)
        elif story.title != owners[story.id].title:
            number += 1
            pieces.append(re.sub(r"\d+", story_id(number).removeprefix("S-"), story.text, count=1))
    return "".join(pieces) + after.gaps[-1]


def _likeness(story: Story, old: Story) -> tuple[bool, bool]:
    return story.title == old.title, story.text == old.text


def _with_lost_stories(before: Backlog, after: Backlog) -> str:
    """Put each lost story after the one that it followed, with the lost text around it."""
    survivor = None
    followers: dict[str | None, list[str | Story]] = {}
    for gap, story in zip(before.gaps, [*before.stories, None], strict=True):
        followers.setdefault(survivor, []).extend([gap] if gap.strip() else [])
        if story and after.get(story.id):
            survivor = story.id
        elif story:
            followers[survivor].append(story)
    if survivor is None:
        return _joined([before.text, *_new_pieces(before, after)], before.newline)
    lines = _lines(after.text)
    pieces = _woven(followers[None], _intact(after.gaps[0], before.gaps), lines)
    for story, gap in zip(after.stories, after.gaps[1:], strict=True):
        old = followers.get(story.id, [])
        cut_off = any(isinstance(piece, Story) for piece in old)
        pieces += [_whole(story, before.get(story.id), cut_off=cut_off)]
        pieces += _woven(old, _intact(gap, before.gaps), lines)
    return _joined(pieces, before.newline)


def _with_readable_goals(before: Backlog, after: Backlog) -> str:
    """An old goal gets its heading back. A new one that is unreadable or took an ID is left to the backup."""
    gaps, old = list(after.gaps), {section.id: section for section in before.goals.sections}
    tolerated = {section.text for section, _ in before.goals.faults()}
    rivals: dict[str, list[Section]] = {}
    for section in after.goals.sections:
        rivals.setdefault(section.id, []).append(section)
    for section in reversed(after.goals.sections):
        was = old.get(section.id)
        if section.text in tolerated:
            continue
        if section is not _owner(rivals[section.id], was):
            text = ""
        elif isinstance(section.reading, Goal):
            continue
        else:
            text = (
                was.text[: line_end(was.text, 0)] + section.text[line_end(section.text, 0) :] if was else ""
            )
        gap = gaps[section.gap]
        gaps[section.gap] = gap[: section.start] + text + gap[section.start + len(section.text) :]
    return Backlog(gaps, after.stories, []).text


def _owner(rivals: Sequence[Section], was: Section | None) -> Section:
    title = was.reading.title if was and isinstance(was.reading, Goal) else ""
    return next((each for each in rivals if title in _first_line(each.text)), rivals[0])


def _lost_goals(before: Backlog, after: Backlog) -> list[Goal]:
    return [goal for goal in before.goals if not after.goals.get(goal.id)]


def _with_lost_goals(before: Backlog, after: Backlog) -> str:
    editor = Editor(after, b"")
    for goal in _lost_goals(before, after):
        editor.put_goal(goal.text)
    return editor.backlog.text


def _woven(old: list[str | Story], gap: str, lines: set[str]) -> list[str]:
    """Fit what was between two stories into the text that is there now, each story under its own section."""
    pieces = []
    for index, piece in enumerate(old):
        if isinstance(piece, Story):
            pieces.append(piece.text)
        elif lines.isdisjoint(_lines(piece)):
            pieces.append(piece)
        else:
            later = (gap.find(_first_line(each), 1) for each in old[index + 1 :] if isinstance(each, str))
            cut = next((start for start in later if start > 0), len(gap))
            pieces.append(gap[:cut])
            gap = gap[cut:]
    return [*pieces, gap]


def _lines(text: str) -> set[str]:
    return set(map(str.strip, text.removeprefix("\ufeff").split("\n"))) - {""}


def _new_pieces(before: Backlog, after: Backlog) -> list[str]:
    """What is worth keeping of a file that has none of the old stories: new stories and their sections."""
    if not after.stories:
        return []
    pieces = []
    for gap, story in zip(after.gaps, after.stories, strict=False):
        new_gap = "" if _first_line(gap) in before.text else _intact(gap.removeprefix("\ufeff"), ())
        pieces += [new_gap, _whole(story, None, cut_off=False)]
    return pieces


def _whole(story: Story, old: Story | None, *, cut_off: bool) -> str:
    if not old:
        # A new story that is garbled must not be run. It is left to the backup.
        return "" if _UNDECODABLE in story.text else story.text.replace("\0", "")
    truncated = cut_off and old.text.startswith(story.text.rstrip())
    return old.text if truncated or _garbled(story.text, old.text) else story.text


def _intact(gap: str, old_gaps: Sequence[str]) -> str:
    if not _garbled(gap, "") or gap in old_gaps:
        return gap
    return "".join(line for line in gap.splitlines(keepends=True) if not _garbled(line, ""))


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


def _joined(pieces: list[str], newline: str) -> str:
    filled = [piece for piece in pieces if piece]
    ended = [
        piece if piece.endswith("\n") else piece + blank_line_after(piece).replace("\n", newline)
        for piece in filled[:-1]
    ]
    return "".join(ended + filled[-1:])


def _with_sound_fields(before: Backlog, after: Backlog) -> Backlog:
    """Take back a field that broke the graph. A new story has none to go back to, and waits for the user."""
    editor = Editor(after, b"")
    tolerated = _causes(before)
    for _ in range(_ROUNDS):
        backlog = editor.backlog
        faults = [fault for fault in backlog.graph.faults if fault.field and fault.cause not in tolerated]
        changed = [
            (story.id, field, old.value(field))
            for story in (backlog.stories if faults else ())
            if (old := before.get(story.id)) and story.text != old.text
            for field in {fault.field for fault in faults if story.id in fault.cause}
            if field and story.value(field) != old.value(field)
        ]
        for id, field, value in changed:
            editor.set_field(id, field, value)
        for position, faulty, cause, fix in [] if changed else faults:
            _mend(editor, before, backlog.stories[position], faulty or Field.DEPENDS, f"{cause} {fix}")
    return editor.backlog


def _mend(editor: Editor, before: Backlog, story: Story, field: Field, problem: str) -> None:
    old = before.get(story.id)
    if old and field is Field.DEPENDS:
        # Its own text is as it was, so the story that it names by title was renamed.
        editor.set_field(story.id, field, ", ".join(needed.id for needed in before.dependencies(old)))
        return
    editor.set_field(story.id, field, "")
    note = f"`{field}: {story.value(field)}` was taken out, because {problem}"
    editor.write(story.id, Field.HANDOFF, note, "")
    editor.set_state(story.id, State.NEEDS_USER)
