"""Collecting a report from the journal, TODO.md, the stored entries and the snapshots. It writes nothing."""

from dataclasses import replace

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Language, State
from todo_loop.backlog.waiting import waiting_for_user
from todo_loop.books import setup
from todo_loop.books.reasons import stop_reason
from todo_loop.errors import UserError
from todo_loop.journal import events
from todo_loop.journal.store import Journal
from todo_loop.masking import masked, one_line, printable
from todo_loop.project import Project
from todo_loop.reports import cards, finding, store
from todo_loop.reports.measuring import Entries, every, latest, measure, usage
from todo_loop.reports.report import Approval, Card, Decision, Ending, Remark, Report, Work
from todo_loop.reports.timeline import timeline
from todo_loop.reports.words import word
from todo_loop.runs import live
from todo_loop.workspace.changes import Changes
from todo_loop.workspace.git import Repository
from todo_loop.workspace.snapshots import Snapshots

_URGENCY = (State.AWAITING_APPROVAL, State.NEEDS_USER, State.BLOCKED)
_OPENING_LINES, _OPENING_CHARS = 3, 270
_WORK = (events.Settled, events.ClaimChecked, events.Closed)


def gather(journal: Journal, stamp: str, kind: store.Kind) -> Report:
    project = journal.project
    entries: Entries = journal.find(run=stamp)
    backlog, unreadable = _backlog(project)
    accounts, problems = store.read(store.folder(project, kind, stamp))
    refills = every(events.Refilled, entries)
    if kind == "run":
        made = cards.for_run(_work(journal, stamp, entries), accounts, backlog)
    else:
        made = cards.for_refill([story for refill in refills for story in refill.added], accounts, backlog)
    ending, started = _ending(project, stamp, entries, backlog.language), latest(events.RunStarted, entries)
    named = {story_id: backlog.get(story_id) for card in made for story_id in card.stories}
    return Report(
        kind=kind,
        language=backlog.language,
        project=one_line(project.root.name, 80),
        stamp=stamp,
        built=journal.clock.now().astimezone(),
        ending=ending,
        cards=made,
        titles={story_id: one_line(story.title) for story_id, story in named.items() if story},
        decisions=_decisions(journal, backlog, made),
        approvals=_approvals(backlog),
        timeline=timeline(entries, _end(journal, entries, ending)) if entries else None,
        usage=usage(entries, "refill" if kind == "create" else None),
        billing=started.billing if started else "",
        quota=list({seen.window: seen for seen in every(events.QuotaSeen, entries)}.values()),
        refills=[
            replace(each, lens=one_line(each.lens), reason=word(backlog.language, one_line(each.reason)))
            for each in refills
        ],
        urgent=_remarks(events.Flagged, entries),
        notices=[Remark("", one_line(text, 400)) for text in (*unreadable, *problems)]
        + _remarks(events.Noticed, entries),
    )


def _backlog(project: Project) -> tuple[Backlog, list[str]]:
    try:
        backlog = TodoFile(project).read()
    except UserError as error:
        return parse(""), [error.cause]
    return backlog, [f"{problem} {problem.fix}" for problem in backlog.problems[:3]]


def _work(journal: Journal, stamp: str, entries: Entries) -> dict[str, Work]:
    project = journal.project
    if not entries:
        return dict.fromkeys(finding.stories_in_history(project, stamp), Work())
    stories = dict.fromkeys(entry.story for entry in entries if _is_work(entry.event))
    repository = Repository.find(project.root)
    changes = Changes(Snapshots(project, repository), journal.clock) if repository else None
    return {
        story: measure(story, journal.find(story=story), entries[-1], changes) for story in stories if story
    }


def _is_work(event: events.Event) -> bool:
    return isinstance(event, _WORK) or (isinstance(event, events.SessionStarted) and event.role == "story")


def _ending(project: Project, stamp: str, entries: Entries, language: Language) -> Ending:
    if ended := latest(events.RunEnded, entries):
        return Ending("ended", one_line(stop_reason(language, ended.reason), 400))
    if not latest(events.RunStarted, entries):
        return Ending("unknown")
    running = live.read(project)
    return Ending("running" if running and running.run == stamp else "killed")


def _end(journal: Journal, entries: Entries, ending: Ending) -> float:
    last = entries[-1]
    if ending.how == "running":
        return journal.clock.now().timestamp()
    if ending.how == "killed" and not journal.find(events.RunStarted, after=last.id):
        # A session that was cut off wrote nothing to the journal, however long it had worked.
        return max(last.at, live.last_heartbeat(journal.project) or 0)
    return next((entry.at for entry in entries if isinstance(entry.event, events.RunEnded)), last.at)


def _decisions(journal: Journal, backlog: Backlog, made: list[Card]) -> list[Decision]:
    """Within each kind, this run's come first."""
    ours = {story for card in made for story in card.stories}
    waiting = sorted(waiting_for_user(backlog), key=lambda w: (_URGENCY.index(w.state), w.story not in ours))
    decisions = [Decision(w.story, one_line(w.title), w.state, _opening(w.about), w.command) for w in waiting]
    if held := setup.held(journal):
        about = one_line(", ".join(map(setup.describe, held)), 240)
        decisions.insert(0, Decision("", "", "held", about, "todo-loop approve --settings"))
    return decisions


def _opening(text: str) -> str:
    """Its first lines, kept apart: they may be commands."""
    lines = [line for line in text.splitlines() if line.strip()]
    kept = lines[:_OPENING_LINES]
    opening = "\n".join(one_line(line, _OPENING_CHARS // len(kept)) for line in kept)
    return opening if kept == lines else f"{opening.removesuffix('…')} …"


def _approvals(backlog: Backlog) -> list[Approval]:
    return [
        Approval(waiting.story, one_line(waiting.title, 300), masked(printable(waiting.about)))
        for waiting in waiting_for_user(backlog)
        if waiting.state is State.AWAITING_APPROVAL
    ]


def _remarks(kind: type[events.Flagged | events.Noticed], entries: Entries) -> list[Remark]:
    remarks = (
        Remark(e.story or "", one_line(e.event.text, 1000)) for e in entries if isinstance(e.event, kind)
    )
    return list(dict.fromkeys(remarks))
