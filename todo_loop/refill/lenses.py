"""Which lenses a refill looks through, and what each of them says."""

import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path
from typing import Literal

from todo_loop import files
from todo_loop.backlog import sections
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.markdown import without_comments
from todo_loop.books.books import Books
from todo_loop.books.setup import PROJECT_LENS, file_key
from todo_loop.errors import UserError, nearest
from todo_loop.masking import clipped
from todo_loop.project import Project
from todo_loop.rendering import render

# The label of the only pass, where there is no passes/ folder.
SINGLE = "refill"
_LONGEST_PAGE = 200_000
_LONGEST_PURPOSE = 1500
_FILE_NAME = re.compile(r"\S+\.(?:md|markdown|txt)|(?:\.{1,2}|~)?/\S+", re.IGNORECASE)


@dataclass(frozen=True)
class Lens:
    line: str
    kind: Literal["page", "path", "url", "sentence", "missing"]
    text: str = ""
    """A page's own text. The session opens a `path` or a `url` itself."""

    @property
    def doubt(self) -> str:
        """What the user may have meant instead, if the line looks like a slip."""
        if self.kind == "missing":
            return f"There is no file {self.line}, so the lens is read as a sentence."
        if self.kind == "sentence" and " " not in self.line and (close := nearest(self.line, bundled())):
            return f"The lens {self.line!r} is read as a sentence. Did you mean the bundled `{close}`?"
        return ""


@dataclass(frozen=True)
class Pass:
    label: str
    folder: Path | None = None
    given: str = ""

    def line(self, books: Books) -> str:
        """Read afresh each time, since a pass's pre.sh may write it."""
        return _first_line(books, self.folder / "lens") if self.folder else self.given


def passes(books: Books, setting: str) -> list[Pass]:
    folders = [path for path in books.project.state.glob("passes/[!.]*") if _is_there(books, path / "lens")]
    if folders:
        return [Pass(folder.name, folder) for folder in sorted(folders, key=_order)]
    line = _single_line(books, setting)
    return [Pass(SINGLE, given=line)] if line else []


def no_lens() -> UserError:
    return UserError(
        "There is no lens to refill through.",
        fix=f"Name one, as in `todo-loop refill --lens bugs`, or write {PROJECT_LENS} with "
        "`todo-loop init --refill`. `todo-loop refill --list-lenses` shows the bundled ones.",
    )


def bundled() -> dict[str, str]:
    pages = (page for page in package_files("todo_loop.lenses").iterdir() if page.name.endswith(".md"))
    return dict(sorted((page.name.removesuffix(".md"), page.read_text("utf-8")) for page in pages))


def summary(page: str) -> str:
    """What follows the colon in a bundled lens's title."""
    return page.partition("\n")[0].partition(": ")[2]


def look_up(books: Books, line: str) -> Lens:
    """As `resolve`, but without a change that a session may have made to the page."""
    own = books.project.root / PROJECT_LENS
    if (line == PROJECT_LENS or existing(line, own.parent) == own) and books.is_held(own):
        return Lens(line, "page", without_comments(books.addon(own)).strip())
    return resolve(line, books.project.root, books.top)


def resolve(line: str, *folders: Path) -> Lens:
    """A relative path is looked for in each of the folders."""
    pages = bundled()
    if line.lower() in pages:
        return Lens(line, "page", pages[line.lower()])
    if re.fullmatch(r"https?://\S+", line):
        return Lens(line, "url")
    if path := existing(line, *folders):
        with suppress(UserError):
            if path.is_file() and path.stat().st_size <= _LONGEST_PAGE:
                return Lens(line, "page", without_comments(files.read_text(path)).strip())
        return Lens(str(path), "path")
    # A state folder may name a bundled lens by its path in an installation that is gone.
    if (named := re.search(r"(?:^|/)lenses/(\w+)\.md$", line)) and named[1] in pages:
        return Lens(line, "page", pages[named[1]])
    return Lens(line, "missing" if names_a_file(line) else "sentence")


def existing(text: str, *folders: Path) -> Path | None:
    """The file or folder that a text names. Most sentences are not even valid paths."""
    with suppress(OSError, ValueError, RuntimeError):
        paths = (folder / Path(text).expanduser() for folder in folders)
        return next((path for path in paths if path.exists()), None)
    return None


def names_a_file(text: str) -> bool:
    return "://" not in text and bool(_FILE_NAME.fullmatch(text))


def add_pass(books: Books, name: str, line: str, setting: str) -> dict[str, str]:
    """Return each new pass with its lens. Passes override a single lens, so that becomes the first of them."""
    project, present = books.project, passes(books, setting)
    if same := next((each for each in present if each.folder and each.line(books) == line), None):
        raise UserError(
            f"The pass {same.label} already looks through {line}.", fix="See `todo-loop refill --dry-run`."
        )
    carried = [each.given for each in present if each.given not in ("", line)]
    wanted = [(old if old in bundled() else "project", old) for old in carried] + [(name, line)]
    highest = max((_number(folder) or 0 for folder in project.state.glob("passes/*")), default=0)
    made = {}
    for number, (title, text) in enumerate(wanted, highest + 1):
        word = re.sub(r"\W+", "-", title).strip("-")[:40] or "lens"
        folder = project.folder(project.state / "passes" / f"{number:02}_{word}")
        files.replace(folder / "lens", f"{text}\n".encode())
        made[folder.name] = text
    return made


def write_project_lens(project: Project, backlog: Backlog) -> Path | None:
    """Start TODO-lens.md from the project's purpose. Return None if there is one already."""
    path = project.root / PROJECT_LENS
    if path.exists():
        return None
    purpose = clipped(_purpose(project, backlog), _LONGEST_PURPOSE)
    page = render("templates", f"TODO-lens.{backlog.language}.md", name=project.root.name, purpose=purpose)
    files.replace(path, page.encode())
    return path


def _purpose(project: Project, backlog: Backlog) -> str:
    pages = []
    for name in ("CLAUDE.md", "AGENTS.md", "README.md"):
        with suppress(UserError, OSError):
            pages.append(files.read_text(project.root / name))
    stated = (sections.purpose(page) for page in (backlog.preamble, *pages))
    paragraphs = (part.strip() for page in reversed(pages) for part in without_comments(page).split("\n\n"))
    opening = (part for part in paragraphs if part[:1].isalpha() and not re.search(r"\n[=-]+$", part))
    return next(filter(None, stated), "") or next(opening, "")


def _single_line(books: Books, setting: str) -> str:
    own = PROJECT_LENS if _is_there(books, books.project.root / PROJECT_LENS) else ""
    return " ".join(setting.split()) or _first_line(books, books.project.state / "lens") or own


def _is_there(books: Books, path: Path) -> bool:
    """A lens that a session made or deleted does not count until the user approves."""
    holds, key = books.holds(), file_key(books.project, path)
    return holds[key] is not None if key in holds else path.is_file()


def _first_line(books: Books, path: Path) -> str:
    return next(iter(books.addon(path).splitlines()), "").strip()


def _number(folder: Path) -> int | None:
    digits = re.match(r"\d+", folder.name)
    return int(digits[0]) if digits else None


def _order(folder: Path) -> tuple[bool, int, str]:
    number = _number(folder)
    return number is None, number or 0, folder.name
