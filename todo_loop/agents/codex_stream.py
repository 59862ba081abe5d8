"""Following codex's stream of events: what the session is doing, and how it ended."""

import re
import shlex
from collections import deque
from contextlib import suppress

from todo_loop.agents.codex_home import usage_so_far
from todo_loop.agents.codex_schema import conforming
from todo_loop.agents.endings import Answered, Ending, Outage, ResumeFailed, Unfinished, Unusable
from todo_loop.agents.events import Fields
from todo_loop.agents.messages import read_failure
from todo_loop.agents.programs import CODEX
from todo_loop.agents.session import Request
from todo_loop.agents.stream import NO_RESULT, Stream
from todo_loop.clock import Clock
from todo_loop.masking import one_line
from todo_loop.settings import Settings

SIGN_IN = "Run `codex login`. If you use an API key, renew it."
UPGRADE = f"Run `codex update`, or: npm install -g {CODEX.package}@latest"
_NO_THREAD = re.compile(r"no rollout found|(?:thread|session) not found|no saved session", re.IGNORECASE)
_TOO_OLD = re.compile(r"unexpected argument|unrecognized subcommand|requires a newer version")
# Its diagnostics quote tool calls and their output.
_DIAGNOSTIC = re.compile(rb"\d{4}-\d\d-\d\dT\S+ +(?:ERROR|WARN|INFO|DEBUG) ")
_FENCE = re.compile(r"\A\s*```(?:json)?|```\s*\Z")


def describe_item(item: Fields) -> str:
    """Say in one line which tool call an item is. Any other item gives nothing."""
    match item.text("type"):
        case "command_execution":
            return one_line(f"Bash: {_script(item)}")
        case "file_change":
            return one_line("Edit: " + ", ".join(_paths(item)))
        case "web_search":
            return one_line(f"WebSearch: {item.text('query')}")
        case "mcp_tool_call":
            return one_line(f"{item.text('server')}: {item.text('tool')}")
    return ""


def answer_in(message: str) -> Fields:
    return Fields.parse(_FENCE.sub("", message).encode(errors="replace"))


def _script(item: Fields) -> str:
    command = item.text("command")[:4000]
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", script]:
                return script
    return command


def _paths(item: Fields) -> list[str]:
    return [change.text("path") for change in item.children("changes")]


class CodexStream(Stream):
    def __init__(self, request: Request, settings: Settings, clock: Clock) -> None:
        super().__init__(request, settings, clock)
        self.activity.model = request.model
        self._usage_before = usage_so_far(request.resume) if request.resume else Fields({})
        self._message = ""
        # The latest error that no progress has followed. Most are only notices of a retry.
        self._error = ""
        self._completed: Ending | None = None
        self._running: deque[str] = deque(maxlen=50)

    def read_stderr(self, line: bytes) -> None:
        if not _DIAGNOSTIC.match(line):
            super().read_stderr(line)
        elif rejected := re.search(rb"patch rejected.*", line):
            self._note_denial("", one_line(f"Edit: {rejected[0].decode(errors='replace')}"))

    def must_stop(self) -> Ending | None:
        # It would wait for ever, and the time would be charged to the story.
        if "waiting for network" in self._error:
            return Outage("codex could not reach the network.")
        return None

    def ending(self, exit_code: int, cut: Ending | None) -> Ending:
        if self._completed:
            return self._completed
        if self.activity.conversation:
            self._count(usage_so_far(self.activity.conversation))
        if cut and not self.finished:
            # A session that timed out while the service was refusing it is not at fault.
            return (isinstance(cut, Unfinished) and self._meaning(self._error)) or cut
        if not exit_code and self._model_spoke and not self._error:
            return NO_RESULT
        words = self._error or self._stray
        return self._meaning(words) or self._unexplained(exit_code, words)

    def _meaning(self, words: str) -> Ending | None:
        if _NO_THREAD.search(words):
            return ResumeFailed()
        if _TOO_OLD.search(words):
            return Unusable(f"This codex is too old for todo-loop: {one_line(words, 120)}", UPGRADE)
        patterns = self._settings.limit_patterns
        known = read_failure(words, self._clock.now(), sign_in=SIGN_IN, limit_patterns=patterns)
        return known or (Outage(one_line(words, 300)) if words.startswith("Reconnecting") else None)

    def _event(self, event: Fields, size: int) -> None:
        match event.text("type"):
            case "thread.started":
                self._note_conversation(event.text("thread_id"))
            case "item.started" | "item.completed":
                self._item(event.child("item"))
            case "error":
                self._error = event.text("message")
                self.activity.doing = one_line(self._error)
            case "turn.failed":
                self._error = event.child("error").text("message") or self._error
                self.finished = True
            case "turn.completed":
                self._count(event.child("usage"))
                self._completed, self._error, self.finished = self._result(), "", True
                self.answer = self._completed if isinstance(self._completed, Answered) else None

    def _item(self, item: Fields) -> None:
        # An item of this type is a warning of codex's own.
        if item.text("type") == "error":
            return
        self._model_spoke, self._error = True, ""
        if item.text("type") == "agent_message":
            self._message = item.text("text")
            if not answer_in(self._message):
                self.activity.doing = one_line(self._message) or self.activity.doing
        elif description := describe_item(item):
            self._call(item, description)

    def _call(self, item: Fields, description: str) -> None:
        name = item.text("id")[:100]
        if item.text("status") == "declined":
            self._note_denial(name, description)
        # A call is reported when it starts and again when it ends; a quick one only when it ends.
        if name in self._running:
            self._running.remove(name)
            return
        if name:
            self._running.append(name)
        # An answer that further work follows was not its last word.
        self._message = ""
        self.activity.tool_calls += 1
        self.activity.doing = description
        self._note_command(_script(item))
        for path in _paths(item):
            self._note_file(path)

    def _result(self) -> Ending:
        """codex hands on whatever the model said, without checking it against the schema."""
        if not (answer := answer_in(self._message)):
            return NO_RESULT
        try:
            return Answered(conforming(answer.values, self._request.schema))
        except (ValueError, RecursionError) as error:
            return Unfinished(f"its result did not fit the schema: {error}")

    def _count(self, total: Fields) -> None:
        self.activity.input_tokens, self.activity.output_tokens = (
            max(0, total.count(name) - self._usage_before.count(name))
            for name in ("input_tokens", "output_tokens")
        )
