import json
from contextlib import closing

import pytest

from todo_loop.books.books import Books
from todo_loop.exchange.ticking import tick


class Desk:
    """A project in which other tools' files are written, imported and ticked."""

    def __init__(self, night):
        self.night, self.root = night, night.root

    def save(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=2)).encode())
        return path

    def text(self, name):
        return (self.root / name).read_bytes().decode()

    def bring(self, name, content=None):
        """Import a file, and return the stories that were added."""
        if content is not None:
            self.save(name, content)
        said = self.night.cli("import", name, "--json")
        assert said.code == 0, said.text
        self.warnings = said.json["warnings"]
        return said.json["added"]

    def tick(self, id, done=True):
        books = Books(self.night.project, self.night.clock, print)
        with closing(books.journal):
            return tick(books, books.read().require(id), done=done)


@pytest.fixture
def desk(night):
    return Desk(night)
