import pytest

from todo_loop.cli.main import main
from todo_loop.project import Project


@pytest.fixture
def project(tmp_path):
    return Project.at(tmp_path)


@pytest.fixture
def command(project, clock, capsys):
    def run(*arguments):
        code = main(["-C", str(project.root), *arguments], clock)
        return code, *capsys.readouterr()

    return run
