"""`doctor`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from todo_loop.books.wording import counted
from todo_loop.cli.context import JsonFlag, invocation, say, show_json
from todo_loop.errors import Exit

if TYPE_CHECKING:
    from todo_loop.doctor.findings import Finding

app = typer.Typer()

_MOST_OF_A_KIND = 5


@app.command()
def doctor(
    context: typer.Context,
    fix: Annotated[bool, typer.Option("--fix", help="Mend what is safe to mend.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check this machine and the project's records. It starts no session, so it uses no quota."""
    from todo_loop.doctor.examination import examine

    here = invocation(context)
    if fix:
        here.require_user()
    findings = list(examine(here.books, fix=fix))
    healthy = all(finding.level != "problem" for finding in findings)
    if as_json:
        show_json({"healthy": healthy, "findings": [finding.as_json() for finding in findings]})
    else:
        say("\n".join([*_lines(findings), "", _summary(findings)]))
    if not healthy:
        raise typer.Exit(Exit.FAILED)


def _lines(findings: Sequence["Finding"]) -> Iterator[str]:
    seen = Counter[str]()
    for finding in findings:
        seen[finding.check] += 1
        if seen[finding.check] <= _MOST_OF_A_KIND:
            lines = [*finding.message.splitlines(), *finding.fix.splitlines()]
            lines[0] += " (fixable)" if finding.mend else ""
            yield from (f"{'' if number else finding.level:<9}{line}" for number, line in enumerate(lines))
    for check, count in seen.items():
        if count > _MOST_OF_A_KIND:
            yield f"{'':<9}{count - _MOST_OF_A_KIND} more from the {check} check are listed by --json."


def _summary(findings: Sequence["Finding"]) -> str:
    levels = Counter(finding.level for finding in findings)
    counts = [counted(levels[name], name) for name in ("problem", "warning") if levels[name]]
    text = f"{', '.join(counts) or 'All is well'}."
    text += f" Fixed {levels['fixed']}." if levels["fixed"] else ""
    fixable = sum(finding.mend is not None for finding in findings)
    return text + (f" `todo-loop doctor --fix` mends {fixable}." if fixable else "")
