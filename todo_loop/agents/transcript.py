"""A session's log as short text for a person."""

from collections.abc import Iterable, Iterator

from todo_loop.agents.claude_stream import ANSWER_TOOL, describe_call
from todo_loop.agents.codex_stream import answer_in, describe_item
from todo_loop.agents.events import Fields
from todo_loop.masking import masked, one_line, printable
from todo_loop.times import duration

_WIDTH = 400
_LINES_OF_PROSE, _LINES_OF_OUTPUT = 20, 4
_READ_AT_MOST = 50_000


def readable(lines: Iterable[bytes]) -> Iterator[str]:
    """Yield lines without line ends as soon as their event is read, so that a growing log can be followed."""
    for line in lines:
        event = Fields.parse(line)
        shown = _event(event) if event.text("type") else _excerpt(line.decode(errors="replace"), "! ", 1)
        yield from shown


def _event(event: Fields) -> Iterator[str]:
    blocks = event.child("message").children("content")
    match event.text("type"), event.text("subtype"):
        case "system", "init":
            yield one_line(f"Session {event.text('session_id')} {event.text('model')}")
        case "system", "api_retry":
            cause = event.count("error_status") or "no connection"
            yield f"! Retrying the API ({cause}), attempt {event.count('attempt')}"
        case "system", "compact_boundary":
            yield "The conversation was compacted."
        case "assistant", _ if not event.text("error"):
            for block in blocks:
                yield from _reply(block)
        case "user", _:
            for block in blocks:
                yield from _tool_result(block)
        case "rate_limit_event", _ if event.child("rate_limit_info").flag("isUsingOverage"):
            yield "! Paid overage is in use."
        case "result", _ if not event.child("origin"):
            yield from _result(event)
        case _:
            yield from _codex_event(event)


def _codex_event(event: Fields) -> Iterator[str]:
    item = event.child("item")
    match event.text("type"), item.text("type"):
        case "thread.started", _:
            yield one_line(f"Session {event.text('thread_id')} codex")
        case "item.completed", "agent_message":
            answer = answer_in(item.text("text"))
            yield from _answer(answer) if answer else _excerpt(item.text("text"), "", _LINES_OF_PROSE)
        case "item.started", "command_execution":
            yield f"> {describe_item(item)}"
        case "item.completed", "command_execution":
            prefix = "    " if item.text("status") == "completed" else "  ! "
            yield from _excerpt(item.text("aggregated_output"), prefix, _LINES_OF_OUTPUT)
        case "item.completed", _ if description := describe_item(item):
            yield f"> {description}"
        case ("error", _) | (_, "error"):
            yield from _excerpt(event.text("message") or item.text("message"), "! ", _LINES_OF_OUTPUT)
        case "turn.failed", _:
            yield "Failed."
        case "turn.completed", _:
            yield "Ended."


def _reply(block: Fields) -> Iterator[str]:
    if block.text("type") == "text":
        yield from _excerpt(block.text("text"), "", _LINES_OF_PROSE)
    elif block.text("type") == "tool_use" and block.text("name") != ANSWER_TOOL:
        yield f"> {describe_call(block.text('name'), block.child('input'))}"


def _tool_result(block: Fields) -> Iterator[str]:
    text = block.text("content") or "\n".join(part.text("text") for part in block.children("content"))
    if not text.startswith("Structured output provided"):
        yield from _excerpt(text, "  ! " if block.flag("is_error") else "    ", _LINES_OF_OUTPUT)


def _answer(answer: Fields) -> Iterator[str]:
    for name in list(answer.values)[:_LINES_OF_PROSE]:
        if value := answer.text(name) or ", ".join(answer.texts(name)):
            yield f"= {one_line(name, 40)}: {one_line(value, _WIDTH)}"


def _result(event: Fields) -> Iterator[str]:
    answer = event.child("structured_output")
    yield from _answer(answer)
    if event.flag("is_error"):
        yield from _excerpt("\n".join([event.text("result"), *event.texts("errors")]), "! ", _LINES_OF_OUTPUT)
    how = "Failed" if event.flag("is_error") else "Ended" if answer else "Ended without a result"
    milliseconds = event.number("duration_ms")
    yield f"{how}." if milliseconds is None else f"{how} after {duration(milliseconds / 1000)}."


def _excerpt(text: str, prefix: str, most: int) -> Iterator[str]:
    # Masked as a whole, because a private key runs over many lines.
    lines = [line for line in masked(printable(text[:_READ_AT_MOST])).splitlines() if line.strip()]
    for line in lines[:most]:
        yield prefix + one_line(line, _WIDTH)
    if len(lines) > most:
        yield f"{prefix}… {len(lines) - most}{'+' if len(text) > _READ_AT_MOST else ''} more lines"
