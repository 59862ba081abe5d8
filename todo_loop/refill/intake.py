"""From the stories that a session suggests to drafts that can be added. Nothing here reads or writes."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Draft, Field, Priority, State, Story
from todo_loop.backlog.words import is_nothing
from todo_loop.errors import UserError
from todo_loop.masking import one_line
from todo_loop.refill.results import Suggestion

_SET_UP = re.compile(
    r"todo-loop\.toml|TODO-lens\.md|todo-loop/(?:config\.toml|lens|passes|[\w-]+\.sh)|-addon\.md"
    r"|\b(?:pre-run|pre-refill|collect)\.sh|plugins/todo-loop"
)

# A suggestion by its position, or a story of the backlog by its ID.
Target = int | str


@dataclass(frozen=True)
class Intake:
    drafts: list[Draft]
    names: list[tuple[str, str]]
    """The key and the title that the session gave each draft."""
    remarks: list[str]
    """A line for each thing that was left out."""


def refusal(cause: str) -> UserError:
    return UserError(cause, fix="Try again.")


def take(
    suggestions: Sequence[Suggestion],
    backlog: Backlog,
    *,
    known: Iterable[Story],
    model: str,
    room: int | None = None,
    source: str = "",
    check_is_red: bool = False,
) -> Intake:
    """Drop what repeats a `known` story or has no room, and raise if the rest cannot be added as a whole."""
    drafts = [_draft(each, model, source, check_is_red) for each in suggestions]
    for draft in drafts:
        _require_legible(draft)
    stands_for = _originals(drafts, known)
    needs = _needs(drafts, stands_for, backlog)
    kept, left_out = _choose(drafts, needs, backlog, len(drafts) if room is None else room)
    for position, target in enumerate(stands_for):
        if target != position:
            left_out[position] = f"it repeats {target if isinstance(target, str) else 'another new story'}"
    remarks = [f"Left out {_named(drafts[position])}: {why}." for position, why in sorted(left_out.items())]
    remarks += [
        f"{_named(drafts[position])} lost its `verify`, which names a guarded command."
        for position in kept
        if not is_nothing(suggestions[position].verify) and not drafts[position].fields[Field.VERIFY]
    ]
    return Intake(
        [replace(drafts[at], key=_key(at), depends=tuple(map(_key, needs[at]))) for at in kept],
        [(drafts[at].key, drafts[at].title) for at in kept],
        remarks,
    )


def _draft(suggestion: Suggestion, model: str, source: str, check_is_red: bool) -> Draft:
    draft = suggestion.as_draft(model)
    fields = {**draft.fields, Field.SOURCE: source}
    if suggestion.repairs_check and check_is_red:
        fields[Field.PRIORITY] = Priority.HIGH.value
    has_effects = not is_nothing(suggestion.effects)
    named = _SET_UP.search(f"{suggestion.title}\n{suggestion.scope}\n{suggestion.effects}")
    if not (suggestion.changes_setup or (has_effects and named)):
        return replace(draft, fields=fields)
    if not has_effects:
        fields[Field.EFFECTS] = fields[Field.SCOPE] or draft.title
    return replace(draft, fields=fields, state=State.AWAITING_APPROVAL)


def _require_legible(draft: Draft) -> None:
    if not draft.title:
        raise refusal("a story has no title")
    if any("\ufffd" in text for text in (draft.title, *draft.fields.values())):
        raise refusal(f"{_named(draft)} holds U+FFFD, the mark of garbled text")


def _originals(drafts: Sequence[Draft], known: Iterable[Story]) -> list[Target]:
    """For each draft, the first story with its title, which is usually itself."""
    first: dict[str, Target] = {_plain(story.title): story.id for story in known}
    return [first.setdefault(_plain(draft.title), position) for position, draft in enumerate(drafts)]


def _needs(
    drafts: Sequence[Draft], stands_for: Sequence[Target], backlog: Backlog
) -> dict[int, list[Target]]:
    """What each draft that is no repeat depends on."""
    by_key: dict[str, list[Target]] = {}
    for draft, target in zip(drafts, stands_for, strict=True):
        by_key.setdefault(_plain(draft.key), []).append(target)
    by_title = {_plain(draft.title): [target] for draft, target in zip(drafts, stands_for, strict=True)}

    def targets(name: str, draft: Draft) -> list[Target]:
        # A key that several drafts share means all of them: too long a wait does the lesser harm.
        if found := by_key.get(_plain(name)) or by_title.get(_plain(name)):
            return found
        if story := backlog.get(name) or backlog.get(backlog.graph.titled(name) or ""):
            return [story.id]
        raise refusal(f"{_named(draft)} depends on {one_line(name, 60)!r}, which is no story")

    return {
        position: [each for name in draft.depends if not is_nothing(name) for each in targets(name, draft)]
        for position, draft in enumerate(drafts)
        if stands_for[position] == position
    }


def _choose(
    drafts: Sequence[Draft], needs: Mapping[int, Sequence[Target]], backlog: Backlog, room: int
) -> tuple[list[int], dict[int, str]]:
    """The earliest drafts that fit, each with all that it depends on; and why the others are left out."""
    among = {
        position: [each for each in wanted if isinstance(each, int)] for position, wanted in needs.items()
    }
    try:
        order = list(TopologicalSorter(among).static_order())
    except CycleError as error:
        ring = " → ".join(_named(drafts[position]) for position in error.args[1][:6])
        raise refusal(f"the dependencies form a cycle: {ring}") from None
    wholes: dict[int, set[int]] = {}
    left_out: dict[int, str] = {}
    for position in order:
        wholes[position] = {position}.union(*(wholes[each] for each in among[position]))
        for each in needs[position]:
            if isinstance(each, int) and each in left_out:
                left_out[position] = left_out[each]
            elif isinstance(each, str) and backlog.require(each).state is State.CANCELLED:
                left_out[position] = f"it would wait for {each}, which is cancelled"
    kept: set[int] = set()
    for position in (each for each in needs if each not in left_out):
        if len(kept | wholes[position]) <= room:
            kept |= wholes[position]
        else:
            left_out[position] = "the run has added as many stories as `refill_max` allows"
    return sorted(kept), left_out


def _key(target: Target) -> str:
    # No title can be mistaken for a key that holds a line end.
    return target if isinstance(target, str) else f"\n{target}"


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".。")


def _named(draft: Draft) -> str:
    return f'"{one_line(draft.title, 60)}"'
