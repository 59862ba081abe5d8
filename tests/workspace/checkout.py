"""A user's checkout, and the few moves that every test here makes in it."""

import os
import signal
from pathlib import Path

from tests.support.git import git
from todo_loop.project import Project
from todo_loop.workspace.changes import Changes
from todo_loop.workspace.git import Repository
from todo_loop.workspace.snapshots import Snapshots


def lines(**replaced):
    """Twenty lines, of which `l3="x"` replaces the third."""
    return "".join(f"{replaced.get(f'l{number}', number)}\n" for number in range(1, 21))


def write(root, files):
    """None removes a file, and a Path makes a symlink."""
    for name, content in files.items():
        path = root / name
        if content is None or isinstance(content, Path) or path.is_symlink():
            path.unlink(missing_ok=True)
        if content is None:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def contents(root, without=(".git", ".local")):
    """Each file's bytes and mode, or a symlink's target."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in without]
        for path in (Path(folder, name) for name in (*names, *folders) if name not in without):
            if path.is_symlink():
                found[str(path.relative_to(root))] = path.readlink()
            elif path.is_file():
                found[str(path.relative_to(root))] = (path.read_bytes(), path.stat().st_mode)
    return found


def killed(action, at_rename=None):
    """Run `action` in a process that gets SIGKILL just before its nth rename. Say whether it got that far."""
    if not (pid := os.fork()):
        rename, renames = os.replace, iter(range(10**6))

        def counted(*paths):
            if next(renames) == at_rename:
                die()
            rename(*paths)

        os.replace = counted
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def die():
    os.kill(os.getpid(), signal.SIGKILL)


class Checkout:
    def __init__(self, root):
        self.root = root
        self.project = Project.at(root)
        self.repository = Repository.find(root)
        self.restart()

    def restart(self):
        self.changes = Changes(Snapshots(self.project, self.repository))
        return self.changes

    def git(self, *arguments):
        return git(self.root, *arguments)

    def write(self, files):
        write(self.root, files)

    def read(self, name):
        return (self.root / name).read_text()

    def contents(self):
        return contents(self.root)

    def git_state(self):
        return contents(self.repository.common_dir, without=("todo-loop",))

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", "The user's commit")

    def begin(self, story_id):
        self.changes.begin(story_id, self.changes.snapshots.take())

    def story(self, story_id, work):
        self.begin(story_id)
        work() if callable(work) else self.write(work)
        self.changes.end(story_id)

    def changed(self, story_id):
        return {str(file.path): file.status for file in self.changes.files(story_id)}
