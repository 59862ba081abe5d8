"""As much of the OpenAI Responses API as `codex exec` needs, on loopback."""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Error:
    status: int
    body: dict


def say(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def answer(**value):
    return say(json.dumps(value))


def shell(command):
    return {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command})}


def usage_limit(resets_at):
    return Error(429, {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets_at})


def script(*steps):
    """Give one step to each request. The last one is repeated."""
    remaining = iter(steps)
    return lambda _request: next(remaining, steps[-1])


class MockOpenAI(ThreadingHTTPServer):
    """`log` holds each request's body. As a proxy it refuses everything, and notes the host in `strays`."""

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.log, self.strays = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.server.strays.append(self.path)
        self.send_error(403)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path != "/v1/responses":
            self.send_error(404)
            return
        request = json.loads(body)
        self.server.log.append(request)
        step = self.server.respond(request)
        if isinstance(step, Error):
            self._send(step.status, "application/json", json.dumps({"error": step.body}))
        else:
            self._send(200, "text/event-stream", _stream(step))

    def _send(self, status, content_type, text):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", content_type)
            self.end_headers()
            self.wfile.write(text.encode())


def _stream(item):
    name = uuid.uuid4().hex
    if item["type"] != "message":
        item = {**item, "call_id": f"call_{name}"}
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    events = {
        "response.created": {"response": {"id": f"resp_{name}"}},
        "response.output_item.done": {"item": item},
        "response.completed": {"response": {"id": f"resp_{name}", "usage": usage}},
    }
    return "".join(
        f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n" for kind, fields in events.items()
    )
