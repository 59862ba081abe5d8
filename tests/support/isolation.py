"""An environment built from scratch, in which no real agent, account or server can be reached."""

import shutil
from pathlib import Path

from tests.support.programs import CLAUDE

# Named one by one, because the folders that hold them may also hold the user's own agent.
PROGRAMS = """
    awk basename bash bwrap cat chmod cmp cp cut date dd diff dirname echo env false find git grep head id kill
    ln ls make mkdir mkfifo mktemp mv node nohup printf ps pwd readlink rg rm rmdir sandbox-exec sed seq setsid
    sh sleep socat sort stat tail tee test timeout touch tr true uname wc which xargs yes
""".split()  # noqa: SIM905


def link_programs(folder):
    for name in PROGRAMS:
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    return folder


def scratch_environment(home, programs):
    (home / "tmp").mkdir(parents=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        # A newer git would go on writing in the background after a commit.
        "[maintenance]\nauto = false\n"
    )
    return {
        "PATH": str(programs),
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "GIT_CONFIG_NOSYSTEM": "1",
        "CLAUDE_CODE_OAUTH_TOKEN": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def real_claude_environment(api):
    """The only way in which a test names the real program: together with a mock on loopback."""
    assert api.url.startswith("http://127.0.0.1:")
    assert Path.home().name.startswith("home"), "HOME is not a scratch folder"
    return {"TODO_LOOP_CLAUDE": str(CLAUDE), "ANTHROPIC_BASE_URL": api.url}
