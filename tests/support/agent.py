"""Scripting the stand-in agent.

A step is one session. Any step may take `write={path: text}` and `shell="command"`, which are done first
as tool calls, `events=[...]` to print, and `hang=True` to stay alive at its end.
"""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

ACTIONS = ("write", "shell", "events", "hang", "key_source")


def returns(value, cost=0.01, **actions):
    """Any structured result, for any role."""
    return {"result": {"structured_output": value, "total_cost_usd": cost}, **actions}


def answer(state, cost=0.01, **values):
    actions = {name: values.pop(name) for name in ACTIONS if name in values}
    return returns({"state": state, **values}, cost, **actions)


def finish(**values):
    return answer("done", **values)


def no_result(**actions):
    return {"result": {"result": "All done!"}, **actions}


def hang(**actions):
    return {"hang": True, **actions}


def fail(text, error="unknown", status=None, events=(), **actions):
    notice = {"type": "assistant", "error": error, "message": {"content": [{"type": "text", "text": text}]}}
    result = {"is_error": True, "result": text, "api_error_status": status, "terminal_reason": "api_error"}
    return {"events": [*events, notice], "result": result, "exit": 1, **actions}


def rate_limit(**info):
    return {"type": "rate_limit_event", "rate_limit_info": info}


def hit_limit(resets_at=None, window="five_hour", **actions):
    """`resets_at` is a datetime."""
    events = resets_at and [
        rate_limit(status="rejected", resetsAt=int(resets_at.timestamp()), rateLimitType=window)
    ]
    return fail("You've hit your usage limit", "rate_limit", 429, events or (), **actions)


def outage(**actions):
    return fail("API Error: 500 Internal server error", "server_error", 500, **actions)


def signed_out():
    return fail("Not logged in · Please run /login", "authentication_failed")


class Agent:
    """Unless told otherwise, a session writes `<story>.txt` and reports `done`."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder, self.program = folder, folder / "claude"
        source = Path(__file__).with_name("stand_in.py").read_text()
        self.program.write_text(f"#!{os.path.realpath(sys.executable)} -IS\n{source}")
        self.program.chmod(0o755)
        self._steps = {}
        self.always(finish(write={"{story}.txt": "done\n"}))
        os.environ["TODO_LOOP_CLAUDE"] = str(self.program)

    def will(self, *steps, on="any"):
        """Queue steps for a story ID, for a role such as `refill`, or for any session."""
        self._steps.setdefault(on, []).extend(steps)
        (self.folder / "steps.json").write_text(json.dumps(self._steps))

    def always(self, step):
        """What a session does once the queues are empty."""
        self._steps["default"] = step
        self.will()

    @property
    def sessions(self):
        """Each has role, story, prompt, argv, env, cwd, pid, model, conversation and resumed."""
        log = self.folder / "sessions.jsonl"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [SimpleNamespace(**json.loads(line)) for line in lines]

    @property
    def stories(self):
        return [session.story for session in self.sessions if session.role == "story"]
