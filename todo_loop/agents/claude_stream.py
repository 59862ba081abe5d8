"""Following Claude Code's stream of events: what the session is doing, and how it ended."""

from dataclasses import replace

from todo_loop.agents.claude_cost import Meter
from todo_loop.agents.claude_endings import SANDBOX, SIGN_IN, Failure, limit_of
from todo_loop.agents.endings import Answered, Ending, Outage, Unfinished, Unusable
from todo_loop.agents.events import Fields
from todo_loop.agents.resets import from_epoch
from todo_loop.agents.session import Quota, Request
from todo_loop.agents.stream import NO_RESULT, Stream
from todo_loop.clock import Clock
from todo_loop.masking import one_line
from todo_loop.settings import Settings

ANSWER_TOOL = "StructuredOutput"
EDIT_TOOLS = frozenset({"Edit", "Write", "MultiEdit", "NotebookEdit"})
_SUBJECTS = ("command", "file_path", "notebook_path", "url", "query", "pattern", "skill", "description")
_SUBSCRIPTION = ("", "none", "oauth")
# After a 401 the program can renew these by itself, so they get a second try.
_RENEWABLE = ("none", "oauth", "apiKeyHelper")
_WINDOWS = ("five_hour", "seven_day")
_MOST_CALLS = 50


def describe_call(tool: str, arguments: Fields) -> str:
    subject = next(filter(None, map(arguments.text, _SUBJECTS)), "")
    return one_line(f"{tool}: {subject}" if subject else tool)


