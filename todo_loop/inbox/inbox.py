"""Reading each source, and dealing with each of its messages once."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from todo_loop.backlog.backlog import Backlog
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.inbox import commands
from todo_loop.inbox.acting import DECISIONS, Actor, OnReply
from todo_loop.inbox.codes import code_for
from todo_loop.inbox.memory import Keeper, Memory
from todo_loop.inbox.polling import has_hook
from todo_loop.inbox.sources import HookSource, Incoming, Source, SourceError, TopicSource
from todo_loop.journal.events import Heard, Polled, RunStarted
from todo_loop.masking import one_line
from todo_loop.notify.message import Message, Offer, heading
from todo_loop.notify.notifier import Notifier
from todo_loop.notify.requests import WayBack
from todo_loop.settings import Settings
from todo_loop.workspace.hooks import Hooks

# The rest of a flood waits for the next poll.
_MOST_AT_ONCE = 20
# `status` forgets a problem that is not recorded again.
_REMINDER_SEC = 86_400


class Inbox:
    """Any number of threads and processes may poll at once."""

    def __init__(
        self, books: Books, settings: Settings, hooks: Hooks, notifier: Notifier, on_reply: OnReply
    ) -> None:
        self._books, self._notifier, self._on_reply = books, notifier, on_reply
        self._keeper = Keeper(books.project)
        self._ntfy = TopicSource(settings.inbox) if settings.inbox else None
        self._hook = HookSource(books.project, hooks, notifier) if has_hook(books) else None
        self._sources: list[Source] = [source for source in (self._ntfy, self._hook) if source]
        # For each source that has answered us, why it is not trusted.
        self._distrust: dict[str, str] = {}
        # For each source, the messages that were there before the run that polls it began.
        self._earlier: dict[str, set[str]] = {}
        self.topic = self._ntfy.topic if self._ntfy else None
        self.has_hook = self._hook is not None

    @property
    def can_hear(self) -> bool:
        """A source that is only down may come back."""
        return self.has_hook or bool(self.topic and not self._distrust.get(TopicSource.name))

    def poll(self, given_up: Callable[[], bool] = bool) -> bool:
        """Return whether any message was for this project. What goes wrong is recorded for `status`."""
        heard = False
        with self._keeper.locked() as memory:
            for source in self._sources:
                try:
                    heard |= self._read(source, memory)
                    self._record(source, self._distrust[source.name] or source.complaint)
                except SourceError as error:
                    if not given_up():
                        self._record(source, str(error))
        return heard

    def send_requests(self) -> None:
        """A code goes only to a source that has been polled, as its first poll skips all that it holds."""
        # A TODO.md that cannot be read is for the run to report.
        with self._keeper.locked() as memory, suppress(UserError):
            backlog = self._books.read()
            polled = [source for source in self._sources if source.identity in memory.seen]
            topic, by_hook = self.topic if self._ntfy in polled else None, self._hook in polled
            back = WayBack(partial(self._offer, backlog, memory.key), topic, by_hook)
            self._notifier.needs_user(backlog, back if polled else None)

    def _offer(self, backlog: Backlog, key: str, story: str) -> Offer:
        code = code_for(backlog.require(story), self._books.journal, key)
        return Offer(commands.address(self._books.project.root.name), str(code), code.receipt, code.grants)

    def _read(self, source: Source, memory: Memory) -> bool:
        seen = memory.seen.get(source.identity)
        listed = {each.id: each for each in source.fetch(seen[-1] if seen else "")}
        known = set(seen or ())
        new = [each for each in listed.values() if each.id not in known]
        journal = self._books.journal
        if journal.run and source.name not in self._earlier and (began := journal.latest(RunStarted)):
            self._earlier[source.name] = {each.id for each in new if each.sent_at < began.at}
        if self._distrust.get(source.name) != "" or any(not each.ours for each in new):
            self._distrust[source.name] = source.distrust()

        def mark(*messages: Incoming) -> None:
            memory.mark(source.identity, [each.id for each in messages], listed=len(listed))
            self._keeper.save(memory)

        if seen is None or (new and self._distrust[source.name]):
            mark(*new)
            return False
        actor, heard = Actor(self._books, memory.key, self._on_reply), 0
        for message in new:
            command = None if message.ours else commands.read(message.text, self._books.project.root.name)
            # A decision's code lets it be tried again after a crash. Nothing else may be done twice.
            if not command or command.verb not in DECISIONS:
                mark(message)
            if command:
                said = self._deal_with(source, message, command, actor)
                if command.verb in DECISIONS:
                    mark(message)
                source.acknowledge(Message("reply", heading(self._books.project.root.name), [said]))
                if (heard := heard + 1) == _MOST_AT_ONCE:
                    break
        return heard > 0

    def _deal_with(self, source: Source, message: Incoming, command: commands.Command, actor: Actor) -> str:
        try:
            if message.too_long:
                raise actor.refusal("too long")
            early = message.id in self._earlier.get(source.name, ())
            said, refusal = actor.act(command, predates_run=early), ""
        except UserError as error:
            said, refusal = f"{error.cause} {error.fix}", one_line(error.cause)
        self._books.journal.append(Heard(source.name, command.verb, refusal))
        self._books.say(f"Inbox, {command.verb}: {one_line(said)}")
        return said

    def _record(self, source: Source, problem: str) -> None:
        journal = self._books.journal
        since = journal.clock.now().timestamp() - _REMINDER_SEC if problem else 0
        earlier = [
            each.event for each in journal.find(Polled, since=since) if each.event.source == source.name
        ]
        if problem != (earlier[-1].problem if earlier else ""):
            journal.append(Polled(source.name, problem))
            self._books.say(f"Inbox: {problem or f'{source.name} works again.'}")
