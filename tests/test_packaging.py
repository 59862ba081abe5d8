"""What works in a checkout also works from a wheel."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def folder_of(package):
    return ROOT / SETUP["package-dir"].get(package, package.replace(".", "/"))


def test_every_module_and_data_file_would_be_in_the_wheel():
    shipped = {
        path
        for package in SETUP["packages"]
        for pattern in ("*.py", *SETUP["package-data"].get(package, ()))
        for path in folder_of(package).glob(pattern)
    }
    present = {
        path
        for folder in SETUP["package-dir"].values()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }

    assert len(present) > 100 and present - shipped == set()
    assert [package for package in SETUP["packages"] if not folder_of(package).is_dir()] == []
