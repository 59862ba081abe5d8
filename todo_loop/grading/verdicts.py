"""Each story's standing verdict."""

from typing import Literal

from todo_loop.journal.store import Journal

Verdict = Literal["pass", "mismatch", "undecidable"]


def latest(journal: Journal) -> dict[str, str]:
    """The verdicts given since each story last changed its state. A failed try never hides a real verdict."""
    return {story: verdict for story, verdict, _ in standing(journal)}


def standing(journal: Journal) -> list[tuple[str, Verdict, bool]]:
    """Story, verdict and whether the grader answered: the failed tries first, then the rest, oldest first."""
    return journal.select(
        """SELECT story, json_extract(data, '$.verdict'), json_extract(data, '$.answered') FROM events graded
        WHERE kind = 'Graded' AND NOT EXISTS (
            SELECT 1 FROM events WHERE story = graded.story AND id > graded.id AND (+kind = 'Added'
                OR (+kind = 'Changed' AND json_extract(data, '$.before') != json_extract(data, '$.after'))))
        ORDER BY 3, id"""
    )