class ClaudeStream(Stream):
    def __init__(self, request: Request, settings: Settings, clock: Clock) -> None:
        super().__init__(request, settings, clock)
        self._meter = Meter(request.spent if request.resume else 0.0)
        self._failure = Failure()
        self._forbidden: Unusable | None = None
        self._hopeless: Ending | None = None
        self._retrying: Outage | None = None
        self._key_source = ""
        self._answering = False
        self._calls: dict[str, str] = {}

    def _event(self, event: Fields, size: int) -> None:
        match event.text("type"), event.text("subtype"):
            case "system", "init":
                self._init(event)
            case "system", "api_retry":
                self._retry(event)
            case "system", "permission_denied":
                self._deny(event.text("tool_use_id"), event)
            case "assistant", _:
                self._assistant(event, size)
            case "user", _:
                self._tool_results(event)
            case "rate_limit_event", _:
                self._rate_limit(event.child("rate_limit_info"))
            case "result", _:
                self._result(event)

    def must_stop(self) -> Ending | None:
        # An answer that is being handed in takes no further request.
        overage = None if self._answering or self.finished else self.activity.overage
        return self._forbidden or overage or (None if self.finished else self._hopeless)

    def ending(self, exit_code: int, cut: Ending | None) -> Ending:
        if settled := self._forbidden or self.answer or self.activity.overage:
            return settled
        if cut and not self.finished:
            # A session that timed out while the service was refusing it is not at fault.
            stuck = self._failure.limit(self._clock.now()) or self._retrying
            return stuck if stuck and isinstance(cut, Unfinished) else cut
        failure = replace(self._failure, stray=self._stray)
        failed = bool(failure.result or failure.notice or (exit_code and not cut))
        if not failed and self.finished:
            return NO_RESULT
        if (failed or not self._model_spoke) and (
            known := failure.ending(self._clock.now(), self._settings.limit_patterns)
            or self._hopeless
            or self._retrying
        ):
            return known
        return NO_RESULT if self.started and not failed else self._unexplained(exit_code, failure.summary())

    def _init(self, event: Fields) -> None:
        self._note_conversation(event.text("session_id"))
        self.activity.model = one_line(event.text("model"), 100) or None
        self._key_source = event.text("apiKeySource")
        if self._key_source not in _SUBSCRIPTION and self._settings.billing != "api":
            self._forbidden = Unusable(
                f"Claude Code would pay with an API key (from {one_line(self._key_source, 60)}), "
                "and `billing` does not allow that.",
                "Take the key out of Claude Code's settings and sign in to your subscription with /login, "
                "or set TODO_LOOP_BILLING=api to pay for each token.",
            )
        elif self._settings.sandbox and event.values.get("sandbox_enabled") is False:
            self._forbidden = Unusable(
                "`sandbox` is on, but Claude Code started without its sandbox.", SANDBOX
            )

    def _retry(self, event: Fields) -> None:
        status = event.count("error_status")
        cause = f"error {status}" if status else "no connection"
        self._retrying = Outage(f"Claude Code was still retrying the API ({cause}).")
        self.activity.doing = f"Retrying the API ({cause})"
        if status == 401 and (self._key_source not in _RENEWABLE or event.count("attempt") > 2):
            self._hopeless = Unusable("The API did not accept Claude Code's credentials (401).", SIGN_IN)
        elif limit := event.child("usage_limit"):
            window, resets_at = limit.text("rate_limit_type"), limit.number("resets_at")
            self._hopeless = limit_of(window, resets_at, "The usage limit was reached.", self._clock.now())

    def _assistant(self, event: Fields, size: int) -> None:
        message = event.child("message")
        if event.text("error") or event.flag("is_api_error_message"):
            self._failure.notice = event
        elif message.text("model") != "<synthetic>":
            self._model_spoke, self._answering = True, False
            self._retrying = self._hopeless = None
            self._failure.notice = Fields({})
            if not event.text("parent_tool_use_id"):
                self.activity.model = one_line(message.text("model"), 100) or self.activity.model
            self._meter.reply(message, size)
            self._meter.show(self.activity)
            for block in message.children("content"):
                if block.text("type") == "tool_use":
                    self._call(block.text("id"), block.text("name"), block.child("input"))
                elif words := one_line(block.text("text")):
                    self.activity.doing = words

    def _call(self, call: str, tool: str, arguments: Fields) -> None:
        self._failure.refusal = Fields({})
        self._answering = tool == ANSWER_TOOL
        if self._answering:
            return
        activity = self.activity
        activity.tool_calls += 1
        activity.doing = self._calls[call[:100]] = describe_call(tool, arguments)
        if len(self._calls) > _MOST_CALLS:
            del self._calls[next(iter(self._calls))]
        if tool == "Bash":
            self._note_command(arguments.text("command"))
        elif tool in EDIT_TOOLS:
            self._note_file(arguments.text("file_path") or arguments.text("notebook_path"))

    def _tool_results(self, event: Fields) -> None:
        self._model_spoke = True
        if any(block.flag("is_error") for block in event.child("message").children("content")):
            self._answering = False

    def _deny(self, call: str, denial: Fields) -> None:
        line = self._calls.get(call) or describe_call(denial.text("tool_name"), denial.child("tool_input"))
        self._note_denial(call, line)

    def _rate_limit(self, info: Fields) -> None:
        window, resets_at = info.text("rateLimitType"), info.number("resetsAt")
        for name in _WINDOWS:
            figures = info.child("unifiedWindows").child(name) or (info if name == window else Fields({}))
            if (used := figures.number("utilization")) is not None:
                self.activity.quota[name] = Quota(min(used, 1.0), from_epoch(figures.number("resetsAt")))
        paying = info.flag("isUsingOverage")
        self._failure.refusal = info if info.text("status") == "rejected" and not paying else Fields({})
        if paying and not self._settings.overage:
            message = "The subscription's quota is used up, and paid overage has begun."
            self.activity.overage = replace(
                limit_of(window, resets_at, message, self._clock.now()), overage=True
            )

    def _result(self, event: Fields) -> None:
        self._meter.result(event)
        self._meter.show(self.activity)
        for denial in event.children("permission_denials"):
            self._deny(denial.text("tool_use_id"), denial)
        # A background task of this or an earlier process gets a result of its own.
        if event.child("origin").text("kind") == "task-notification":
            return
        self.finished = True
        if not self.activity.conversation and not event.flag("is_error"):
            self._note_conversation(event.text("session_id"))
        if isinstance(value := event.values.get("structured_output"), dict):
            self.answer = Answered(value)
        if event.flag("is_error") or event.text("subtype").startswith("error"):
            self._failure.result = event
