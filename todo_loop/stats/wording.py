"""The figures as a person reads them."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from todo_loop.backlog.words import GoalState
from todo_loop.books.wording import counted
from todo_loop.masking import one_line
from todo_loop.stats.charts import aligned, bar, sparkline
from todo_loop.stats.figures import DAYS, FEWEST, Estimates, FirstTry, Forecast, Stats
from todo_loop.stats.history import ModelCost
from todo_loop.times import duration

_LATEST = 5
_TITLE = 50


def describe(stats: Stats) -> str:
    parts = {
        "Stories a day": _pace(stats),
        "Estimate against actual": _estimates(stats.estimates),
        "First try": _first_try(stats.first_try),
        "Cost by model": _models(stats.models),
        "Goals": _goals(stats.goals),
    }
    return "\n\n".join(name + "\n" + indent("\n".join(lines), "  ") for name, lines in parts.items())


def _pace(stats: Stats) -> Iterator[str]:
    pace, counts = stats.pace, list(stats.pace.by_day.values())
    if any(counts):
        yield f"{sparkline(counts)}  {sum(counts)} in the last {DAYS} days, {counts[-1]} today"
    if pace.per_day:
        yield f"{pace.per_day:.1f} a day, over {counted(pace.days, 'day')}."
    else:
        yield f"No rate yet: that takes {FEWEST} stories done within {DAYS} days."
    if stats.done:
        undated = f", {stats.undated} of them with no time on record" if stats.undated else ""
        yield f"{stats.done} done in all{undated}."


def _estimates(estimates: Estimates) -> Iterator[str]:
    latest = estimates.stories[-_LATEST:]
    if latest:
        ratios = [each.actual_seconds / each.estimate_seconds for each in latest]
        yield aligned(
            [
                (
                    each.id,
                    f"{bar(ratio, max(1, *ratios))} {ratio:.0%}",
                    f"{duration(each.actual_seconds)} of {duration(each.estimate_seconds)}",
                    one_line(each.title, _TITLE),
                )
                for each, ratio in zip(latest, ratios, strict=True)
            ]
        )
    if estimates.ratio is None:
        yield f"No trend yet: that takes {FEWEST} done stories with both an estimate and time spent."
    else:
        yield f"A story takes {estimates.ratio:.0%} of its estimate (the median of {len(estimates.stories)})."


def _first_try(first: FirstTry) -> Iterator[str]:
    tried = first.passed + first.failed
    share = f"{first.passed} of {tried} passed their checks at the first try."
    if first.rate is not None:
        yield f"{bar(first.passed, tried)} {first.rate:.0%}  {share}"
    else:
        yield f"{share} That is too few for a rate." if tried else "No try has been checked yet."
    if first.unverified:
        yield f"Left out: {first.unverified} that no check proved."


def _models(models: Sequence[ModelCost]) -> Iterator[str]:
    if not models:
        yield "No session has run yet."
        return
    total = sum(each.cost for each in models)
    yield aligned([(one_line(each.model, _TITLE), bar(each.cost, total), *_cost(each)) for each in models])
    yield f"${total:.2f} in all, at API prices."


def _cost(model: ModelCost) -> tuple[str, str]:
    remarks = [counted(model.sessions, "session"), duration(model.seconds)]
    remarks += [f"{model.estimated} estimated"] if model.estimated else []
    remarks += [f"{model.unknown} of unknown cost"] if model.unknown else []
    return "unknown" if model.unknown == model.sessions else f"${model.cost:.2f}", ", ".join(remarks)


def _goals(goals: Sequence[Forecast]) -> Iterator[str]:
    if not goals:
        yield 'There are none. Add one with `todo-loop goal add "TITLE"`.'
    for goal in goals:
        total = goal.done + goal.remaining
        yield f"{goal.id}  {bar(goal.done, total)} {goal.done} of {total}  {one_line(goal.title, _TITLE)}"
        held = f" Waiting for you: {goal.waiting_for_user}." if goal.waiting_for_user else ""
        yield f"{' ' * len(goal.id)}  {_outlook(goal)}{held}"


def _outlook(goal: Forecast) -> str:
    if goal.state is not GoalState.ACTIVE:
        return f"It is {goal.state}."
    if not goal.remaining:
        return (
            f"Nothing is left. To close it: todo-loop goal done {goal.id}"
            if goal.done
            else "It has no stories."
        )
    if goal.finish:
        return f"It should finish by {goal.finish}, at {goal.per_day:.1f} a day."
    return f"No date yet: that takes {FEWEST} of its stories done within {DAYS} days."
