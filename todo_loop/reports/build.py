"""Writing a run's report: the HTML first, and then the PDF if one can be made."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from todo_loop import files
from todo_loop.clock import Clock
from todo_loop.journal.store import Journal
from todo_loop.project import Project
from todo_loop.reports import pdf, store
from todo_loop.reports.gather import gather
from todo_loop.reports.page import page


@dataclass(frozen=True)
class Built:
    html: Path
    pdf: Path | None
    # Why there is no PDF, and what to do about it, in one line.
    problem: str = ""


def build(project: Project, clock: Clock, stamp: str, kind: store.Kind = "run") -> Built:
    with closing(Journal(project, clock)) as journal:
        html = page(gather(journal, stamp, kind))
    path = project.folder(store.folder(project, kind, stamp)) / f"todo-{kind}-{stamp}.html"
    files.replace(path, html.encode(), durable=False)
    made = pdf.render(html, clock)
    if isinstance(made, str):
        return Built(path, None, made)
    files.replace(path.with_suffix(".pdf"), made, durable=False)
    return Built(path, path.with_suffix(".pdf"))
