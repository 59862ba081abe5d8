"""The files in audits/: one audit for each grading, and graded.tsv."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.story import Language
from todo_loop.clock import stamp
from todo_loop.grading.verdicts import Verdict
from todo_loop.grading.words import JAPANESE, spoken
from todo_loop.project import Project

_SETTLING = {"pass", "mismatch", JAPANESE["pass"], JAPANESE["mismatch"]}


def folder_of(project: Project) -> Path:
    return project.state / "audits"


def next_path(project: Project, story: str, tag: str, now: datetime) -> Path:
    tag = re.sub(r"[^\w-]+", "-", tag).strip("-")[:40]
    name = "_".join(filter(None, (f"{now.astimezone():%Y-%m-%d}", story, tag)))
    return files.unused(folder_of(project) / f"{name}.md")


def save(project: Project, story: str, tag: str, now: datetime, text: str) -> Path:
    project.folder(folder_of(project))
    while True:
        path = next_path(project, story, tag, now)
        # Another grading may take the same name at the same moment.
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            files.replace(path, text.encode())
            return path


def add_row(
    project: Project, now: datetime, story: str, verdict: Verdict, language: Language, audit: str
) -> None:
    with (folder_of(project) / "graded.tsv").open("a", encoding="utf-8") as table:
        table.write(f"{stamp(now)}\t{story}\t{spoken(verdict, language)}\t{audit}\n")


def settling_rows(project: Project) -> dict[str, str]:
    """When graded.tsv says that each story last passed or failed, as a stamp."""
    rows = (line.split("\t") for line in files.read_text(folder_of(project) / "graded.tsv").splitlines())
    return {row[1]: row[0] for row in rows if len(row) > 2 and row[2] in _SETTLING}
