"""The one consequence of each way in which a story's session can end. Nothing here does I/O."""

from dataclasses import dataclass, field, replace

from todo_loop.backlog.story import Field, Kind, Language, State, Story
from todo_loop.books.phrases import phrase
from todo_loop.guards.commands import grants_named
from todo_loop.journal.events import Checked, CheckSource, SessionEnded, SessionStarted, Settled
from todo_loop.journal.record import Attempt
from todo_loop.loop.result import StoryResult
from todo_loop.masking import masked, one_line
from todo_loop.runs import checking
from todo_loop.runs.results import for_todo
from todo_loop.settings import Settings

MOST_PARTS = 5
_LONGEST_CLAIM = 2000
# After these, a session that made no tool call can have had no effect.
_NEVER_BEGAN = ("UsageLimit", "Outage", "Unusable", "Unrecognised", "ResumeFailed", "Refused")
_PAUSES = {
    "UsageLimit": "a usage limit",
    "Outage": "an outage",
    "Stopped": "a stop",
    "BudgetSpent": "its spending cap",
    "ResumeFailed": "a lost conversation",
}


@dataclass(frozen=True)
class Proof:
    """What the supervisor found when it checked a result."""

    checks: list[Checked] = field(default_factory=list)
    # Files in which the work could not be merged with the user's tree.
    conflicts: list[str] = field(default_factory=list)
    agent_verify: str = ""
    # The guarded command that the agent's `verify` named.
    refused: str = ""
    # None outside git.
    changed_files: bool | None = None


@dataclass(frozen=True)
class Facts:
    story: Story
    language: Language
    settings: Settings
    started: SessionStarted
    ended: SessionEnded
    result: StoryResult | None
    attempt: Attempt
    is_part: bool
    # Anything but `doing` was set by the user meanwhile.
    state_now: State
    proof: Proof = field(default_factory=Proof)

    @property
    def splits(self) -> bool:
        waits = self.result and self.result.state in ("needs-user", "awaiting-approval")
        may = not (self.is_part or self.attempt.has_split or self.started.approved or waits)
        return bool(may and self.result and any(part.title.strip() for part in self.result.split))

    @property
    def wants_checks(self) -> bool:
        claims = self.result is not None and self.result.state in ("done", "awaiting-approval")
        return claims and not self.splits and self.state_now is State.DOING


def settle(facts: Facts) -> Settled:
    if facts.state_now is not State.DOING:
        return _overridden(facts)
    settled = _answered(facts, facts.result) if facts.result else _unanswered(facts)
    cap = facts.settings.story_budget
    if settled.state == State.DOING and cap and round(facts.attempt.cost, 6) >= cap:
        reason = phrase(facts.language, "over budget", budget=cap)
        return _blocked(reason, settled.writes)
    return settled


def _overridden(facts: Facts) -> Settled:
    writes = _words(facts.result)
    reason = f"it was set to {facts.state_now} during the session"
    if facts.state_now is not State.TODO:
        return Settled(facts.state_now.value, reason, writes=writes)
    # A session that kept doing this itself would otherwise be run all night.
    counted = _interrupted(facts, reason, "", writes)
    return counted if counted.blocked_by_supervisor else replace(counted, state="todo", start_afresh=True)


def _unanswered(facts: Facts) -> Settled:
    ending, detail = facts.ended.ending, facts.ended.detail
    untouched = ending in _NEVER_BEGAN and not facts.ended.tool_calls
    if facts.started.approved and not untouched:
        return _may_have_happened(facts, detail or _PAUSES.get(ending, "no result"), {})
    if ending == "Refused":
        return _blocked(phrase(facts.language, "refused", reason=detail), {})
    if facts.started.approved:
        return Settled("approved", detail, approval_returned=True, as_it_was=True)
    if ending in ("Unusable", "Unrecognised"):
        return Settled(facts.started.before, detail, as_it_was=True)
    if ending in _PAUSES and (ending != "ResumeFailed" or facts.started.resume):
        told = f"The last session was cut short by {_PAUSES[ending]}, through no fault of its own."
        return Settled(
            "doing", f"paused by {_PAUSES[ending]}", feedback=told if facts.ended.tool_calls else ""
        )
    reason = detail or "it gave no valid result"
    return _interrupted(facts, reason, f"The last session ended without a result: {reason}.", {})


def _answered(facts: Facts, result: StoryResult) -> Settled:
    writes = _words(result)
    if facts.splits:
        parts = [part.model_dump() for part in result.split if part.title.strip()]
        parts, rest = (
            parts[:MOST_PARTS],
            one_line("; ".join(part["title"] for part in parts[MOST_PARTS:]), 1000),
        )
        writes = _noted(writes, phrase(facts.language, "parts left out", titles=rest)) if rest else writes
        return Settled("todo", f"split into {len(parts)}", writes=writes, split=parts)
    if facts.wants_checks:
        return _checked(facts, result)
    if result.state != "doing":
        said = result.handoff or result.evidence
        return Settled(result.state, one_line(said), writes=writes | {Field.HANDOFF.value: _brief(said)})
    if facts.started.approved:
        return _may_have_happened(facts, "it was not finished", writes)
    told = "This story cannot be split again, so finish it." if result.split else "It was not finished yet."
    return _interrupted(facts, "it was not finished", told, writes)


