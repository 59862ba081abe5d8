"""What following a session's output means, whichever agent prints it."""

import os
import re
from abc import ABC, abstractmethod

from todo_loop.agents.endings import Answered, Ending, Unfinished, Unrecognised
from todo_loop.agents.events import Fields
from todo_loop.agents.session import Activity, Request, agent_of
from todo_loop.clock import Clock
from todo_loop.masking import one_line
from todo_loop.settings import Settings

NO_RESULT = Unfinished("it ended without a result")
_MOST_COMMANDS, _MOST_DENIALS, _MOST_FILES, _MOST_STRAY = 10, 50, 5000, 3000
_BROKEN_EVENT = re.compile(rb'^\s*\{|"type":|\\n')


class Stream(ABC):
    def __init__(self, request: Request, settings: Settings, clock: Clock) -> None:
        self.activity = Activity()
        self.answer: Answered | None = None
        self.started = False
        # The result of our prompt has arrived, good or bad.
        self.finished = False
        self._request, self._settings, self._clock = request, settings, clock
        self._model_spoke = False
        # The end of stderr, and of whatever on stdout was no event.
        self._stray = ""
        self._denied: set[str] = set()

    def read(self, line: bytes) -> None:
        event = Fields.parse(line)
        if event.text("type"):
            self.started = True
            self._event(event, len(line))
        # A broken event may hold prose or tool output, which must never be taken for an error message.
        elif event.values.get("error") or not _BROKEN_EVENT.search(line):
            self.read_stderr(line)

    def read_stderr(self, line: bytes) -> None:
        text = line[:_MOST_STRAY].decode(errors="replace")
        self._stray = f"{self._stray}\n{text}"[-_MOST_STRAY:]

    @abstractmethod
    def must_stop(self) -> Ending | None:
        """A reason to end the process now, because going on would cost money or lead nowhere."""

    @abstractmethod
    def ending(self, exit_code: int, cut: Ending | None) -> Ending:
        """`cut` is why we ended the process, if we did."""

    @abstractmethod
    def _event(self, event: Fields, size: int) -> None: ...

    def _unexplained(self, exit_code: int, words: str) -> Ending:
        how = f"was killed by signal {-exit_code}" if exit_code < 0 else f"exited with code {exit_code}"
        how += f": {one_line(words, 300)}" if words.strip() else ""
        if self._model_spoke:
            return Unfinished(f"it {how}")
        return Unrecognised(f"{agent_of(self._request.model)} {how}")

    def _note_conversation(self, name: str) -> None:
        # It goes back on a command line.
        if re.fullmatch(r"\w[\w.-]{0,99}", name):
            self.activity.conversation = name

    def _note_command(self, command: str) -> None:
        if line := one_line(command):
            self.activity.recent_commands = [*self.activity.recent_commands, line][-_MOST_COMMANDS:]

    def _note_file(self, path: str) -> None:
        if re.fullmatch("[^\0\ud800-\udfff]{1,1024}", path) and len(self.activity.files) < _MOST_FILES:
            self.activity.files.add(os.path.normpath(self._request.cwd / path))

    def _note_denial(self, call: str, description: str) -> None:
        """One denial can be reported more than once."""
        key = call[:100] or description
        if key not in self._denied and len(self._denied) < _MOST_DENIALS:
            self._denied.add(key)
            self.activity.denials.append(description)
