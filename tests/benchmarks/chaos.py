"""The chaos test, at length: `python -m tests.benchmarks.chaos [FAULTS] [JOBS] [FIRST_SEED]`."""

import sys
from collections import Counter
from itertools import count

from tests.benchmarks.scratch import scratch_night
from tests.support.agent import Agent
from tests.support.chaos import Storm


def measure(faults=1000, jobs=1, first_seed=100):
    seen = Counter()
    for seed in count(first_seed):
        if seen.total() >= faults:
            break
        with scratch_night(f"chaos-{seed}") as night:
            seen += Storm(night, Agent(night.root.parent / "agent"), seed, jobs).blow(stories=8)
    kinds = ", ".join(f"{number} {name}" for name, number in seen.most_common())
    return [(f"Chaos, --jobs {jobs}", f"every promise held through {seen.total()} faults: {kinds}")]


if __name__ == "__main__":
    print(*measure(*map(int, sys.argv[1:]))[0], sep=": ")
