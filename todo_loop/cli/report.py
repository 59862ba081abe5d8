"""`report` and `report check`."""

from pathlib import Path
from typing import Annotated

import typer

from todo_loop.cli.context import Invocation, JsonFlag, invocation, say, show_json, warn
from todo_loop.errors import Exit, UserError

app = typer.Typer()


@app.command()
def report(
    context: typer.Context,
    run: Annotated[
        str | None,
        typer.Argument(
            metavar="RUN | check",
            help="A run's start, such as 20300131-230000, or its date. Default: the latest.",
        ),
    ] = None,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="After `check`: a JSON file of report entries.")
    ] = None,
    show: Annotated[bool, typer.Option("--open", help="Show the page in a browser.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Build a run's report as HTML and PDF, or check a file of report entries."""
    if (run == "check") != (file is not None):
        raise UserError(
            "`report` takes one run, or `check` and one file.",
            fix="Write `todo-loop report [RUN]` or `todo-loop report check FILE`.",
        )
    if file:
        _check(invocation(context).folder.expanduser() / file, as_json=as_json)
    else:
        _build(invocation(context), run, show=show, as_json=as_json)


def _check(file: Path, *, as_json: bool) -> None:
    from todo_loop.reports import store

    if not file.is_file():
        raise UserError(f"{file} is not a file.", fix="Name a JSON file of report entries.")
    problems = store.check(file)
    if as_json:
        show_json({"ok": not problems, "problems": problems})
    else:
        say("\n".join(problems) or "OK")
    raise typer.Exit(Exit.FAILED if problems else Exit.FINE)


def _build(here: Invocation, run: str | None, *, show: bool, as_json: bool) -> None:
    import webbrowser

    from todo_loop.reports import finding
    from todo_loop.reports.build import build

    project, clock = here.project, here.clock
    stamp, _ = finding.reading(project, clock, lambda journal: finding.run_named(journal, run))
    kinds, _ = finding.reading(project, clock, lambda journal: finding.kinds(journal, stamp))
    built = {kind: build(project, clock, stamp, kind) for kind in kinds}
    if as_json:
        reports = [
            {"kind": kind, "html": str(each.html), "pdf": each.pdf and str(each.pdf), "problem": each.problem}
            for kind, each in built.items()
        ]
        show_json({"run": stamp, "reports": reports})
    else:
        say("\n".join(str(path) for each in built.values() for path in (each.html, each.pdf) if path))
    for problem in {each.problem for each in built.values() if each.problem}:
        warn(problem)
    if show and not webbrowser.open(built[kinds[-1]].html.as_uri()):
        warn("No browser was found. Open the file yourself, or name a browser in BROWSER.")
