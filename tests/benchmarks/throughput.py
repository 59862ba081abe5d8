"""How much work gets through: graphs, faults, many jobs and a large repository."""

from statistics import median

from tests.benchmarks.graphs import FAULTY, SEATS, SIXTEEN, Job, drawn, independent, lower_bound
from tests.benchmarks.runners import OURS
from tests.benchmarks.table import Row, at_most
from tests.benchmarks.trial import trial
from tests.support.git import git

GRAPHS, GRAPHS_FOR_PEERS = 7, 3
CAP_SECONDS = 60


def _span(runner, graph, seats=SEATS):
    with trial(runner, graph, seats) as tried:
        tried.finish()
        return tried.span()


def graph(options):
    ours, bound = _span(OURS, SIXTEEN), lower_bound(SIXTEEN)
    spans = {peer.name: _span(peer, SIXTEEN) for peer in options.peers}
    peers = {name: f"{span:.1f} s ({span / bound:.2f} ×)" for name, span in spans.items()}
    yield at_most(
        "The 16-story graph, 4 jobs", f"{ours:.1f} s", ours / bound, "the critical path", 1.1, peers
    )


def random(options):
    graphs = [drawn(f"{options.seed}/{number}") for number in range(GRAPHS)]

    def ratios(runner, count):
        return [_span(runner, each) / lower_bound(each) for each in graphs[:count]]

    ours = ratios(OURS, GRAPHS)
    shared = median(ours[:GRAPHS_FOR_PEERS])
    yield at_most(
        f"{GRAPHS} random graphs, 4 jobs, seed {options.seed}: the median",
        f"{min(ours):.2f} to {max(ours):.2f} ×; {shared:.2f} × on the {GRAPHS_FOR_PEERS} that the peers run",
        median(ours),
        "the lower bound",
        1.15,
        {peer.name: f"{median(ratios(peer, GRAPHS_FOR_PEERS)):.2f} ×" for peer in options.peers},
    )


def _through_faults(runner):
    """A runner that gives up early is charged the whole cap, as nobody is awake to start it again."""
    with trial(runner, FAULTY, SEATS) as tried:
        seconds, checked = tried.run(cap=CAP_SECONDS), tried.checked()
        rate = 3600 * checked / (seconds if checked == len(FAULTY) else CAP_SECONDS)
        return rate, f"{rate:,.0f} ({checked} in {seconds:.0f} s, processes left: {len(tried.survivors())})"


def faults(options):
    measure = "The graph with a limit, a hang and a leak: checked stories an hour"
    ours, said = _through_faults(OURS)
    peers = {peer.name: _through_faults(peer) for peer in options.peers}
    best = max((rate for rate, _ in peers.values()), default=0)
    ratio, met = (f"{ours / best:.2f} × the best peer", ours >= 2 * best) if best else ("", None)
    yield Row(measure, said, ratio, "at least 2 ×", met, {name: text for name, (_, text) in peers.items()})


def reset(_):
    with trial(OURS, {1: Job(fault="limit")}) as tried:
        tried.finish()
        idle = tried.marks("start")[-1].at - int(tried.agent.with_name("limit").read_text())
    yield Row("Idle after a limit resets", f"{idle:.1f} s", "", "at most 5 s", idle <= 5)


def jobs(_):
    span = _span(OURS, independent(32, 5), 32)
    yield at_most("32 jobs of 5 s", f"{span:.1f} s", span / 5, "the ideal", 1.3)


def files(_):
    """A chain, so that no overhead hides behind another session. The first two stories warm the pool."""
    chain = {number: Job(needs=(number - 1,) if number > 1 else ()) for number in range(1, 11)}
    with trial(OURS, chain, SEATS) as tried:
        for number in range(50_000):
            folder = tried.root / "src" / f"{number // 2500}" / f"{number // 50}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.py").write_text(f"NUMBER = {number}\n")
        git(tried.root, "add", "-A")
        git(tried.root, "-c", "gc.auto=0", "commit", "-qm", "Grow")
        git(tried.root, "gc", "-q")
        tried.finish()
        overhead = median(tried.gaps()[2:])
    yield Row("50,000 files: overhead a story, pool warm", f"{overhead:.2f} s", "", "under 1 s", overhead < 1)
