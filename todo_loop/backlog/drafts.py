"""The text of new stories."""

import re
from collections.abc import Mapping, Sequence

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.depends import references
from todo_loop.backlog.fields import written_value
from todo_loop.backlog.goals import is_goal_heading
from todo_loop.backlog.heading import read_heading
from todo_loop.backlog.markdown import escape, tidy
from todo_loop.backlog.story import Draft, Field, Language
from todo_loop.backlog.words import nothing, spelled
from todo_loop.errors import UserError

_ALWAYS_WRITTEN = frozenset(list(Field)[: list(Field).index(Field.HANDOFF) + 1])


def title_text(title: str, of: str = "story") -> str:
    if line := " ".join(tidy(title).split()):
        return line
    raise UserError(f"A {of} needs a title.", fix="Give it one that says what to do.")


def model_text(model: str) -> str:
    if re.fullmatch(r"\w[\w.:/@\[\]+-]*", name := model.strip()):
        return name
    raise UserError(f"{model[:80]!r} is not a model's name.", fix="Use one such as opus, sonnet or default.")


def field_value(field: Field, text: str, language: Language, indent: str = "") -> str:
    """What follows the colon. An empty `depends` or `effects` says so, lest it look forgotten."""
    empty = nothing(language) if field in (Field.DEPENDS, Field.EFFECTS) else ""
    return written_value(tidy(text) or empty, indent)


def stories_text(drafts: Sequence[Draft], ids: Sequence[str], backlog: Backlog, level: int) -> str:
    names = {title_text(draft.title): id for draft, id in zip(drafts, ids, strict=True)}
    names = {
        title: id for title, id in names.items() if not (backlog.get(title) or backlog.graph.titled(title))
    }
    names |= {draft.key: id for draft, id in zip(drafts, ids, strict=True) if draft.key}
    return "\n".join(
        "#" * level + _story_text(draft, id, _depends(draft, names, backlog), backlog.language)
        for draft, id in zip(drafts, ids, strict=True)
    )


def section_text(title: str | None, above: str, level: int) -> str:
    paragraphs = [title and f"{'#' * level} {section_title(title)}", prose_text(above)]
    return "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph)


def section_title(title: str) -> str:
    line = " ".join(tidy(title).replace("|", "/").replace("｜", "/").split())
    return f"\\{line}" if read_heading(f"## {line}") or is_goal_heading(f"## {line}") else line


def prose_text(text: str) -> str:
    """Outside text, safe to put between stories."""
    # Only at the margin is a line taken for a story that lost its marks, or for a heading's underline.
    return "\n".join(
        f" {line}"
        if re.match(r"(?:===|---)", line) or (line[:1] not in "# " and read_heading(line))
        else line
        for line in escape(tidy(text)).split("\n")
    )


def _depends(draft: Draft, names: Mapping[str, str], backlog: Backlog) -> list[str]:
    """Each entry is a key, or whatever a person may write in the field."""
    ids: list[str] = []
    for entry in draft.depends:
        if entry in names:
            ids.append(names[entry])
            continue
        for name in references(entry.strip(), backlog.graph.titled):
            if not (story := backlog.get(name)):
                raise UserError(
                    f"{draft.title[:80]!r} depends on {name[:80]!r}, which is not a story.",
                    fix="Use the ID or the exact title of one in `todo-loop list`.",
                )
            ids.append(story.id)
    return ids


def _story_text(draft: Draft, id: str, depends: list[str], language: Language) -> str:
    columns = [title_text(draft.title), spelled(draft.kind, language), model_text(draft.model), draft.state]
    values = {**draft.fields, Field.DEPENDS: ", ".join(dict.fromkeys(depends))}
    return f" {id} — {' | '.join(columns)}\n" + "".join(
        f"- {spelled(field, language)}:{field_value(field, values.get(field, ''), language)}\n"
        for field in Field
        if field in _ALWAYS_WRITTEN or values.get(field)
    )
