"""The `claude` that every runner is given. It follows plan.json beside it, and logs to sessions.log.

A story's work is the file `work/<number>`, which can be made only where its dependencies' files are.
"""

# Importing pathlib would slow this program's start-up.
# ruff: noqa: PTH100, PTH103, PTH110, PTH120, PTH123
import json
import os
import sys
import time

BEGAN = time.time()
HOME = os.path.dirname(os.path.realpath(sys.argv[0]))


def emit(**event):
    print(json.dumps(event | {"session_id": conversation}), flush=True)


def flag(name):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


def log(what, at=None):
    with open(f"{HOME}/sessions.log", "a") as file:
        file.write(f"{what} {number} {at or time.time()} {os.getpid()}\n")


def first_time(fault):
    if job.get("fault") != fault or os.path.exists(f"{HOME}/{fault}"):
        return False
    with open(f"{HOME}/{fault}", "w") as file:
        file.write(str(int(BEGAN) + plan["limit_seconds"]))
    return True


def refuse_while_limited():
    first_time("limit")
    if not os.path.exists(f"{HOME}/limit"):
        return
    with open(f"{HOME}/limit") as file:
        reset = int(file.read() or 0)
    if reset > BEGAN:
        text = "You've hit your usage limit"
        info = {"status": "rejected", "resetsAt": reset, "rateLimitType": "five_hour"}
        emit(type="rate_limit_event", rate_limit_info=info)
        emit(type="assistant", error="rate_limit", message={"content": [{"type": "text", "text": text}]})
        emit(type="result", subtype="success", is_error=True, result=text, api_error_status=429)
        log("refused")
        sys.exit(1)


def flood(megabytes):
    """Tool calls, each with 16 KB of output."""
    for call in range(megabytes * 64):
        use = {"type": "tool_use", "id": f"c{call}", "name": "Bash", "input": {"command": f"cat log-{call}"}}
        emit(type="assistant", message={"id": f"m{call}", "model": "claude-sonnet", "content": [use]})
        output = {"type": "tool_result", "tool_use_id": f"c{call}", "content": "sixteen bytes..\n" * 1024}
        emit(type="user", message={"content": [output]})


def work():
    path = os.path.abspath(f"work/{number}")
    use = {"type": "tool_use", "id": "write", "name": "Write", "input": {"file_path": path}}
    emit(type="assistant", message={"id": "write", "model": "claude-sonnet", "content": [use]})
    if all(os.path.exists(f"work/{each}") for each in job["needs"]):
        os.makedirs("work", exist_ok=True)
        with open(path, "w") as file:
            file.write("done\n")
    if plan["commits"]:
        os.system(f"git add work && git commit -qm 'Job {number}'")
    if first_time("leak"):
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        os.posix_spawnp("sleep", ["sleep", "600"], os.environ, file_actions=quiet, setsid=True)
    flood(job.get("megabytes", 0))
    time.sleep(max(BEGAN + job["seconds"] - time.time(), 0))


if "--version" in sys.argv:
    print("2.1.358 (Claude Code)")
    sys.exit()
conversation = flag("--resume") or flag("--session-id") or "scripted"
prompt = " ".join(sys.argv) if "[job " in " ".join(sys.argv) else sys.stdin.read()
number = int(os.environ.get("TODO_LOOP_STORY", "")[2:] or prompt.partition("[job ")[2].partition("]")[0])
with open(f"{HOME}/plan.json") as source:
    plan = json.load(source)
job = plan["jobs"].get(str(number), {"seconds": 0, "needs": []})
log("start", BEGAN)
emit(type="system", subtype="init", model="claude-sonnet", apiKeySource="none")
refuse_while_limited()
work()
said = "<promise>COMPLETE</promise>"
emit(type="assistant", message={"id": "last", "content": [{"type": "text", "text": said}]})
emit(type="result", subtype="success", is_error=False, result=said, structured_output={"state": "done"})
log("end")
if first_time("hang"):
    time.sleep(600)
os._exit(0)
