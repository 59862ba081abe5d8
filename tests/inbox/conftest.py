import json
import re

import pytest

from tests.support.ntfy import ntfy  # noqa: F401


class Chat:
    """A chat behind inbox.sh and send.sh, which lists its whole history, and our messages too."""

    def __init__(self, night, folder):
        self._night, self.history, self._sent = night, folder / "history", folder / "sent"
        self.history.touch()
        self._sent.touch()
        night.hook("inbox.sh", f"cat {self.history}")
        night.hook("send.sh", f"tee -a {self._sent}; printf '\\0' >> {self._sent}")

    def post(self, *texts):
        for text in texts:
            number = self.history.read_bytes().count(b"\n")
            with self.history.open("a") as file:
                file.write(json.dumps({"id": number, "text": text}) + "\n")

    def poll(self):
        """Return what was sent because of it."""
        before = len(self.sent)
        said = self._night.cli("chat", "tick")
        assert said.code == 0, said.text
        return self.sent[before:]

    def ask(self, text):
        self.post(text)
        return self.poll()[0]

    @property
    def sent(self):
        return self._sent.read_text().split("\0")[:-1]

    def code(self, story):
        return re.findall(rf"reject {story} (\S+)", "\n".join(self.sent))[-1]


@pytest.fixture
def chat(night, tmp_path):
    return Chat(night, tmp_path)
