"""One check-in: take the turn, run its session, hold the message to the limits, and send it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import ValidationError

from todo_loop.agents import endings
from todo_loop.agents.schema import schema_of
from todo_loop.agents.session import Ability, agent_of
from todo_loop.backlog.picking import ready
from todo_loop.chat import channels, store, timing, turns
from todo_loop.chat.prompt import prompt
from todo_loop.chat.state import NOTE_SIZE, ChatState, fitted
from todo_loop.chat.turns import Answer, Turn
from todo_loop.errors import Exit, UserError
from todo_loop.journal.events import Delivered, Paused
from todo_loop.notify.notifier import Notifier
from todo_loop.rendering import render
from todo_loop.runs.pauses import Pause, standing
from todo_loop.runs.run import Run, describe
from todo_loop.times import when

_LIMIT_SEC = 300
# There it has a story's seat.
_LIMIT_IN_A_RUN_SEC = 90
_LOOK_AGAIN = timedelta(minutes=10)


@dataclass(frozen=True)
class CheckIn:
    message: str = ""
    # Why there is no message, or why it did not arrive.
    remark: str = ""


def check_in(run: Run, *, asked: bool) -> CheckIn:
    """If the user `asked` for it, it need not be due. A failure is kept for `chat status`, and raised."""
    with store.sole_writer(run.project) as alone:
        if not alone:
            raise UserError("A check-in is being written.", fix="Wait for it.", code=Exit.TRY_LATER)
        try:
            result = _take_turn(run, asked)
        except UserError as error:
            _keep_outcome(run, f"{error.cause} {error.fix}")
            raise
        _keep_outcome(run, result.remark)
        return result


def _take_turn(run: Run, asked: bool) -> CheckIn:
    now = run.clock.now()
    with store.editing(run.project, now) as state:
        if not (asked or timing.due(state, now)):
            return CheckIn(remark=state.last_outcome)
        state.held_until, obstacle = _obstacle(run, state, asked) or (None, None)
        turn = obstacle or turns.begin(state, now, asked=asked)
    if isinstance(turn, UserError):
        raise turn
    answer = _ask(run, state, turn)
    now = run.clock.now()
    with store.editing(run.project, now) as state:
        turns.learn(state, turn, answer)
        if objection := turns.objection(state, turn, answer, now):
            return CheckIn(remark=f"Nothing was sent: {objection}.")
        # Before it goes out: a crash may lose a message, but never sends a second.
        turns.record_sent(state, turn, answer, now)
    return CheckIn(answer.text, _deliver(run, answer.text))


def _obstacle(run: Run, state: ChatState, asked: bool) -> tuple[datetime, UserError] | None:
    """What keeps a session from starting, and when to look again."""
    now = run.clock.now()
    if pause := _pause(run, state.model):
        cause = f"No check-in while the agent is held up: {pause.event.message.rstrip('.')}."
        error = UserError(cause, fix=f"Try again after {when(pause.resume_at, now)}.", code=Exit.TRY_LATER)
        return min(pause.resume_at, now + _LOOK_AGAIN), error
    if run.allowance.probing(state.model) and any(ready(run.books.preview())):
        cause = "No check-in until a story has shown that the agent works again."
        return now + _LOOK_AGAIN, UserError(cause, fix="Try again later.", code=Exit.TRY_LATER)
    if reason := run.closed():
        cause = f"No session can start: {reason.rstrip('.')}."
        return now + _LOOK_AGAIN, UserError(cause, fix="Try again later.", code=Exit.TRY_LATER)
    if not (asked or state.shared_allowed) and (error_of_room := channels.refusal(run.settings, "enable")):
        return now + _LOOK_AGAIN, error_of_room
    return None


def _pause(run: Run, model: str) -> Pause | None:
    """The journal has what another process met. A limit on one model counts, as `default` may be that one."""
    now = run.clock.now()
    pauses = standing(run.journal, now)
    if (latest := run.journal.latest(Paused)) and not latest.event.known:
        pauses.append(Pause(latest.event, now))
    ahead = (each for each in pauses if each.resume_at > now and each.event.agent == agent_of(model))
    return run.allowance.pause_on(model) or next(ahead, None)


def _ask(run: Run, state: ChatState, turn: Turn) -> Answer:
    schema = schema_of(Answer)
    # The agent then has an overlong message rewritten within the session.
    schema["properties"]["message"]["maxLength"] = max(state.max_chars_en, state.max_chars_zh)
    request = run.request(
        "chat",
        "chat",
        model=state.model,
        instructions=render("prompts", "chat-instructions.md"),
        schema=schema,
        prompt=prompt(run.books, state, turn),
        abilities=frozenset({Ability.READ, Ability.WEB} if turn.web else {Ability.READ}),
        limit_sec=_LIMIT_IN_A_RUN_SEC if run.journal.run else _LIMIT_SEC,
    )
    with run.task("chat", "Check in", state.model) as task:
        ending = run.session(request, task).ending
    match ending:
        case endings.Answered():
            try:
                return Answer.model_validate(ending.value)
            except ValidationError:
                reason, code = "its result has no message", Exit.FAILED
        case endings.Unusable():
            raise UserError(ending.cause, fix=ending.fix, code=Exit.AGENT_UNUSABLE)
        case endings.UsageLimit() | endings.Outage():
            reason, code = describe(ending), Exit.TRY_LATER
        case _:
            reason, code = describe(ending) or "the budget was spent", Exit.FAILED
    fix = f"Its log is {run.project.short(request.log)}."
    raise UserError(f"The check-in failed: {reason.rstrip('.')}.", fix=fix, code=code)


def _deliver(run: Run, text: str) -> str:
    """Return what went wrong, if it reached none of the user's channels."""
    before = run.journal.position()
    Notifier(run.project, run.journal, run.settings, run.hooks, run.clock, run.books.top).check_in(text)
    tries = [
        each.event for each in run.journal.find(Delivered, after=before) if each.event.occasion == "chat"
    ]
    if not tries or not all(each.problem for each in tries):
        return ""
    with store.editing(run.project, run.clock.now()) as state:
        turns.record_lost(state)
    return f"The message was not delivered: {tries[0].problem}"


def _keep_outcome(run: Run, text: str) -> None:
    with store.editing(run.project, run.clock.now()) as state:
        state.last_outcome = fitted(text, 2 * NOTE_SIZE)
