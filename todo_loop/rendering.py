"""The Jinja files that ship with the package, in prompts/ and templates/."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from jinja2 import Environment

Folder = Literal["prompts", "templates"]


def render(folder: Folder, name: str, /, **values: object) -> str:
    return _environment(folder).get_template(name).render(values)


@cache
def _environment(folder: Folder) -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined, select_autoescape

    return Environment(
        loader=FunctionLoader(lambda name: files(f"todo_loop.{folder}").joinpath(name).read_text("utf-8")),
        autoescape=select_autoescape(["html", "svg"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
