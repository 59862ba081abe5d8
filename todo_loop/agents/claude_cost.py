"""What one Claude Code process has spent."""

import re
from dataclasses import dataclass

from todo_loop.agents.events import Fields
from todo_loop.agents.session import Activity

# USD for a million input tokens, at each family's highest list price. Any other model counts as the dearest.
_PRICES = ((r"haiku", 1.0), (r"sonnet", 3.0), (r"opus-(?:4-[5-9]|[5-9])", 5.0))
_DEAREST = 15.0
_OUTPUT, _CACHE_WRITE, _CACHE_READ = 5.0, 2.0, 0.1
_ENVELOPE_BYTES = 800
_BYTES_A_TOKEN = 3


@dataclass(frozen=True)
class _Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0

    def __add__(self, other: "_Usage") -> "_Usage":
        return _Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cost + other.cost,
        )


class Meter:
    """Takes its figures from results, and estimates the replies that no result has covered."""

    def __init__(self, spent: float) -> None:
        self._total = spent
        self._settled: _Usage | None = None
        self._earlier_replies = _Usage()
        self._reply = _Usage()
        self._reply_id = ""
        self._reply_bytes = 0

    def reply(self, message: Fields, size: int) -> None:
        """Each block of a reply is an event of its own, and repeats the reply's usage."""
        if not (usage := message.child("usage")):
            return
        if not message.text("id") or message.text("id") != self._reply_id:
            self._earlier_replies += self._reply
            self._reply_id, self._reply_bytes = message.text("id"), 0
        self._reply_bytes += max(0, size - _ENVELOPE_BYTES)
        # A block is printed before the reply's output has been counted, so its length is the better guide.
        output = max(usage.count("output_tokens"), self._reply_bytes // _BYTES_A_TOKEN)
        fresh, written, read = _inputs(usage)
        weighted = fresh + written * _CACHE_WRITE + read * _CACHE_READ + output * _OUTPUT
        price = next((price for name, price in _PRICES if re.search(name, message.text("model"))), _DEAREST)
        self._reply = _Usage(fresh + written + read, output, weighted * price / 1e6)

    def result(self, event: Fields) -> None:
        total = event.number("total_cost_usd")
        if share := self._share(event, total):
            self._settled = (self._settled or _Usage()) + share
            self._earlier_replies = self._reply = _Usage()
        if total is not None:
            self._total = total

    def show(self, activity: Activity) -> None:
        unsettled = self._earlier_replies + self._reply
        usage = (self._settled or _Usage()) + unsettled
        activity.input_tokens, activity.output_tokens = usage.input_tokens, usage.output_tokens
        activity.cost = usage.cost if self._settled or unsettled.cost else None
        activity.cost_estimated = unsettled.cost > 0

    def _share(self, event: Fields, total: float | None) -> _Usage | None:
        since = event.child("model_usage_since_last_result")
        models = [since.child(name) for name in since.values]
        if models and all(model.number("costUSD") is not None for model in models):
            return sum(map(_model_usage, models), _Usage())
        if total is None:
            return None
        cost = (
            0.0 if event.values.get("model_usage_since_last_result") == {} else max(0.0, total - self._total)
        )
        # The running total leaves out a killed process, so it can lag behind what we have counted.
        if not cost and self._reply.cost:
            return None
        usage = event.child("usage")
        return _Usage(sum(_inputs(usage)), usage.count("output_tokens"), cost)


def _inputs(usage: Fields) -> list[int]:
    return [usage.count(f"{kind}input_tokens") for kind in ("", "cache_creation_", "cache_read_")]


def _model_usage(model: Fields) -> _Usage:
    inputs = sum(map(model.count, ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")))
    return _Usage(inputs, model.count("outputTokens"), model.number("costUSD") or 0.0)
