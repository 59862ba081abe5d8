import pytest

from todo_loop.books.books import Books
from todo_loop.project import Project


@pytest.fixture
def books(tmp_path, clock):
    (tmp_path / "TODO.md").write_text("# Backlog\n")
    made = Books(Project.at(tmp_path), clock.starting_at("2030-05-01T02:00"), print)
    yield made
    made.journal.close()
