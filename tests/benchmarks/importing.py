"""How the time of `import` grows from 1,000 checkboxes to 10,000. Run: python -m tests.benchmarks.importing"""

import gc
import io
import json
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

from todo_loop.cli.main import main
from todo_loop.clock import SystemClock

ROUNDS = 3


def checklist(boxes):
    """A section for every ten boxes, so that work for each section that grows with the file would show."""
    return "".join(
        (f"\n## Part {number}\n\n" if number % 10 == 0 else "")
        + f"- [{' x'[number % 4 == 0]}] Task {number}\n"
        for number in range(boxes)
    )


def seconds(boxes):
    """Processor time within one process, as start-up would flatter the ratio."""
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as said:
        Path(folder, "list.md").write_text(checklist(boxes))
        start = time.process_time()
        code = main(["-C", folder, "import", "list.md"], SystemClock())
        took = time.process_time() - start
    assert code == 0 and f"Added {boxes} stories" in said.getvalue()
    return took


def measure():
    # As `console` does for the real command.
    gc.set_threshold(50_000)
    seconds(10)
    small, large = (min(seconds(boxes) for _ in range(ROUNDS)) for boxes in (1_000, 10_000))
    return {
        "seconds_1000": round(small, 3),
        "seconds_10000": round(large, 3),
        "ratio": round(large / small, 1),
    }


if __name__ == "__main__":
    print(json.dumps(measure()))
