"""Why a Claude Code session failed: by its events first, and by its words second."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from todo_loop.agents.endings import (
    BudgetSpent,
    Ending,
    Outage,
    Refused,
    ResumeFailed,
    Unfinished,
    Unusable,
    UsageLimit,
)
from todo_loop.agents.events import Fields
from todo_loop.agents.messages import ADD_CREDIT, read_failure, read_limit
from todo_loop.agents.programs import CLAUDE
from todo_loop.agents.resets import from_epoch
from todo_loop.masking import one_line

SIGN_IN = "Run `claude` and sign in with /login. If you use a token or an API key, renew it."
UPGRADE = f"Run `claude update`, or: npm install -g {CLAUDE.package}@latest"
SANDBOX = "On Linux, install bubblewrap and socat (sudo apt install bubblewrap socat), or turn `sandbox` off."
_TOO_OLD = re.compile(
    r"unknown option|argument '[^']*' is invalid|newer version .{0,40}is required|needs an update"
)
_GAVE_UP = {
    "error_max_turns": "it reached its limit of turns",
    "error_max_structured_output_retries": "its result did not fit the schema",
}


def limit_of(window: str, resets_at: float | None, message: str, now: datetime) -> UsageLimit:
    """A limit that an event reported. Its words fill in what the event leaves out."""
    limit = read_limit(message, now)
    limit = replace(limit, model=read_limit(f"{window.replace('_', ' ')} limit", now).model or limit.model)
    return replace(limit, resets_at=exact, exact=True) if (exact := from_epoch(resets_at)) else limit


@dataclass
class Failure:
    """What the program itself has said about failing. Nothing here comes from the model or from a tool."""

    # The result event, if it is an error.
    result: Fields = field(default_factory=lambda: Fields({}))
    # The error that it printed in place of the model's latest reply.
    notice: Fields = field(default_factory=lambda: Fields({}))
    # The rate_limit_info of a request that was refused.
    refusal: Fields = field(default_factory=lambda: Fields({}))
    # The end of stderr, and of whatever else on stdout was no event.
    stray: str = ""

    def messages(self) -> list[str]:
        """The most telling first."""
        blocks = self.notice.child("message").children("content")
        texts = [self.result.text("result"), *self.result.texts("errors"), self.result.text("error")]
        texts += [*(block.text("text") for block in blocks), self.stray]
        return [text for text in texts if text.strip()]

    def summary(self) -> str:
        return one_line(next(iter(self.messages()), ""), 300)

    def ending(self, now: datetime, patterns: Sequence[str]) -> Ending | None:
        spoken = (
            read_failure(text, now, sign_in=SIGN_IN, limit_patterns=patterns) for text in self.messages()
        )
        return self._by_result() or self.limit(now) or self._by_class(next(filter(None, spoken), None))

    def limit(self, now: datetime) -> UsageLimit | None:
        window, resets_at = self.refusal.text("rateLimitType"), self.refusal.number("resetsAt")
        # A plain 429 is "rejected" too, but names neither a window nor a reset.
        if window or resets_at or self._field("api_error") == "usage_limit_reached":
            return limit_of(window, resets_at, self.summary() or "The usage limit was reached.", now)
        return None

    def _field(self, name: str) -> str:
        return self.result.text(name) or self.notice.text(name)

    def _by_result(self) -> Ending | None:
        if self.result.text("subtype") == "error_max_budget_usd":
            return BudgetSpent()
        if reason := _GAVE_UP.get(self.result.text("subtype")):
            return Unfinished(reason)
        if any("No conversation found" in text for text in self.messages()):
            return ResumeFailed()
        if self.result.text("startup_failure_reason") == "sandbox_required_unavailable":
            return Unusable(self.summary(), SANDBOX)
        if any(_TOO_OLD.search(text) for text in self.messages()):
            return Unusable(f"This Claude Code is too old for todo-loop: {self.summary()}", UPGRADE)
        return None

    def _by_class(self, spoken: Ending | None) -> Ending | None:
        kind = self.notice.text("error")
        status = self.result.count("api_error_status") or self.notice.count("api_error_status")
        said = self.summary() or f"The API answered with the error {one_line(kind) or status}."
        # A class cannot tell a usage limit from throttling or from empty credit; the words can.
        if isinstance(spoken, UsageLimit | Unusable) and kind != "server_error" and status < 500:
            return spoken
        if kind == "authentication_failed" or status in (401, 403):
            return Unusable(said, SIGN_IN)
        if kind == "billing_error" or status == 402:
            return Unusable(said, ADD_CREDIT)
        if (
            kind == "model_not_found"
            or self.result.text("terminal_reason") == "prompt_too_long"
            or self.result.text("stop_reason") == "refusal"
        ):
            return Refused(said)
        if kind in ("rate_limit", "server_error", "overloaded") or status in (408, 429) or status >= 500:
            return spoken if isinstance(spoken, UsageLimit) else Outage(said)
        return spoken
