"""The table, in Markdown."""

from dataclasses import dataclass, field

HEAD = "| Measure | todo-loop | Peers | Ratio | Target | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    ratio: str = ""
    target: str = ""
    # None where there is no target, or nothing to hold it against.
    met: bool | None = None
    peers: dict[str, str] = field(default_factory=dict)

    def __str__(self):
        peers = "; ".join(f"{name} {figure}" for name, figure in self.peers.items())
        met = {True: "yes", False: "**no**", None: ""}[self.met]
        return f"| {' | '.join((self.measure, self.ours, peers, self.ratio, self.target, met))} |"


def at_most(measure, ours, ratio, of, limit, peers=None):
    return Row(measure, ours, f"{ratio:.2f} × {of}", f"at most {limit:g} ×", ratio <= limit, peers or {})
