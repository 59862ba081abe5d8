"""A program that speaks like `claude -p`, and does what the steps beside it say. See agent.py."""

import fcntl
import json
import os
import sys
import time

HOME = os.path.dirname(os.path.abspath(sys.argv[0]))  # noqa: PTH100, PTH120


def emit(**event):
    print(json.dumps(event | {"session_id": conversation}), flush=True)


def flag(name):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


def next_step(session):
    with open(f"{HOME}/steps.json") as file, open(f"{HOME}/sessions.jsonl", "a+") as log:  # noqa: PTH123
        fcntl.flock(log, fcntl.LOCK_EX)
        steps = json.load(file)
        log.seek(0)
        earlier = [json.loads(line)["queue"] for line in log]
        names = (session["story"] if session["role"] == "story" else None, session["role"], "any")
        queue = next((name for name in names if earlier.count(name) < len(steps.get(name, ()))), "default")
        log.write(json.dumps(session | {"queue": queue}) + "\n")
    return steps["default"] if queue == "default" else steps[queue][earlier.count(queue)]


def tool(name, **arguments):
    call = {"type": "tool_use", "id": f"call-{time.time_ns()}", "name": name, "input": arguments}
    emit(type="assistant", message={"id": call["id"], "model": model, "content": [call]})


def act(step):
    for path, text in step.get("write", {}).items():
        path = os.path.abspath(path.replace("{story}", story or ""))  # noqa: PTH100
        tool("Write", file_path=path)
        os.makedirs(os.path.dirname(path), exist_ok=True)  # noqa: PTH103, PTH120
        with open(path, "w") as file:  # noqa: PTH123
            file.write(text)
    if command := step.get("shell"):
        tool("Bash", command=command)
        os.system(f"{{ {command}\n}} >&2")
    for event in step.get("events", ()):
        emit(**event) if isinstance(event, dict) else print(event, flush=True)


story = os.environ.get("TODO_LOOP_STORY")
conversation = flag("--resume") or flag("--session-id")
model = flag("--model") or "claude-sonnet"
step = next_step(
    {
        "role": os.environ.get("TODO_LOOP_ROLE"),
        "story": story,
        "prompt": sys.stdin.read(),
        "argv": sys.argv[1:],
        "env": dict(os.environ),
        "cwd": os.getcwd(),  # noqa: PTH109
        "pid": os.getpid(),
        "model": flag("--model"),
        "conversation": conversation,
        "resumed": "--resume" in sys.argv,
    }
)
if step.get("init", True):
    emit(type="system", subtype="init", model=model, apiKeySource=step.get("key_source", "none"))
act(step)
if "result" in step:
    emit(**{"type": "result", "subtype": "success", "is_error": False, "num_turns": 1} | step["result"])
print(step.get("stderr", ""), end="", file=sys.stderr)
if step.get("hang"):
    time.sleep(600)
sys.exit(step.get("exit", 0))
