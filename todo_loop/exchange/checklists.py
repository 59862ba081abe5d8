"""Markdown checklists, and the two kinds of plan that are written as one: spec-kit's and ralphex's."""

import re
from bisect import bisect_left, bisect_right
from itertools import groupby, pairwise
from pathlib import Path

from todo_loop.backlog.markdown import tidy
from todo_loop.backlog.story import Field, State, verify_value
from todo_loop.exchange.outline import Heading, outline
from todo_loop.exchange.tasks import Document, Task, everything, titled

_PLAN_TASK = re.compile(r"(?:Task|Iteration) ([^:]+):\s*(.*)")
_COMMAND = re.compile(r"(?m)^[^\S\n]*[-*+] ++(?:[^`\n]*: *)?`([^`\n]+)`")
_SPEC_ID = r"T\d{3,}[a-z]?"
_SPEC_TASK = re.compile(rf"\**\[?({_SPEC_ID})\b\]?\**:?((?:\s*\[(?:P|US\d+)\])*)\s*(.*)")
_SPEC_DEPENDS = re.compile(rf"(?i:depends on|after|requires):? ((?:{_SPEC_ID}|and|[\s,&+/–-])+)")
_SPEC_RANGE = re.compile(rf"({_SPEC_ID})(?:\s*[–-]\s*({_SPEC_ID}))?")
_SPEC_CONTEXT = re.compile(r"[*_]*(?:Purpose|Goal|Independent Test|Checkpoint)[*_]*:")
_MOST_LINES_NAMED = 10


def read(path: Path, text: str, shown: str) -> Document:
    """`shown` is `text` with blanks in place of whatever is no part of the list."""
    found = outline(shown)
    tasks = [task for heading in found.headings for task in heading.tasks]
    if any(map(_plan_task, found.headings)):
        shape, tasks = "ralphex plan", _plan(found.headings)
    elif 2 * sum(bool(_SPEC_TASK.match(task.title)) for task in tasks) > len(tasks):
        shape = "spec-kit tasks"
        _number(tasks, found.headings)
    else:
        shape = "Markdown checklist"
    return Document(path, text, shape, tasks, [_left_out(found.left_out)] if found.left_out else [])


def _left_out(lines: list[int]) -> str:
    more = f" and {len(lines) - _MOST_LINES_NAMED} more" if len(lines) > _MOST_LINES_NAMED else ""
    named = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:_MOST_LINES_NAMED]))}{more}"
    return f"Left out {named}: to import such a line, start it with `- [ ] ` or `- [x] `."


def _plan_task(heading: Heading) -> re.Match[str] | None:
    return _PLAN_TASK.fullmatch(heading.text) if heading.level == 3 else None


def _plan(headings: list[Heading]) -> list[Task]:
    """Each `### Task N:` section is one task, and its boxes are its steps. Other boxes stay tasks."""
    tasks: list[Task] = []
    sections: list[Task] = []
    current = None
    for heading in headings:
        if match := _plan_task(heading):
            current = titled(match[2] or heading.text, State.TODO)
            current.name, current.section = current.title, headings[1].text if headings[1].level == 1 else ""
            tasks.append(current)
            sections.append(current)
        elif heading.level <= 2:
            current = None
        if current:
            current.add(Field.SCOPE, "" if match else heading.text, tidy("".join(heading.prose)))
        (current.parts if current else tasks).extend(heading.tasks)
    checks = [each for each in headings if each.text.casefold() == "validation commands"]
    validation = "".join(line for heading in checks for line in heading.prose)
    commands = _COMMAND.findall(validation)
    for section in sections:
        steps = list(everything(section.parts))
        section.marks = [mark for step in steps for mark in step.marks]
        section.state = State.DONE if steps and not any(step.is_open for step in steps) else State.TODO
        section.add(Field.VERIFY, verify_value(commands))
        section.add(Field.DONE_WHEN, "" if commands else tidy(validation))
        section.add(Field.SCOPE, "The file in `source` has the rest of the plan.")
    _chain([[section] for section in sections if section.is_open])
    return tasks


def _number(tasks: list[Task], headings: list[Heading]) -> None:
    """Give spec-kit's tasks their IDs, their phase's context and their order."""
    parallel = set()
    for task in tasks:
        if match := _SPEC_TASK.match(task.title):
            task.name, task.title, task.trail = match[1], match[3] or match[1], ()
            parallel |= {task} if "[P]" in match[2] else set()
    names = sorted({task.name for task in tasks})
    for task in tasks:
        for clause in _SPEC_DEPENDS.findall(f"{task.title} {task.fields.get(Field.SCOPE, '')}"):
            for first, last in _SPEC_RANGE.findall(clause):
                task.depends += (
                    names[bisect_left(names, first) : bisect_right(names, last)] if last else [first]
                )
    phases: list[list[Heading]] = []
    for heading in headings:
        if heading.level <= 2:
            phases.append([])
        phases[-1].append(heading)
    for phase in phases:
        context = [line.strip() for heading in phase for line in heading.prose if _SPEC_CONTEXT.match(line)]
        for task in (task for heading in phase for task in heading.tasks):
            task.add(Field.SCOPE, *context)
    waiting = (task for task in tasks if task.is_open)
    _chain([list(group) for _, group in groupby(waiting, lambda t: t.section if t in parallel else t)])


def _chain(groups: list[list[Task]]) -> None:
    for earlier, later in pairwise(groups):
        for task in later:
            task.follows = earlier
