"""A program that plays the steps in the JSON file beside the name that it was started under."""

import json
import os
import signal
import sys
from pathlib import Path

name = Path(sys.argv[1])
seen = {"argv": sys.argv[2:], "environment": dict(os.environ), "prompt": sys.stdin.read(), "pid": os.getpid()}
name.with_suffix(".seen").write_text(json.dumps(seen))
for step in json.loads(name.with_suffix(".steps").read_text()):
    match step:
        case ["exit", code]:
            sys.exit(code)
        case ["kill"]:
            os.kill(os.getpid(), signal.SIGKILL)
        case ["hang"]:
            signal.pause()
        case ["stderr", text]:
            print(text, file=sys.stderr, flush=True)
        case ["bytes", text, times]:
            for _ in range(times):
                sys.stdout.buffer.write(text.encode("latin-1"))
            sys.stdout.buffer.flush()
        case _:
            print(json.dumps(step), flush=True)
