"""The work that the runners are given: a graph is a dict from a story's number to its Job."""

import random
from dataclasses import dataclass, replace

SEATS = 4


@dataclass(frozen=True)
class Job:
    seconds: float = 0
    needs: tuple[int, ...] = ()
    # `limit`, `hang` or `leak`. It strikes once.
    fault: str = ""
    megabytes: int = 0


SIXTEEN = {
    1: Job(2),
    2: Job(6),
    3: Job(2),
    4: Job(2),
    5: Job(2, (1,)),
    6: Job(2, (5,)),
    7: Job(2, (6,)),
    8: Job(6, (3,)),
    9: Job(2, (4,)),
    10: Job(2, (9,)),
    11: Job(2, (2,)),
    12: Job(4, (7,)),
    13: Job(2, (10,)),
    14: Job(2, (8,)),
    15: Job(2, (13,)),
    16: Job(2, (11, 12, 14, 15)),
}
FAULTY = SIXTEEN | {
    number: replace(SIXTEEN[number], fault=fault)
    for number, fault in {3: "leak", 6: "limit", 13: "hang"}.items()
}


def independent(count, seconds=0):
    return dict.fromkeys(range(1, count + 1), Job(seconds))


def drawn(seed):
    """Sixteen stories of 1 to 4 s, each of which needs up to two earlier ones."""
    dice = random.Random(seed)
    return {
        number: Job(
            round(dice.uniform(1, 4), 1),
            tuple(dice.sample(range(1, number), min(dice.randint(0, 2), number - 1))),
        )
        for number in range(1, 17)
    }


def _ends(graph, length):
    ends = {}
    for number, job in graph.items():
        ends[number] = length(job) + max((ends[each] for each in job.needs), default=0)
    return ends


def lower_bound(graph, seats=SEATS):
    critical_path = max(_ends(graph, lambda job: job.seconds).values())
    return max(critical_path, sum(job.seconds for job in graph.values()) / seats)


def levels(graph):
    depths = _ends(graph, lambda _: 1)
    return [[number for number in graph if depths[number] == depth] for depth in sorted(set(depths.values()))]
