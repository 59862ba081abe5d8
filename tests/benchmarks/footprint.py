"""Memory and processor time of a runner and all its helpers, the agent left out."""

import time
from contextlib import suppress
from statistics import median

import psutil

from tests.benchmarks.graphs import Job, independent
from tests.benchmarks.runners import OURS
from tests.benchmarks.table import Row, at_most
from tests.benchmarks.trial import trial
from tests.support.clock import eventually

SETTLING_SECONDS = 2
WATCHED_SECONDS = 15
FLAT = 1.1


def _use(tried, process):
    """Return resident megabytes and processor seconds, each summed over the processes."""
    megabytes = seconds = 0
    with suppress(psutil.Error):
        top = psutil.Process(process.pid)
        for each in (top, *top.children(recursive=True)):
            with suppress(psutil.Error):
                if str(tried.agent) not in each.cmdline()[:3]:
                    megabytes += each.memory_info().rss / 2**20
                    seconds += sum(each.cpu_times()[:4])
    return megabytes, seconds


def _asleep(runner):
    with trial(runner, independent(20, 600)) as tried:
        process = tried.start(tried.commands[0])
        eventually(lambda: tried.marks("start"))
        time.sleep(SETTLING_SECONDS)
        _, before = _use(tried, process)
        time.sleep(WATCHED_SECONDS)
        megabytes, after = _use(tried, process)
        assert process.poll() is None, f"{runner.name} stopped: see {tried.output}"
        process.kill()
        process.wait()
    return megabytes, 100 * (after - before) / WATCHED_SECONDS


def memory(options):
    megabytes, cpu = _asleep(OURS)
    peers = {peer.name: _asleep(peer) for peer in options.peers}
    sizes = {name: f"{size:.0f} MB" for name, (size, _) in peers.items()}
    shares = {name: f"{share:.2f}%" for name, (_, share) in peers.items()}
    ratio = f"{megabytes / min(size for size, _ in peers.values()):.2f} × the best peer" if peers else ""
    yield Row(
        "Memory while a session sleeps", f"{megabytes:.0f} MB", ratio, "at most 70 MB", megabytes <= 70, sizes
    )
    yield Row("CPU while a session sleeps", f"{cpu:.2f}%", "", "at most 0.2%", cpu <= 0.2, shares)


def _sizes(graph):
    """Sample the memory from the first session's start to the last one's end."""
    with trial(OURS, graph) as tried:
        process, sizes = tried.start(tried.commands[0]), []
        eventually(lambda: tried.marks("start"))
        while process.poll() is None and len(tried.marks("end")) < len(graph):
            sizes.append(_use(tried, process)[0])
            time.sleep(0.1)
        assert process.wait() == 0 and tried.checked() == len(graph), f"see {tried.output}"
    return sizes


def _flatness(measure, graph):
    sizes = _sizes(graph)
    tenth = max(len(sizes) // 10, 1)
    first, last = median(sizes[:tenth]), median(sizes[-tenth:])
    return at_most(measure, f"{first:.0f} MB, then {last:.0f} MB", last / first, "the first tenth", FLAT)


def sessions(_):
    yield _flatness("Memory over 1,000 sessions", independent(1000))


def stream(_):
    yield _flatness("Memory over a 1 GB event stream", {1: Job(megabytes=1024)})
