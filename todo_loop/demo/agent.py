"""The demo's scripted agent. It speaks Claude Code's stream format, and plays a fixed part in each story."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
_PACE_SEC = 0.8
_LIMIT_SEC = 4
_GREET = '#!/bin/sh\necho "Hello, ${1:-world}!"\n'
_SHOUT = '#!/bin/sh\nsh greet.sh "$1" | tr %s\n'


def main() -> int:
    sys.stdin.read()
    _emit(type="system", subtype="init", model="scripted", apiKeySource="none")
    resumed = "--resume" in sys.argv
    part = os.environ.get("TODO_LOOP_STORY") or os.environ["TODO_LOOP_ROLE"]
    if part == "S-03" and not resumed:
        _write("README.md", "# Greeter\n")
        return _hit_limit()
    _emit(
        type="result",
        subtype="success",
        is_error=False,
        total_cost_usd=0,
        structured_output=_play(part, resumed),
    )
    return 0


def _play(part: str, resumed: bool) -> Json:
    match part:
        case "S-01":
            _write("greet.sh", _GREET)
            return _done("There was no way to greet anyone.", "greet.sh takes a name, or says world.")
        case "S-02":
            _write("shout.sh", _SHOUT % ("a-z A-Z" if resumed else "a-m A-M"))
            slip = "The first version shouted only half the alphabet, and the check caught it."
            return _done("A greeting could not be heard over noise.", "shout.sh upper-cases greet.sh.", slip)
        case "S-03":
            _write("README.md", "# Greeter\n\n## Usage\n\n    sh greet.sh NAME\n    sh shout.sh NAME\n")
            return _done("Nothing said how to use the scripts.", "README.md shows both commands.")
        case "S-04":
            _write("VERSION", "1.0\n")
            asking = {"state": "awaiting-approval", "effects": "git tag v1.0 && git push origin v1.0"}
            return _done("No version was named.", "VERSION says 1.0. Only the tag is left.") | asking
        case "refill":
            return _refill()
        case _:
            _write(
                "greet.sh",
                _GREET.replace("echo", '[ "$1" = --help ] && exec echo "usage: greet.sh NAME"\necho'),
            )
            return _done("`--help` was greeted as a name.", "greet.sh --help prints its usage.")


def _done(problem: str, work: str, obstacles: str = "None.") -> Json:
    report = {
        "problem": problem,
        "work": work,
        "obstacles": obstacles,
        "summary": "Played by a scripted agent.",
    }
    return {"state": "done", "handoff": work, "report": report}


def _refill() -> Json:
    _call("Read", file_path="greet.sh")
    if "--help" in Path("greet.sh").read_text():
        return {"stories": []}
    title = "Answer --help"
    story = {"title": title, "scope": "Print the usage.", "verify": "sh greet.sh --help | grep usage"}
    idea = {"title": title, "frequency": 7, "failures": 5, "burden": 6, "cost": 9, "chosen": True}
    return {"stories": [story], "ideas": [idea]}


def _hit_limit() -> int:
    limit = {"status": "rejected", "resetsAt": int(time.time()) + _LIMIT_SEC, "rateLimitType": "five_hour"}
    _emit(type="rate_limit_event", rate_limit_info=limit)
    _emit(
        type="result",
        is_error=True,
        api_error_status=429,
        total_cost_usd=0,
        result="You've hit your 5-hour limit",
    )
    return 1


def _write(name: str, text: str) -> None:
    _call("Write", file_path=str(Path(name).absolute()))
    Path(name).write_text(text)


def _call(tool: str, **arguments: str) -> None:
    _emit(type="assistant", message={"content": [{"type": "tool_use", "name": tool, "input": arguments}]})
    time.sleep(_PACE_SEC)


def _emit(**event: object) -> None:
    flag = "--resume" if "--resume" in sys.argv else "--session-id"
    print(json.dumps({**event, "session_id": sys.argv[sys.argv.index(flag) + 1]}), flush=True)


if __name__ == "__main__":
    sys.exit(main())
