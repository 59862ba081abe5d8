from contextlib import closing

from tests.support.agent import returns
from todo_loop.backlog.parser import parse
from todo_loop.grading.verdicts import latest
from todo_loop.journal.store import Journal

JAPANESE = "## S-01 — 再試行 | 実装 | opus | done\n- 完了条件: 三回試す\n- 証跡: 試した\n"


def verdict(word, findings="The count is 2, not 3.", **actions):
    return returns({"verdict": word, "findings": findings}, **actions)


def audits(night):
    return sorted((night.state / "audits").glob("*.md"), key=lambda path: path.stat().st_mtime_ns)


def rows(night):
    return [line.split("\t") for line in (night.state / "audits/graded.tsv").read_text().splitlines()]


def graded(agent):
    return [session for session in agent.sessions if session.role == "grade"]


def verdicts(night):
    with closing(Journal(night.project, night.clock)) as journal:
        return latest(journal, parse(night.todo.read_text()))
