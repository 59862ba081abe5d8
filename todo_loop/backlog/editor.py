"""Changes to TODO.md that touch only the characters that they mean to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from todo_loop.backlog import goals, heading
from todo_loop.backlog.backlog import Backlog, story_language
from todo_loop.backlog.drafts import field_value, model_text, section_text, stories_text, title_text
from todo_loop.backlog.fields import Item, indented, written_value
from todo_loop.backlog.markdown import escape, line_end, mask, tidy, without_comments
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Draft, Field, Kind, Language, State, Story
from todo_loop.backlog.words import GoalState, Priority, id_number, is_nothing, spelled, story_id
from todo_loop.errors import UserError

_ORDER = {field: rank for rank, field in enumerate(Field)}


class Editor:
    def __init__(self, backlog: Backlog, original: bytes) -> None:
        self.backlog = backlog
        self.original = original

    def set_state(self, id: str, state: State) -> None:
        story = self.backlog.require(id)
        if story.state is not state:
            self._set_columns(story, {heading.STATE: state.value})

    def set_heading(
        self, id: str, *, title: str | None = None, kind: Kind | None = None, model: str | None = None
    ) -> None:
        story = self.backlog.require(id)
        changes = {}
        if title not in (None, story.title):
            changes[heading.TITLE] = title_text(title)
        if kind not in (None, story.kind):
            changes[heading.KIND] = spelled(kind, self._language(story))
        if model not in (None, story.model):
            changes[heading.MODEL] = model_text(model)
        old = self.backlog
        if changes:
            self._set_columns(story, changes)
        if heading.TITLE in changes:
            self._keep_dependencies(old)

    def restore_heading(self, id: str, line: str) -> None:
        story = self.backlog.require(id)
        self._put(story, line + story.text[len(story.heading) :])

    def copy_body(self, id: str, original: Story) -> None:
        """Give a story the text that is under another's heading."""
        story = self.backlog.require(id)
        ending = story.text[len(story.text.rstrip()) :]
        self._put(story, story.heading + original.text[len(original.heading) :].rstrip() + ending)

    def set_field(self, id: str, field: Field, text: str) -> None:
        story = self.backlog.require(id)
        if story.value(field) == tidy(text):
            return
        items = _items(story, field)
        if not items:
            self._insert_field(story, field, text)
            return
        value = field_value(field, text, self._language(story), items[0].indent)
        edits = [(items[0].value_start, items[0].end, value)]
        self._splice(story, edits + [(item.value_start, item.end, "") for item in items[1:]])

    def write(self, id: str, field: Field, text: str, replacing: str) -> str:
        """Put our text in a field in place of our earlier text, and keep the user's. Return it as stored."""
        story, text = self.backlog.require(id), tidy(text)
        if is_nothing(text):
            text = ""
        items = _items(story, field)
        if not items or (replacing and story.value(field) == replacing and items[-1].end == items[0].far_end):
            self.set_field(id, field, text)
            return text
        item = items[-1]
        raw = story.text[len(story.heading) :][item.value_start : item.end].replace("\r\n", "\n")
        kept = _without_lines(raw, escape(replacing)) if replacing else raw
        if is_nothing(without_comments(kept).strip()) and "<!--" not in kept:
            value = written_value(text, item.indent) if text or kept != raw else raw
        elif not text or _without_lines(kept, escape(text)) != kept:
            value = kept
        else:
            value = kept + indented(escape(text).split("\n"), item.indent)
        if value != raw:
            self._splice(story, [(item.value_start, item.end, value)])
        return text

    def add_dependencies(self, id: str, ids: Iterable[str]) -> None:
        story = self.backlog.require(id)
        present = self.backlog.graph.references(self.backlog.position(story))
        wanted = dict.fromkeys(self.backlog.require(each).id for each in ids)
        new = ", ".join(each for each in wanted if each not in present)
        if not new:
            return
        if not (value := story.value(Field.DEPENDS)):
            self.set_field(id, Field.DEPENDS, new)
            return
        item = _items(story, Field.DEPENDS)[-1]
        on_one_line = present and "\n" not in value
        addition = f", {new}" if on_one_line else indented([new], item.indent)
        self._splice(story, [(item.end, item.end, addition)])

    def add(
        self,
        drafts: Sequence[Draft],
        *,
        after: str | None = None,
        section: str | None = None,
        above: str = "",
        taken: int = 0,
    ) -> list[str]:
        """Add stories after the story `after`, or at the end. Their numbers are above `taken` too."""
        if not drafts:
            return []
        old = self.backlog
        first = max(old.highest_number, taken) + 1
        ids = [story_id(number) for number in range(first, first + len(drafts))]
        neighbour = old.require(after) if after else next(reversed(old.stories), None)
        # At another level the new stories would look like part of their neighbour, or end its section.
        level = heading.level(neighbour.heading) if neighbour else 2
        new = section_text(section, above, min(level, 2)) + stories_text(drafts, ids, old, level)
        cut = self._end_of(old.require(after)) if after else len(old.text)
        self._adopt(self._with_block(cut, new), ids)
        self._keep_dependencies(old)
        return ids

    def add_goal(
        self,
        title: str,
        *,
        priority: Priority = Priority.MEDIUM,
        context: str = "",
        state: GoalState = GoalState.ACTIVE,
    ) -> str:
        """Add a goal after the others, or above the stories, and return its ID."""
        old, title = self.backlog, title_text(title, "goal")
        if same := old.goals.get(title):
            raise UserError(
                f"{same.id} is already called {title[:80]!r}.", fix="Give this one another title."
            )
        # The stories of a goal that is gone must not fall to the next new one.
        named = filter(None, map(goals.named_id, {story.goal for story in old.stories}))
        taken = [*named, *(section.id for section in old.goals.sections)]
        id = goals.goal_id(max(map(id_number, taken), default=0) + 1)
        self.put_goal(goals.goal_text(id, title, priority, state, context, old.language))
        return id

    def put_goal(self, text: str) -> None:
        """Add the text of a goal's section as it is."""
        block = text.replace("\r\n", "\n").rstrip() + "\n"
        self.backlog = self._with_block(_place_for_goal(self.backlog), block)

    def set_goal_state(self, name: str, state: GoalState) -> None:
        goal, text = self.backlog.goals.require(name), self.backlog.text
        if goal.state is not state:
            section = next(each for each in self.backlog.goals.sections if each.reading is goal)
            start = self.backlog.offset(section.gap) + section.start
            self.replace_text(
                text[:start] + goals.heading_with(goal, state) + text[start + len(goal.heading) :]
            )

    def replace_text(self, text: str) -> None:
        mark = "\ufeff" if self.backlog.gaps[0].startswith("\ufeff") and not text.startswith("\ufeff") else ""
        self.backlog = parse(mark + text, earlier=self.backlog)

    def _adopt(self, backlog: Backlog, added: list[str]) -> None:
        new = set(added)
        if problem := next((each for each in backlog.problems if each.story in new), None):
            raise UserError(f"The new stories cannot be added: {problem.cause}", fix=problem.fix)
        self.backlog = backlog

    def _keep_dependencies(self, old: Backlog) -> None:
        """Put an ID in place of each title that has stopped naming one story."""
        new = self.backlog
        for position in {fault.position for fault in new.graph.faults if fault.field is Field.DEPENDS}:
            if story := old.get(new.stories[position].id):
                value = story.value(Field.DEPENDS)
                for needed in old.dependencies(story):
                    if needed.id not in new.graph.references(position):
                        title = r"\s+".join(map(re.escape, needed.title.split()))
                        value, found = re.subn(title, needed.id, value, flags=re.IGNORECASE)
                        if not found:
                            value = ", ".join(old.graph.references(old.position(story)))
                self.set_field(story.id, Field.DEPENDS, value)

    def _end_of(self, story: Story) -> int:
        return self.backlog.offset(self.backlog.position(story) + 1)

    def _with_block(self, cut: int, block: str) -> Backlog:
        old = self.backlog
        head, tail = old.text[:cut], old.text[cut:]
        addition = blank_line_after(head) + block + ("\n" if tail else "")
        return parse(head + addition.replace("\n", old.newline) + tail, earlier=old)

    def _language(self, story: Story) -> Language:
        return story_language(story) or self.backlog.language

    def _set_columns(self, story: Story, changes: dict[int, str]) -> None:
        self.restore_heading(story.id, heading.with_columns(story.heading, changes, self._language(story)))

    def _insert_field(self, story: Story, field: Field, text: str) -> None:
        """Put a field after the nearest one that comes before it, or else after the story's last line."""
        language, body = self._language(story), story.text[len(story.heading) :]
        earlier = [item for item in story.items if _ORDER[item.field] < _ORDER[field]]
        like = next(reversed(earlier or story.items), None)
        indent, bullet = (like.indent, like.bullet) if like else ("", "- ")
        at = like.far_end if like else line_end(body, len(re.sub(r"\n---+\Z", "", body.rstrip()).rstrip()))
        line = f"{indent}{bullet}{spelled(field, language)}:{field_value(field, text, language, indent)}"
        self._splice(story, [(at, at, f"\n{line}")])

    def _splice(self, story: Story, edits: list[tuple[int, int, str]]) -> None:
        """Replace spans of the story's body, which are given in order."""
        body = story.text[len(story.heading) :]
        newline = "\r\n" if body.startswith("\r\n") else "\n" if body else self.backlog.newline
        for start, end, text in reversed(edits):
            body = body[:start] + text.replace("\n", newline) + body[end:]
        self._put(story, story.heading + body)

    def _put(self, story: Story, text: str) -> None:
        if text == story.text:
            return
        alone = parse(text)
        whole = [(each.id, each.text) for each in alone.stories] == [(story.id, text)]
        if whole and not alone.unreadable and not self.backlog.unreadable:
            self.backlog = self.backlog.with_story(replace(alone.stories[0], section=story.section))
        else:
            end, old = self._end_of(story), self.backlog.text
            self.replace_text(old[: end - len(story.text)] + text + old[end:])


