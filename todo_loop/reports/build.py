"""Writing a run's report: the HTML first, and then the PDF if one can be made."""

from dataclasses import dataclass, replace
from pathlib import Path

from todo_loop import files
from todo_loop.clock import Clock
from todo_loop.project import Project
from todo_loop.reports import store
from todo_loop.reports.pdf import Typesetter

# Only a page that was built from the journal has it.
_MEASURED = b'<main class="from-journal">'
_KEPT = "The journal no longer tells of this run, so its page is left as it was."


@dataclass(frozen=True)
class Built:
    html: Path
    pdf: Path | None
    # What fell short, such as why there is no PDF, and what to do about it, in one line.
    problem: str = ""


def build(project: Project, clock: Clock, stamp: str, kind: store.Kind = "run") -> Built:
    path = store.folder(project, kind, stamp) / f"todo-{kind}-{stamp}.html"
    pdf = path.with_suffix(".pdf")
    # Started first, so that WeasyPrint loads while the page is put together.
    with Typesetter(clock) as typesetter:
        html, damage = _page(project, clock, stamp, kind)
        if kept := _MEASURED not in html and path.is_file() and _MEASURED in path.read_bytes():
            html = path.read_bytes()
        else:
            project.folder(path.parent)
            # A PDF must never say something other than the page beside it.
            pdf.unlink(missing_ok=True)
            files.replace(path, html, durable=False)
        made = typesetter.pdf(html)
    if isinstance(made, bytes):
        files.replace(pdf, made, durable=False)
    problems = (damage, kept and _KEPT, made)
    said = " ".join(each for each in problems if each and isinstance(each, str))
    return Built(path, pdf if pdf.exists() else None, said)


def _page(project: Project, clock: Clock, stamp: str, kind: store.Kind) -> tuple[bytes, str]:
    from todo_loop.reports.finding import reading
    from todo_loop.reports.gather import gather
    from todo_loop.reports.page import page
    from todo_loop.reports.report import Remark

    report, damage = reading(project, clock, lambda journal: gather(journal, stamp, kind))
    if damage:
        report = replace(report, notices=[Remark("", damage), *report.notices])
    return page(report).encode(errors="replace"), damage
