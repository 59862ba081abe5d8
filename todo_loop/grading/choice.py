"""Who grades: never the model that did the work."""

import re
from dataclasses import dataclass

from todo_loop.agents import codex_command
from todo_loop.agents.session import agent_of
from todo_loop.errors import UserError
from todo_loop.settings import Settings


@dataclass(frozen=True)
class Grader:
    model: str
    instead: str = ""
    """Why it is not codex, where codex was wanted."""

    @property
    def agent(self) -> str:
        return agent_of(self.model)


def for_grading(settings: Settings) -> Settings:
    programs = {"claude": settings.grade_claude, "codex": settings.grade_codex}
    return settings.model_copy(update={name: path for name, path in programs.items() if path})


def choose(settings: Settings, worker: str, codex_failure: str = "") -> Grader:
    instead = ""
    if settings.grader == "codex" and not (instead := codex_failure or _against_codex(settings, worker)):
        return Grader("codex")
    model = settings.grade_model or ("sonnet" if _family(worker) == "opus" else "opus")
    if _family(model) == _family(worker):
        raise UserError(
            f"{model} cannot grade this story, because {worker} did the work.",
            fix="Set `grade_model` to another model, or remove it.",
        )
    return Grader(model, instead)


def _against_codex(settings: Settings, worker: str) -> str:
    if agent_of(worker) == "codex":
        return "codex did the work."
    try:
        codex_command.require(for_grading(settings))
    except UserError as error:
        return error.cause
    return ""


def _family(model: str) -> str:
    name = model.strip().lower()
    found = re.search(r"^codex\b|opus|sonnet|haiku|fable", name)
    return found[0] if found else name
