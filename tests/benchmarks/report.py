"""A report's time and memory, against WeasyPrint alone. Run: python -m tests.benchmarks.report"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.reports.sample import varied_night
from tests.support.clock import FastClock

ROUNDS = 3
ALONE = "import sys, weasyprint; weasyprint.HTML(sys.argv[1]).write_pdf(sys.argv[2])"


def timed(*arguments):
    """Return a Python command's seconds, and the peak megabytes of all its processes together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 2**20


def figures(count, language):
    """The whole `report` command, in a git repository, takes turns with WeasyPrint on the HTML that it wrote."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", folder], check=True)
        varied_night(Path(folder), FastClock(), count, language).journal.close()
        ours, alone = [], []
        for _ in range(ROUNDS):
            ours.append(timed("-m", "todo_loop", "-C", folder, "report"))
            [pdf] = Path(folder).glob(".local/todo-loop/reports/run/*/*.pdf")
            alone.append(timed("-c", ALONE, pdf.with_suffix(".html"), Path(folder, "alone.pdf")))
    seconds, base = min(ours)[0], min(alone)[0]
    return {
        "stories": count,
        "language": language,
        "seconds": round(seconds, 2),
        "weasyprint_seconds": round(base, 2),
        "to_weasyprint": round(seconds / base, 2),
        "peak_mb": round(max(peak for _, peak in ours)),
    }


def measure():
    small, large = figures(30, "en"), figures(300, "en")
    return [
        small,
        figures(30, "ja"),
        large | {"to_30_stories": round(large["seconds"] / small["seconds"], 1)},
    ]


if __name__ == "__main__":
    for row in (figures(1, "en"), *measure()):
        print(json.dumps(row))
