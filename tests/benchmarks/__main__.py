"""Print the table of docs/benchmarks.md: `python -m tests.benchmarks [NAME...]`."""

import argparse
import os
import platform
import sys
import time
import traceback

from tests.benchmarks import footprint, latency, throughput, traffic
from tests.benchmarks.runners import PEERS
from tests.benchmarks.table import HEAD, Row

BENCHMARKS = {
    "graph": throughput.graph,
    "random": throughput.random,
    "faults": throughput.faults,
    "api": traffic.api,
    "reset": throughput.reset,
    "gap": latency.gap,
    "status": latency.status,
    "memory": footprint.memory,
    "sessions": footprint.sessions,
    "stream": footprint.stream,
    "jobs": throughput.jobs,
    "files": throughput.files,
    "pdf": latency.pdf,
    "import": latency.imports,
}


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description="Measure todo-loop.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--seed", default=time.strftime("%Y%m%d"), help="of the random graphs; today's date")
    parser.add_argument(
        "--no-peers", dest="peers", action="store_const", const=(), default=PEERS, help="run todo-loop alone"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]!r}. Choose from: {', '.join(BENCHMARKS)}.")
    if missing := [peer.name for peer in options.peers if not peer.program.exists()]:
        parser.error(f"{missing[0]} is not installed. Install npm and run `make bench`, or pass --no-peers.")
    return options


def main():
    """A missed target is a result. Only a benchmark that could not be measured is a failure."""
    options, began, code = read_options(), time.monotonic(), 0
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start.\n")
    print(HEAD, flush=True)
    for name in options.names or BENCHMARKS:
        try:
            for row in BENCHMARKS[name](options):
                print(row, flush=True)
        except Exception:
            traceback.print_exc()
            print(Row(name, "could not be measured", met=False), flush=True)
            code = 1
    print(f"\nMeasured in {time.monotonic() - began:.0f} s.")
    return code


if __name__ == "__main__":
    sys.exit(main())
