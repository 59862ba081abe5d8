"""`goal` and `stats`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.goals import Goal
from todo_loop.backlog.story import State, Story
from todo_loop.backlog.words import FINISHED, GoalState, require_priority
from todo_loop.cli.context import JsonFlag, invocation, say, show_json
from todo_loop.cli.story_options import OfGoal
from todo_loop.stats.charts import aligned

app = typer.Typer()
goal_app = typer.Typer(no_args_is_help=True, help="Group stories under goals, which can be paused.")
app.add_typer(goal_app, name="goal")

Name = Annotated[str, typer.Argument(metavar="GOAL", help="An ID, such as G-01, or an exact title.")]


@goal_app.command()
def add(
    context: typer.Context,
    title: Annotated[
        str, typer.Argument(metavar="TITLE", help="What to achieve, in a line.", show_default=False)
    ],
    priority: Annotated[str, typer.Option(help="high, medium or low. Its stories inherit it.")] = "medium",
    background: Annotated[
        str, typer.Option("--context", help="What each of its stories' sessions should know.")
    ] = "",
    as_json: JsonFlag = False,
) -> None:
    """Add a goal to TODO.md, and print its ID."""
    from todo_loop.steering.goals import add_goal

    backlog, goal = add_goal(invocation(context).books, title, require_priority(priority), background)
    if as_json:
        show_json(_as_json(backlog, goal))
    else:
        say(goal.id)


@goal_app.command("list")
def list_goals(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the goals, and how far each has come."""
    backlog = _sound(context)
    if as_json:
        show_json([_as_json(backlog, goal) for goal in backlog.goals])
    elif backlog.goals:
        rows = [(g.id, g.state, g.priority, _progress(backlog.stories_of(g)), g.title) for g in backlog.goals]
        say(aligned([("ID", "STATE", "PRIORITY", "DONE", "TITLE"), *rows]))
    else:
        say('TODO.md has no goals yet. Add one with `todo-loop goal add "What to achieve"`.')


@goal_app.command()
def pause(context: typer.Context, name: Name, as_json: JsonFlag = False) -> None:
    """Have a goal's stories wait. A session that is running goes on to its end."""
    _set_state(context, name, GoalState.PAUSED, as_json=as_json)


@goal_app.command()
def resume(context: typer.Context, name: Name, as_json: JsonFlag = False) -> None:
    """Make a paused or done goal active again."""
    _set_state(context, name, GoalState.ACTIVE, as_json=as_json)


@goal_app.command()
def done(context: typer.Context, name: Name, as_json: JsonFlag = False) -> None:
    """Close a goal. Its stories no longer run or repeat."""
    _set_state(context, name, GoalState.DONE, as_json=as_json)


@app.command()
def stats(context: typer.Context, goal: OfGoal = None, as_json: JsonFlag = False) -> None:
    """Show the pace, estimates against actual times, first tries, costs and when goals should finish."""
    from todo_loop.journal.store import Journal
    from todo_loop.stats.figures import measure
    from todo_loop.stats.wording import describe

    here, backlog = invocation(context), _sound(context)
    with closing(Journal(here.project, here.clock)) as journal:
        figures = measure(journal, backlog, None if goal is None else backlog.goals.require(goal))
    if as_json:
        show_json(asdict(figures))
    else:
        say(describe(figures))


def _set_state(context: typer.Context, name: str, state: GoalState, *, as_json: bool) -> None:
    from todo_loop.steering.goals import set_goal_state

    backlog, goal = set_goal_state(invocation(context).books, name, state)
    if as_json:
        show_json(_as_json(backlog, goal))
        return
    say(f"{goal.id} ({goal.title}) is {goal.state}.")
    left = _remaining(backlog.stories_of(goal))
    if left and state is not GoalState.ACTIVE:
        waits = "Its open story waits" if left == 1 else f"Its {left} open stories wait"
        say(f"{waits} until `todo-loop goal resume {goal.id}`.")


def _sound(context: typer.Context) -> Backlog:
    backlog = TodoFile(invocation(context).project).read()
    backlog.require_sound()
    return backlog


def _as_json(backlog: Backlog, goal: Goal) -> dict[str, object]:
    stories = backlog.stories_of(goal)
    counts = {"done": _done(stories), "remaining": _remaining(stories)}
    return goal.as_json() | {"stories": [story.id for story in stories], **counts}


def _progress(stories: Sequence[Story]) -> str:
    return f"{_done(stories)} of {_done(stories) + _remaining(stories)}"


def _done(stories: Sequence[Story]) -> int:
    return sum(story.state is State.DONE for story in stories)


def _remaining(stories: Sequence[Story]) -> int:
    return sum(story.state not in FINISHED for story in stories)