def _checked(facts: Facts, result: StoryResult) -> Settled:
    proof, language = facts.proof, facts.language
    failed = checking.failure(proof.checks)
    sources = [] if failed or proof.conflicts else _sources(facts)
    nothing = facts.story.kind is Kind.BUILD and proof.changed_files is False
    lines = checking.evidence(language, proof.checks, proved=bool(sources or proof.conflicts))
    lines += [phrase(language, "verify refused", command=proof.refused)] if proof.refused else []
    lines += [phrase(language, "changed nothing")] if nothing else []
    lines += [phrase(language, "agent says", text=_brief(result.evidence))] if result.evidence else []
    writes = _words(result) | {Field.EVIDENCE.value: "\n".join(lines)}
    if proof.conflicts:
        names = ", ".join(proof.conflicts)
        settled = _interrupted(
            facts, f"its work conflicts with other changes in {one_line(names)}", _mend(names), writes
        )
    elif failed:
        settled = _failed(facts, failed, writes)
    else:
        settled = Settled("done", "checked" if sources else "unverified", writes=writes)
        settled = replace(settled, proof=sources, changed_nothing=nothing)
        if result.state == "awaiting-approval":
            settled = _asking(facts, result, settled)
    return replace(settled, agent_verify=proof.agent_verify)


def _sources(facts: Facts) -> list[CheckSource]:
    """The project's check says nothing about a story that left the project as it was."""
    passed = (check.source for check in facts.proof.checks if check.passed and check.counts)
    return [
        each for each in dict.fromkeys(passed) if each != "project" or facts.proof.changed_files is not False
    ]


def _failed(facts: Facts, check: Checked, writes: dict[str, str]) -> Settled:
    command = checking.quoted(check)
    # The agent can mend a command of its own choosing, but not the user's.
    if check.exit_code in checking.UNRUNNABLE and not check.timed_out and check.source != "agent":
        output = checking.last_words(check)
        return _blocked(
            phrase(facts.language, "unrunnable", command=command, code=check.exit_code, output=output), writes
        )
    how = "ran out of time" if check.timed_out else f"failed with exit {check.exit_code}"
    told = (
        f"You reported the story finished, but the supervisor ran this check and it {how}:\n\n{check.command}\n\n"
        f"Its output:\n\n{check.output.strip()}\n\nMend the cause. Do not weaken the check."
    )
    return _interrupted(facts, f"{command} {how}", told, writes)


def _mend(names: str) -> str:
    return (
        f"Other work has landed, and yours conflicts with it in: {names}. Those files now hold conflict "
        "markers. Resolve them so that both changes work, then check the story again."
    )


def _asking(facts: Facts, result: StoryResult, settled: Settled) -> Settled:
    # Never clipped, because an approval must not hide part of what it allows.
    effects = masked(result.effects)
    asked = effects or facts.story.value(Field.EFFECTS)
    if not asked:
        question = phrase(facts.language, "no effects")
        return replace(settled, state="needs-user", reason=question, writes=_noted(settled.writes, question))
    writes = settled.writes | ({Field.EFFECTS.value: effects} if effects else {})
    if set(result.grants) - grants_named(asked):
        # Whoever approves by editing the heading has only the file to go by.
        writes = _noted(writes, phrase(facts.language, "lifts", grants=", ".join(result.grants)))
    reason = one_line(asked)
    return replace(
        settled, state="awaiting-approval", reason=reason, writes=writes, grants=list(result.grants)
    )


def _interrupted(facts: Facts, reason: str, feedback: str, writes: dict[str, str]) -> Settled:
    count = facts.attempt.interruptions + 1
    if count >= facts.settings.max_resume:
        blocked = _blocked(phrase(facts.language, "too many", count=count, reason=reason), writes)
        return replace(blocked, interrupted=True)
    afresh = count >= facts.settings.resplit_at
    return Settled("doing", reason, interrupted=True, start_afresh=afresh, feedback=feedback, writes=writes)


def _blocked(reason: str, writes: dict[str, str]) -> Settled:
    return Settled(
        "blocked", reason.removeprefix("Blocked: "), blocked_by_supervisor=True, writes=_noted(writes, reason)
    )


def _may_have_happened(facts: Facts, reason: str, writes: dict[str, str]) -> Settled:
    question = phrase(facts.language, "may have happened", reason=reason, story=facts.story.id)
    return Settled("needs-user", question, writes=_noted(writes, question))


def _words(result: StoryResult | None) -> dict[str, str]:
    said = {Field.EVIDENCE: result.evidence, Field.HANDOFF: result.handoff} if result else {}
    # An empty handoff clears an earlier question; empty evidence is no reason to drop the last check's output.
    return {name.value: _brief(text) for name, text in said.items() if text or name is Field.HANDOFF}


def _noted(writes: dict[str, str], note: str) -> dict[str, str]:
    handoff = Field.HANDOFF.value
    return writes | {handoff: "\n".join(filter(None, (note, writes.get(handoff))))}


def _brief(text: str) -> str:
    return for_todo(text, _LONGEST_CLAIM)
