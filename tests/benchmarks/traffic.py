"""What the real Claude Code sends to a mock of its API, for one story with five tool calls."""

import json
import os
import pwd

from tests.benchmarks.graphs import independent
from tests.benchmarks.runners import OURS
from tests.benchmarks.table import Row, at_most
from tests.benchmarks.trial import trial
from tests.support.isolation import real_claude_environment
from tests.support.mock_api import MockAPI, call, say, script
from tests.support.programs import CLAUDE

COMMANDS = ("ls", "cat README.md", "mkdir work", "echo done > work/1", "cat work/1")


def _unprivileged(folder):
    """The peers turn Claude Code's permission checks off, which it does not allow for root."""
    if os.getuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.rglob("*")):
        os.lchown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _bytes(runner):
    last = call("StructuredOutput", state="done") if runner is OURS else say("<promise>COMPLETE</promise>")
    replies = script(*(call("Bash", command=command) for command in COMMANDS), last)
    with trial(runner, independent(1)) as tried, MockAPI(replies) as api:
        os.environ.update(real_claude_environment(api))
        tried.agent.unlink()
        tried.agent.symlink_to(CLAUDE)
        tried.finish(**({} if runner is OURS else _unprivileged(tried.folder)))
        assert json.dumps(api.log[-1].messages).count('"tool_result"') == len(COMMANDS)
    return sum(request.size for request in api.log)


def api(options):
    measure, ours = "Bytes sent to the API for five tool calls", _bytes(OURS)
    sent = {peer.name: _bytes(peer) for peer in options.peers}
    if sent:
        peers = {name: f"{size:,}" for name, size in sent.items()}
        yield at_most(measure, f"{ours:,}", ours / min(sent.values()), "the best peer", 0.5, peers)
    else:
        yield Row(measure, f"{ours:,}")
