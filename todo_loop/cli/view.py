"""The live view that `run` and `watch` show in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from todo_loop.clock import Clock
from todo_loop.masking import one_line
from todo_loop.runs.live import Now, Task
from todo_loop.times import duration, when


@contextmanager
def following(read: Callable[[], Now | None], clock: Clock) -> Iterator[None]:
    """Lines that are printed meanwhile scroll above it."""
    # The terminal wraps those lines itself, so that a path in one can be copied whole.
    console = Console(soft_wrap=True)
    with Live(
        console=console,
        get_renderable=lambda: _picture(read(), clock.now()),
        transient=True,
        refresh_per_second=1,
    ):
        yield


def _picture(now: Now | None, moment: datetime) -> RenderableType:
    if not now:
        return Text()
    parts: list[RenderableType] = [part for task in now.tasks for part in _task(task, moment)]
    if now.waiting_for:
        parts.append(_line(f"Waiting: {now.waiting_for}", "yellow"))
    if now.resume_at:
        resume_at = datetime.fromtimestamp(now.resume_at, UTC)
        left = duration((resume_at - moment).total_seconds())
        parts.append(_line(f"Goes on in {left}, at {when(resume_at, moment)}", "bold yellow"))
    cost = now.cost + sum(task.cost or 0 for task in now.tasks)
    ends = "stops after the current session" if now.stopping else f"ends {now.ends}"
    parts.append(Text(f"${cost:.2f} so far · {ends}", "dim", no_wrap=False, overflow="fold"))
    # The terminal echoes ^C at the cursor, which on a full line would push the picture out of place.
    return Group(Panel(Group(*parts), title="todo-loop", title_align="left", border_style="blue"), Text())


def _task(task: Task, moment: datetime) -> Iterator[RenderableType]:
    spent = moment.timestamp() - task.started
    row = Table.grid(padding=(0, 1), expand=True)
    row.add_column(ratio=1)
    row.add_column()
    row.add_column(justify="right")
    clock = f"{duration(spent)} / {duration(task.limit_sec)}" if task.limit_sec else duration(spent)
    bar = ProgressBar(task.limit_sec, spent, width=12, complete_style="cyan") if task.limit_sec else Text()
    row.add_row(_line(f"{task.name} {task.title}", "bold"), bar, Text(clock))
    yield row
    model, cost = task.model.replace("default", ""), f"${task.cost:.2f}" if task.cost else ""
    yield Padding.indent(_line(" · ".join(filter(None, (task.step, model, cost, task.doing))), "cyan"), 2)


def _line(text: str, style: str) -> Text:
    return Text(one_line(text, 400), style, no_wrap=True, overflow="ellipsis")
