"""`import` and `export`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from todo_loop.books.wording import counted
from todo_loop.cli.context import JsonFlag, invocation, say, show_json, users_invocation, warn

if TYPE_CHECKING:
    from todo_loop.exchange.importing import Imported

app = typer.Typer()
export = typer.Typer(help="Write the backlog for other tools.", no_args_is_help=True)
app.add_typer(export, name="export")

_MOST_SHOWN = 20


@app.command("import")
def import_(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file, or a folder of task notes.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the stories, and write nothing.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Turn a checklist or another tool's task file into stories.

    Reads Markdown checklists (TODO.md too), spec-kit tasks, ralphex plans, feature_list.json, ralph's
    prd.json, Task Master, proactive-tasks, and Basic Memory task notes. Importing again adds only what is new.
    """
    from todo_loop.exchange.importing import import_backlog

    here = users_invocation(context)
    # As with `git -C`, a path counts from the project; the shell completes one from where it was typed.
    path = here.project.root / file.expanduser()
    path = file if file.exists() and not path.exists() else path
    imported = import_backlog(here.books, path, dry_run=dry_run)
    if as_json:
        added = [imported.backlog.as_json(story) for story in imported.added]
        facts = {"already": imported.already, "warnings": imported.warnings, "dry_run": dry_run}
        show_json({"format": imported.shape, "added": added, **facts})
    else:
        _show(imported, file, dry_run=dry_run)


def _show(imported: "Imported", file: Path, *, dry_run: bool) -> None:
    from todo_loop.backlog.story import Field, State, verify_commands
    from todo_loop.masking import one_line

    added = imported.added
    shown = added if dry_run else added[:_MOST_SHOWN]
    for story in shown:
        say(f"{story.id}  {story.state:<10}  {one_line(story.title, 90)}")
    if len(added) > len(shown):
        say(f"… and {len(added) - len(shown)} more")
    origin = f"{file} ({imported.shape})"
    states = ", ".join(f"{count} {state}" for state, count in Counter(story.state for story in added).items())
    count = counted(len(added), "story", "stories")
    news = f"{'Would add' if dry_run else 'Added'} {count} from {origin}: {states}."
    already = f" {imported.already} already in TODO.md." if imported.already else ""
    say((news if added else f"Nothing new in {origin}.") + already)
    waiting = [story for story in added if story.state is State.TODO]
    for command in dict.fromkeys(
        each for story in waiting for each in verify_commands(story.value(Field.VERIFY))
    ):
        say(f"A run will check stories with this command from the file: {command}")
    if people := dict.fromkeys(filter(None, (story.value(Field.ASSIGNEE) for story in waiting))):
        say(f"Some are assigned ({', '.join(people)}); a run skips a story that is assigned to a person.")
    for warning in imported.warnings:
        warn(warning)
    if waiting and not dry_run:
        say("Next: `todo-loop run` works on the first one.")


@export.command()
def harness(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Write feature_list.json, progress.txt, init.sh, task.json and a section of AGENTS.md.

    Whatever a person wrote in them stays.
    """
    from todo_loop.exchange import harness

    outcomes = harness.export(invocation(context).books)
    if as_json:
        show_json(outcomes)
        return
    for name, outcome in outcomes.items():
        say(f"{outcome:<9}  {name}")
    say("Next: `bash init.sh` shows where the work stands.")
