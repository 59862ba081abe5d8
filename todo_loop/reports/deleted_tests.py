"""Which tests a change took away, as whole files or from within one."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from todo_loop.workspace.changes import FileChange

_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|[/._-])(?:tests?|spec)[._-][^/]*$|[a-z](?:Tests?|Spec)\.\w+$"
)
# Each alternative captures a test's name: a function's, a quoted title, or that of the method under a marker.
_DEFINITION = re.compile(
    r"""^[ \t]*(?:
        (?:async\ |public\ )?(?:def|func|function|void)\ ([Tt]est\w*)
      | (?:it|test)[ (]+["'`](.{1,200}?)["'`]
      | (?:\#\[(?:\w+::)?test|@Test|\[(?:Test|Fact|TestMethod))\b(?s:.){1,200}?(\w+)\(
    )""",
    re.MULTILINE | re.VERBOSE,
)


def may_have_any(files: Sequence[FileChange]) -> bool:
    """Whether the change's patch is worth fetching."""
    return any(_holds_tests(file.path) and (file.removed or file.status == "deleted") for file in files)


def deleted_tests(files: Sequence[FileChange], patch: str) -> list[str]:
    """Return the files, and then the names of tests. One that turns up elsewhere was only moved."""
    return [*_whole_files(files, patch), *_from_within(patch)]


def _whole_files(files: Sequence[FileChange], patch: str) -> list[str]:
    added = {file.path.name for file in files if file.status == "added"}
    renames = re.findall(r"(?m)^rename from (.*)\nrename to (.*)$", patch)
    renamed = {Path(old) for old, new in renames if _is_test(Path(new))}
    gone = (file.path for file in files if file.status == "deleted" and _is_test(file.path))
    return [str(path) for path in gone if path.name not in added and path not in renamed]


def _from_within(patch: str) -> list[str]:
    """A test that gives its place to another is taken to be renamed."""
    gone, new = [], set[str]()
    for hunk in _hunks(patch):
        before, after = _defined(hunk, "-"), _defined(hunk, "+")
        new.update(name for name in after if name not in before)
        if len(after) < len(before):
            gone += [name for name in before if name not in after]
    return [name for name in dict.fromkeys(gone) if name not in new]


def _hunks(patch: str) -> Iterator[str]:
    for section in patch.split("\ndiff --git "):
        header, *hunks = re.split(r"(?m)^@@ .*\n", section)
        if (path := re.search(r'(?m)^\+\+\+ "?b/(.*?)"?\t?$', header)) and _holds_tests(Path(path[1])):
            yield from hunks


def _defined(hunk: str, side: str) -> list[str]:
    text = "\n".join(line[1:] for line in hunk.split("\n") if line.startswith((" ", side)))
    return ["".join(groups) for groups in _DEFINITION.findall(text)]


def _is_test(path: Path) -> bool:
    return bool(_TEST_PATH.search(path.as_posix()))


def _holds_tests(path: Path) -> bool:
    # Rust keeps its unit tests beside the code.
    return _is_test(path) or path.suffix == ".rs"
