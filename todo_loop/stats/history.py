"""What the journal holds about time, tries and cost. SQLite sums it, so no event is loaded."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from todo_loop.journal.store import Journal


@dataclass(frozen=True)
class ModelCost:
    model: str
    sessions: int
    seconds: float
    cost: float
    # Sessions whose cost was worked out from their tokens, and those that gave none.
    estimated: int
    unknown: int


def finishing_times(journal: Journal) -> dict[str, float]:
    """For each story whose latest change of state was to `done`."""
    rows = journal.select(
        """SELECT story, max(id), at, json_extract(data, '$.after') FROM events
        WHERE kind = 'Changed' AND json_extract(data, '$.before') != json_extract(data, '$.after')
        GROUP BY story"""
    )
    return {story: at for story, _, at, state in rows if state == "done"}


def seconds_spent(journal: Journal) -> dict[str, float]:
    """In sessions and by hand. A story that was split has its parts' time too."""
    seconds: dict[str, float] = dict(
        journal.select(
            """SELECT story, total(CASE kind WHEN 'Logged' THEN 60 * json_extract(data, '$.minutes')
                ELSE json_extract(data, '$.seconds') END)
            FROM events WHERE kind IN ('SessionEnded', 'Logged') AND +story IS NOT NULL GROUP BY story"""
        )
    )
    for part, parent in journal.select(
        "SELECT story, json_extract(data, '$.parent') AS parent FROM events WHERE kind = 'Added' AND parent NOTNULL"
    ):
        seconds[parent] = seconds.get(parent, 0) + seconds.get(part, 0)
    return seconds


def first_tries(journal: Journal) -> dict[str, bool | None]:
    """Whether each story's first try passed its checks; None if it was done with no check to prove it.

    A limit, an outage, a stop or a question for the user does not end a try.
    """
    rows = journal.select(
        """SELECT story, min(id), json_extract(data, '$.state') IN ('done', 'awaiting-approval'),
            json_array_length(data, '$.proof')
        FROM events WHERE kind = 'Settled' AND (
            json_extract(data, '$.state') IN ('done', 'awaiting-approval', 'blocked')
            OR json_extract(data, '$.interrupted') OR json_array_length(data, '$.split'))
        GROUP BY story"""
    )
    return {story: None if finished and not proofs else bool(finished) for story, _, finished, proofs in rows}


def cost_by_model(journal: Journal, stories: Collection[str] | None) -> list[ModelCost]:
    """Dearest first. With no `stories` named, refills and every other kind of session count too."""
    rows = journal.select(
        """SELECT coalesce(nullif(json_extract(data, '$.model'), ''), 'unknown'), count(*),
            round(total(json_extract(data, '$.seconds')), 1), round(total(json_extract(data, '$.cost')), 6),
            count(nullif(json_extract(data, '$.cost_estimated'), 0)),
            count(*) - count(json_extract(data, '$.cost'))
        FROM events WHERE kind = 'SessionEnded' AND (? OR +story IN (SELECT value FROM json_each(?)))
        GROUP BY 1 ORDER BY 4 DESC, 1""",
        (stories is None, json.dumps(list(stories or ()))),
    )
    return [ModelCost(*row) for row in rows]
