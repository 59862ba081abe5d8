"""Doing what a message asks, and saying how it went."""

from collections.abc import Callable

from todo_loop.backlog.story import Field, State
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.inbox.codes import ASKS, code_for
from todo_loop.inbox.commands import Command
from todo_loop.masking import one_line
from todo_loop.notify.acknowledgements import phrase
from todo_loop.notify.message import is_shown_whole
from todo_loop.processes.lock import is_held
from todo_loop.steering import decisions
from todo_loop.steering.halting import halt
from todo_loop.steering.status import status

OnReply = Callable[[Books, str], str]
DECISIONS = ("approve", "reject", "answer")

_MOST_LISTED = 10


class Actor:
    """Each method returns its acknowledgement, or raises a `UserError`."""

    def __init__(self, books: Books, key: str, on_reply: OnReply) -> None:
        self._books, self._key, self._on_reply = books, key, on_reply

    def act(self, command: Command, *, predates_run: bool) -> str:
        match command.verb:
            case "reply":
                return self._on_reply(self._books, command.text)
            case "status":
                return self._status()
            case "stop" if predates_run:
                raise self.refusal("old stop")
            case "stop":
                return self._stop()
            case "unclear":
                raise self.refusal("unclear")
        return self._decide(command)

    def refusal(self, name: str, **values: object) -> UserError:
        return UserError(self._say(name, **values), fix=self._say(f"{name} fix", **values))

    def _decide(self, command: Command) -> str:
        books = self._books
        story = books.sound().require(command.story)
        if story.state not in ASKS:
            raise self.refusal("not waiting", id=story.id, state=story.state)
        code = code_for(story, books.journal, self._key)
        if not code.matches(command.code):
            raise self.refusal("wrong code" if command.code else "no code", id=story.id)
        if command.verb == "reject":
            decisions.reject(books, story.id, command.text)
            return self._say("rejected", id=story.id)
        if command.verb == "answer":
            if not command.text:
                raise self.refusal("no answer", id=story.id)
            decisions.answer(books, story.id, command.text)
        elif command.text or story.state is not State.AWAITING_APPROVAL:
            # "approve, but only the first part" must not approve all of it.
            raise self.refusal("no approval", id=story.id)
        elif not is_shown_whole(story.title, story.value(Field.EFFECTS)):
            raise self.refusal("not shown", id=story.id)
        else:
            decisions.approve(books, story.id, story.value(Field.EFFECTS), code.grants)
        going = "goes on" if is_held(books.project.root) else "next run"
        return f"{self._say(command.verb, id=story.id)} {self._say(going)}"

    def _stop(self) -> str:
        if not is_held(self._books.project.root):
            return self._say("idle")
        halt(self._books.project, after_current=False, wait=False)
        return self._say("stopping")

    def _status(self) -> str:
        facts = status(self._books.project, self._books.clock)
        counts = ", ".join(f"{count} {state}" for state, count in facts["counts"].items() if count)
        lines = [self._say(facts["phase"], what=facts["waiting_for"])]
        lines += [f"{task['name']} {one_line(task['title'], 80)}: {task['step']}" for task in facts["tasks"]]
        lines.append(self._say("counts", counts=counts or "0"))
        for item in facts["for_you"][:_MOST_LISTED]:
            lines.append(f"{item['story']} {item['state']}: {one_line(item['title'], 80)}")
        return "\n".join(lines)

    def _say(self, name: str, /, **values: object) -> str:
        return phrase(self._books, name, **values)
