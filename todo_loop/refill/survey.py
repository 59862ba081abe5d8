"""The session that refill and plan share: it studies the project, has no edit tools, and suggests stories."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from todo_loop import files
from todo_loop.agents.endings import Answered, ResumeFailed
from todo_loop.agents.schema import schema_of
from todo_loop.agents.session import Ability, Outcome, agent_of
from todo_loop.backlog.words import DEFAULT_MODEL
from todo_loop.masking import masked
from todo_loop.refill.results import Findings, Plan
from todo_loop.rendering import render
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run

_ABILITIES = frozenset({Ability.READ, Ability.RUN, Ability.WEB})


@dataclass(frozen=True)
class Survey:
    outcome: Outcome
    log: Path
    spent: float
    """What its conversation has cost, over all its sessions."""

    def keep_answer(self) -> Path:
        """Save a result that was not used, so that it can be read. Return the best file to look at."""
        if not isinstance(ending := self.outcome.ending, Answered):
            return self.log
        path = self.log.with_suffix(".json")
        text = masked(json.dumps(ending.value, ensure_ascii=False, indent=1))
        files.replace(path, f"{text}\n".encode(errors="replace"))
        return path


def survey(
    run: Run,
    task: Task,
    role: Literal["refill", "plan"],
    name: str,
    prompt: str,
    earlier: Survey | None = None,
) -> Survey:
    """`earlier` is a session that a limit or an outage cut short. What it had read is not paid for twice."""
    request = run.request(
        role,
        name,
        model=task.model,
        instructions=render("prompts", f"{role}-instructions.md"),
        schema=schema_of(Findings if role == "refill" else Plan),
        prompt=prompt,
        abilities=_ABILITIES,
        limit_sec=run.settings.refill_limit_sec,
    )
    if earlier and (conversation := earlier.outcome.activity.conversation):
        request = replace(request, resume=conversation, spent=earlier.spent)
    outcome = run.session(request, task)
    if request.resume and isinstance(outcome.ending, ResumeFailed):
        return survey(run, task, role, name, prompt)
    cost = 0 if outcome.activity.cost_estimated else outcome.activity.cost or 0
    return Survey(outcome, request.log, request.spent + cost)


def story_model(refill_model: str) -> str:
    """Someone who refills with codex may have no other agent."""
    return "codex" if agent_of(refill_model) == "codex" else DEFAULT_MODEL
