"""The parts of a Markdown document that a heading or a label names."""

import re

from todo_loop.backlog.markdown import mask, without_comments

_DO_NOT_ADD = r"(?:do not|don['’]t|never) add|non-goals|out of scope|積まない(?:物|もの)"
_PURPOSE = r"purpose|(?:project )?(?:overview|goals?)|about|目的|概要"


def do_not_add(text: str) -> str:
    return _section(text, _DO_NOT_ADD)


def purpose(text: str) -> str:
    return _section(text, _PURPOSE)


def _section(text: str, names: str) -> str:
    """Return what is under the first heading with such a name, or after the first `Name:` label."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    shown = mask(text)
    name = rf"\**(?:{names})(?: *[(（][^)）\n]*[)）])?\**"
    start = re.search(rf"^(?:(#+) *{name}[:：]? *$|([-*+] +)?{name} *(?:[:：]\**|$))", shown, re.M | re.I)
    if not start:
        return ""
    if start[1]:
        stop = rf"^#{{1,{len(start[1])}}} "
    elif start[2]:
        stop = r"\n(?=\S)"
    else:
        stop = r"^#+ |(?<=\S)(?<![:：*])[ \t]*\n\n+(?![-*+\s])"
    end = re.compile(stop, re.M).search(shown, start.end())
    lines = without_comments(text[start.end() : end.start() if end else None]).split("\n")
    return "\n".join(line.removeprefix("  ") if start[2] else line for line in lines).strip()
