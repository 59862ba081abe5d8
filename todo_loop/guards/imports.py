"""Making Python in a worktree import that worktree's code, though an editable install names the project's."""

import glob
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_USUAL_ROOTS = (".", "src")
_USUAL_ENVIRONMENTS = (".venv", "venv")
# Where a .pth file will not do, setuptools writes a module that maps each package to its folder.
_MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
_MAPPED_FOLDER = re.compile(r""": '(/[^']+)'""")


def python_path(root: Path, cwd: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """The PYTHONPATH for work in `cwd`, the counterpart of `root`. Nothing, where no change is needed."""
    if cwd == root:
        return {}
    given = [entry for entry in environment.get("PYTHONPATH", "").split(os.pathsep) if entry]
    original, copy = root, cwd
    # In a monorepo, the packages beside the project have their counterparts too.
    while original.name and original.name == copy.name:
        original, copy = original.parent, copy.parent
    declared = [(root / entry).resolve() for entry in (*given, *_installed(root, environment))]
    roots = [copy / path.relative_to(original) for path in declared if path.is_relative_to(original)]
    roots += [cwd / name for name in _USUAL_ROOTS if _may_be_root(cwd / name)]
    first = [str(path) for path in dict.fromkeys(roots) if path.is_dir()]
    return {"PYTHONPATH": os.pathsep.join(first + given)} if first else {}


def _installed(root: Path, environment: Mapping[str, str]) -> Iterator[str]:
    """The folders that editable installs add to the import path."""
    prefixes = [root / environment[name] for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if name in environment]
    prefixes += [(root / folder).parent for folder in os.get_exec_path(environment)]
    prefixes += [folder / name for folder in (root, *root.parents) for name in _USUAL_ENVIRONMENTS]
    for prefix in dict.fromkeys(prefixes):
        # Unlike Path.glob, this passes over folders that it may not read.
        for name in glob.glob("lib/python*/site-packages", root_dir=prefix):  # noqa: PTH207
            site = prefix / name
            for file in sorted(site.glob("*.pth")):
                yield from (line.rstrip() for line in _text(file).splitlines() if line.startswith("/"))
            for file in sorted(site.glob("__editable__*finder.py")):
                for mapping in _MAPPING.findall(_text(file)):
                    yield from (str(Path(folder).parent) for folder in _MAPPED_FOLDER.findall(mapping))


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes())
    return ""


def _may_be_root(folder: Path) -> bool:
    """PYTHONPATH comes before the standard library, so a `types.py` there would break every program."""
    modules = {path.stem for path in folder.glob("*.py")}
    modules |= {path.parent.name for path in folder.glob("*/__init__.py")}
    return "__init__" not in modules and not modules & sys.stdlib_module_names
