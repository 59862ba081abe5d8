"""A refill: one pass for each lens, each of which adds its stories as a whole or adds nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from todo_loop import files
from todo_loop.agents import endings
from todo_loop.backlog.editor import Editor
from todo_loop.books.books import Books
from todo_loop.books.wording import counted
from todo_loop.clock import stamp
from todo_loop.errors import UserError
from todo_loop.journal import history
from todo_loop.journal.events import Refilled, Settled
from todo_loop.masking import one_line
from todo_loop.refill import intake, lenses, material, results, section
from todo_loop.refill.briefing import Briefing, bounded, listed
from todo_loop.refill.ledger import Ledger
from todo_loop.refill.lenses import Lens, Pass
from todo_loop.refill.survey import Survey, story_model, survey
from todo_loop.refill.traces import noticing_traces
from todo_loop.rendering import render
from todo_loop.runs.live import Task
from todo_loop.runs.pauses import Pause
from todo_loop.runs.run import Run
from todo_loop.runs.run import describe as describe_ending
from todo_loop.settings import Settings
from todo_loop.times import duration
from todo_loop.workspace.checks import CheckRun

SaveEntries = Callable[[str, Sequence[Mapping[str, object]]], object]
NOTHING_NEW = "it found no new story"
_LONGEST_LENS = 12_000
_LONGEST_LEDGER = 8000


@dataclass(frozen=True)
class Refill:
    added: list[str]
    failed: bool
    """No pass succeeded and one failed. Within a run, finding nothing new is no failure."""
    paused: bool
    """A limit or an outage cut it short."""


@dataclass
class _Round:
    """A refill under way. It outlives a pause, so that no hook, check or finished pass is repeated."""

    stamp: str
    waiting: list[Pass]
    check: CheckRun | None
    # Where the journal stood when it began.
    position: int
    hook_has_run: bool = False
    cut_short: Survey | None = None
    added: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


class Refiller:
    def __init__(self, run: Run, save_entries: SaveEntries) -> None:
        self._run, self._save_entries = run, save_entries
        self._books, self._settings, self._project = run.books, run.settings, run.project
        self._ledger = Ledger(run.books)
        self._room = run.settings.refill_max
        self._paused: _Round | None = None

    def has_lens(self) -> bool:
        try:
            return bool(lenses.passes(self._books, self._settings.lens))
        except UserError:
            # There is one, and the refill will say what is wrong with it.
            return True

    def refill(self) -> Refill:
        if self._run.closed() or not self._has_room():
            return Refill([], failed=False, paused=False)
        if isinstance(self._run.allowance.model_for(self._settings.refill_model), Pause):
            return Refill([], failed=False, paused=True)
        try:
            round = self._unfinished() or self._prepare()
        except UserError as error:
            self._books.notice(f"The refill could not start: {error.cause} {error.fix}")
            return Refill([], failed=True, paused=False)
        earlier = len(round.added)
        paused = self._work_through(round)
        self._paused = round if paused else None
        faults = [why for why in round.failures if why != NOTHING_NEW or self._settings.refill_only]
        failed = bool(faults) and not round.added and not paused
        return Refill(round.added[earlier:], failed=failed, paused=paused)

    def _unfinished(self) -> _Round | None:
        """The round that a pause cut short, unless a story has changed the project since."""
        round = self._paused
        return round if round and not self._run.journal.find(Settled, after=round.position, last=1) else None

    def _has_room(self) -> bool:
        if not self._room:
            most = self._settings.refill_max
            self._books.say(f"No more refills: this run has added {most} stories, which is `refill_max`.")
        return self._room > 0

    def _prepare(self) -> _Round:
        started = stamp(self._run.clock.now())
        self._books.sound()
        with self._run.task("refill", "Refill", self._settings.refill_model) as task:
            self._hook(self._project.state / "pre-refill.sh", f"{started}_pre-refill.log")
            self._update_ledger(self._collect(started))
            check = self._run.check(self._settings.check, task) if self._settings.check else None
        passes = lenses.passes(self._books, self._settings.lens)
        for line in _overridden(passes, self._settings):
            self._books.say(line)
        return _Round(started, passes, check, self._run.journal.position())

    def _work_through(self, round: _Round) -> bool:
        """Return whether a limit or an outage cut it short."""
        while round.waiting and not self._run.closed() and self._has_room():
            model = self._run.allowance.model_for(self._settings.refill_model)
            if isinstance(model, Pause):
                return True
            current = round.waiting[0]
            with self._run.task("refill", f"Refill: {current.label}", model) as task:
                if not self._attempt(round, current, task):
                    return not self._run.closed()
            round.waiting.pop(0)
            round.hook_has_run, round.cut_short = False, None
        return False

    def _attempt(self, round: _Round, current: Pass, task: Task) -> bool:
        """Return False if the pass was cut short through no fault of its own."""
        lens, done = Lens("", "sentence"), None
        try:
            lens = self._lens(round, current)
            prompt = self._prompt(round, current, lens)
            if self._run.closed():
                return False
            self._run.log(f"{_title(current)}: looking through {one_line(lens.line, 80)}")
            name = lenses.SINGLE if current.folder is None else f"refill_{current.label}"
            with noticing_traces(self._run, _title(current)) as traces:
                done = survey(self._run, task, "refill", name, prompt, round.cut_short)
            # Or sessions that write their stories into the file themselves could keep a run going for ever.
            self._room = max(0, self._room - traces.new_stories)
            if not isinstance(done.outcome.ending, endings.Answered | endings.Unfinished | endings.Refused):
                self._cut_short(round, current, lens, done)
                return False
            if traces.damaged:
                raise intake.refusal("TODO.md was damaged during it")
            self._accept(round, current, lens, done)
        except UserError as error:
            self._fail(round, current, lens, done, one_line(error.cause, 300).rstrip("."))
        return True

    def _lens(self, round: _Round, current: Pass) -> Lens:
        if current.folder and not round.hook_has_run:
            round.hook_has_run = True
            self._hook(current.folder / "pre.sh", f"{round.stamp}_{current.label}_pre.log")
        line = current.line(self._books)
        lens = lenses.look_up(self._books, line) if line else None
        if not lens or (lens.kind == "page" and not lens.text):
            raise intake.refusal("its lens is empty")
        if lens.doubt:
            self._books.notice(lens.doubt)
        return lens

    def _prompt(self, round: _Round, current: Pass, lens: Lens) -> str:
        addons = [self._project.state / "refill-addon.md"]
        addons += [current.folder / "prompt-addon.md"] if current.folder else []
        ledger = None
        if self._ledger.is_on(self._settings.ledger):
            lines = files.read_text(self._ledger.page).splitlines()
            ledger = {"path": self._ledger.page, "text": listed(lines, len(lines), _LONGEST_LEDGER)}
        red = round.check if round.check and not round.check.passed else None
        return render(
            "prompts",
            "refill.md",
            briefing=Briefing.of(self._books, self._books.sound()),
            label=current.label,
            lens=lens,
            page=bounded(lens.text, _LONGEST_LENS),
            time=duration(self._run.seconds_for(self._settings.refill_limit_sec)),
            room=self._room,
            state=self._project.short(self._project.state),
            check=self._settings.check,
            failure=red and (bounded(red.output, 3000) or "(no output)"),
            ledger=ledger,
            addons={path.name: text for path in addons if (text := self._books.addon(path))},
        )

    def _accept(self, round: _Round, current: Pass, lens: Lens, done: Survey) -> None:
        if not isinstance(ending := done.outcome.ending, endings.Answered):
            raise intake.refusal(describe_ending(ending))
        findings = results.read(results.Findings, ending.value)
        name = current.label if current.folder else lens.line

        def append(editor: Editor) -> tuple[intake.Intake, list[str], int]:
            backlog = editor.backlog
            backlog.check()
            taken = intake.take(
                findings.stories,
                backlog,
                known=backlog.stories,
                model=story_model(self._settings.refill_model),
                room=self._room,
                source=f"refill ({one_line(name, 60)})",
                check_is_red=bool(round.check and not round.check.passed),
            )
            title = section.title(backlog.language, "refill", name, self._run.clock.now())
            table = section.ideas_table(backlog.language, findings.ideas)
            added = self._books.add(editor, taken.drafts, origin="refill", section=title, above=table)
            return taken, added, len(backlog.stories)

        taken, added, before = self._books.edit(append)
        for remark in taken.remarks:
            self._run.log(f"{_title(current)}: {remark}")
        if not added:
            raise intake.refusal(NOTHING_NEW)
        self._room -= len(added)
        round.added += added
        log = self._project.short(done.log)
        chosen = [one_line(idea.title) for idea in findings.ideas if idea.chosen]
        event = Refilled(current.label, "ok", lens.line, added=added, chosen=chosen, log=log)
        self._record(round, event, f"{before}->{before + len(added)}")
        self._run.log(f"{_title(current)}: added {', '.join(added)}")
        self._save_entries(current.label, _entries(findings, dict(zip(added, taken.names, strict=True))))
        self._update_ledger()

    def _fail(self, round: _Round, current: Pass, lens: Lens, done: Survey | None, reason: str) -> None:
        round.failures.append(reason)
        log = self._project.short(done.log) if done else ""
        detail = f"rc={done.outcome.exit_code} {reason}" if done else reason
        self._record(round, Refilled(current.label, "fail", lens.line, reason, log=log), detail)
        kept = f" Its output is in {self._project.short(done.keep_answer())}." if done else ""
        verb = "added nothing" if reason == NOTHING_NEW else "failed, and added nothing"
        self._run.log(f"{_title(current)} {verb}: {reason}.{kept}")

    def _cut_short(self, round: _Round, current: Pass, lens: Lens, done: Survey) -> None:
        if done.outcome.activity.tool_calls:
            round.cut_short = done
        reason = describe_ending(done.outcome.ending) or "the budget was spent"
        if not isinstance(done.outcome.ending, endings.Stopped | endings.Unusable):
            log = self._project.short(done.log)
            self._record(round, Refilled(current.label, "limit", lens.line, reason, log=log))
        self._run.log(f"{_title(current)} was cut short: {reason}")

    def _record(self, round: _Round, event: Refilled, detail: str = "") -> None:
        self._run.journal.append(event)
        words = (round.stamp, "refill", event.label, event.status, detail, event.log and f"log={event.log}")
        history.log(self._run.journal, " ".join(filter(None, words)))

    def _hook(self, path: Path, log: str) -> str:
        """Return what it printed, unless it never finished. No failure of a hook stops a refill."""
        ran = self._run.hooks.run(path, log=files.unused(self._project.runs / log))
        if ran and ran.problem:
            self._books.notice(f"{ran.problem.rstrip('.')}. The refill goes on.")
        return ran.output if ran and not ran.timed_out else ""

    def _collect(self, started: str) -> list[material.Item]:
        items, skipped = material.from_hook(self._hook(self._ledger.hook, f"{started}_collect.log"))
        if skipped:
            lines = counted(skipped, "line that is", "lines that are")
            self._books.say(f"collect.sh printed {lines} not a JSON object with `text`. The rest is used.")
        return items

    def _update_ledger(self, found: Sequence[material.Item] = ()) -> None:
        if self._ledger.is_on(self._settings.ledger):
            try:
                self._ledger.update(found)
            except UserError as error:
                self._books.notice(f"The ledger was not updated: {error.cause} {error.fix}")


def describe(books: Books, settings: Settings) -> list[str]:
    """What a refill would do. It runs nothing and writes nothing."""
    if not (passes := lenses.passes(books, settings.lens)):
        return ["There is no lens, so there would be no refill."]
    lines = _overridden(passes, settings)
    for each in passes:
        line = each.line(books)
        lines.append(f"{_title(each)}: would look through {one_line(line) or 'an empty lens'}")
        lines += filter(None, [line and lenses.look_up(books, line).doubt])
    return lines


def _overridden(passes: Sequence[Pass], settings: Settings) -> list[str]:
    if settings.lens and any(each.folder for each in passes):
        return [f"The passes are used in place of the lens {one_line(settings.lens, 60)!r}."]
    return []


def _title(current: Pass) -> str:
    return f"Refill {current.label}" if current.folder else "Refill"


def _entries(findings: results.Findings, added: Mapping[str, tuple[str, str]]) -> list[dict[str, object]]:
    """One for each idea that got a story. A report that names no story is taken to be about them all."""
    chosen = iter([idea.title for idea in findings.ideas if idea.chosen])
    suggested = {name for each in findings.stories for name in (each.key, each.title)}
    entries = []
    for report in findings.reports:
        title, named = next(chosen, ""), suggested.intersection(report.stories)
        if stories := [id for id, names in added.items() if not named or named.intersection(names)]:
            entries.append(report.model_dump() | {"title": report.title or title, "stories": stories})
    return entries