def blank_line_after(text: str) -> str:
    """The line ends that `text` lacks for a heading to follow it."""
    ending = text[-4:].removeprefix("\ufeff").replace("\r", "")
    return "" if not ending or ending.endswith("\n\n") else "\n" if ending.endswith("\n") else "\n\n"


def _place_for_goal(backlog: Backlog) -> int:
    """Never between a section's heading and the stories that are nested in it."""
    last = next(reversed(backlog.goals.sections), None)
    gap = last.gap if last else 0
    end = last.start + len(last.text) if last else len(backlog.gaps[0])
    nested = gap < len(backlog.stories) and heading.level(backlog.stories[gap].heading) > 2
    if nested and end == len(backlog.gaps[gap]):
        above = re.finditer(r"(?m)^## ", mask(backlog.gaps[gap]))
        end = max((match.start() for match in above), default=end)
    return backlog.offset(gap) + end


def _items(story: Story, field: Field) -> list[Item]:
    return [item for item in story.items if item.field is field]


def _without_lines(raw: str, text: str) -> str:
    """Remove the last run of whole lines that says `text`, however it has been indented since."""
    lines, wanted = raw.split("\n"), [line.strip() for line in text.split("\n")]
    bare = [line.strip() for line in lines]
    for start in range(len(lines) - len(wanted), -1, -1):
        if bare[start] == wanted[0] and bare[start : start + len(wanted)] == wanted:
            rest = lines[start + len(wanted) :]
            kept = "\n".join([*(lines[:start] or [""]), *rest])
            return kept.rstrip()
    return raw
