"""A card for each story of a run, or for each idea of a refill."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, Story, canonical_id
from todo_loop.masking import one_line
from todo_loop.reports.measuring import shown
from todo_loop.reports.report import Card, Work
from todo_loop.reports.risks import riskiest_first, risks
from todo_loop.reports.store import Account

_ITEM_CHARS, _MOST_POINTS = 4000, 30
_FILLED_FROM = {"problem": Field.SCOPE, "work": Field.EVIDENCE, "obstacles": Field.HANDOFF}


def for_run(work: Mapping[str, Work], accounts: Sequence[Account], backlog: Backlog) -> list[Card]:
    told: dict[str, list[Account]] = {story: [] for story in work}
    told_with, loose = {}, []
    for account in map(_cut_to_size, accounts):
        if not (named := [story for story in account.stories if canonical_id(story)]):
            loose.append(Card(account.stories, account.title, [account]))
            continue
        told.setdefault(named[0], []).insert(0, account)
        for other in named[1:]:
            told.setdefault(other, [])
            told_with[other] = named[0]
    cards = (
        _story_card(story, work.get(story, Work()), own, told_with.get(story, ""), backlog.get(story))
        for story, own in told.items()
    )
    return [*riskiest_first(cards), *loose]


def for_refill(added: Sequence[str], accounts: Sequence[Account], backlog: Backlog) -> list[Card]:
    cards = [Card(account.stories, account.title, [account]) for account in map(_cut_to_size, accounts)]
    told = {story for card in cards for story in card.stories}
    for story_id in added:
        if story_id not in told:
            account = _filled(story_id, backlog.get(story_id))
            cards.append(Card([story_id], account.title, [account]))
    return cards


def _story_card(
    story_id: str, work: Work, accounts: list[Account], told_with: str, story: Story | None
) -> Card:
    now = story.state if story else None
    state = work.state or now
    if not accounts and not told_with:
        accounts = [_filled(story_id, story)]
    title = work.title or (accounts[0].title if accounts else "") or (story.title if story else "")
    return Card(
        [story_id],
        one_line(title, 300),
        accounts,
        state=state,
        state_now=now if now is not state else None,
        measured=work.measured,
        risks=risks(state, work.measured),
        told_with=told_with,
        said=work.said,
    )


def _filled(story_id: str, story: Story | None) -> Account:
    if not story:
        return Account("", [story_id], {}, filled=True)
    items = {item: [text] for item, field in _FILLED_FROM.items() if (text := story.value(field))}
    return _cut_to_size(
        Account(story.title, [story_id], items | {"completion": [story.state.value]}, filled=True)
    )


def _cut_to_size(account: Account) -> Account:
    stories = dict.fromkeys(canonical_id(story) or one_line(story, 20) for story in account.stories[:100])
    items = {item: _points(points) for item, points in account.items.items()}
    return replace(account, title=one_line(account.title, 300), stories=list(stories), items=items)


def _points(points: list[str]) -> list[str]:
    if len(points) > _MOST_POINTS or sum(map(len, points)) > _ITEM_CHARS:
        points = ["\n".join(points)]
    return [shown(point, _ITEM_CHARS) for point in points]
