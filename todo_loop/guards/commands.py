"""Which commands are guarded, and finding them in a command line or in prose."""

import re
import shlex
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import pairwise


class Grant(StrEnum):
    COMMIT = "commit"
    PUSH = "push"
    TAG = "tag"
    GH = "gh"
    PUBLISH = "publish"
    SCHEDULE = "schedule"


# Each program's subcommands that publish.
PUBLISHERS = {
    **dict.fromkeys(("npm", "pnpm"), ("publish", "unpublish")),
    **dict.fromkeys(("yarn", "bun", "deno", "uv", "poetry", "pdm", "hatch", "flit", "vsce"), ("publish",)),
    **dict.fromkeys(("docker", "podman", "helm", "nuget", "dotnet", "pod"), ("push",)),
    "cargo": ("publish", "yank"),
    "gem": ("push", "yank"),
    "twine": ("upload",),
}
# Each guarded command, with the grant that lifts its guard, if any does.
GUARDED: dict[str, Grant | None] = {
    "git commit": Grant.COMMIT,
    "git push": Grant.PUSH,
    "git tag": Grant.TAG,
    **dict.fromkeys(("git stash", "git clean", "git reset", "sudo")),
    "gh": Grant.GH,
    **dict.fromkeys(("launchctl", "systemctl", "crontab"), Grant.SCHEDULE),
    **{f"{program} {verb}": Grant.PUBLISH for program, verbs in PUBLISHERS.items() for verb in verbs},
}
GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
# Words that come before the subcommand proper, as in `yarn npm publish` and `docker image push`.
GROUPS = ("npm", "image", "compose", "manifest", "nuget", "trunk", "repo", "workspaces", "foreach")
# After an option these are the subcommand, not the option's value.
EVERYDAY = ("run", "exec", "test", "install", "add", "build")

_TAG_LISTING = re.compile(r"-l|-n\d*|--(?:list|contains|points-at|merged|sort|verify)(?:=.*)?")
# Of one command. Each wrapper, such as `env` or `eval`, takes a level of Python's stack.
_MOST_WORDS = 200
_SHELLS = {"sh", "bash", "zsh", "dash"}
_LEAD_INS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do"}
_WRAPPERS = {"env", "command", "exec", "time", "timeout", "nice", "nohup", "setsid", "xargs", "npx", "uvx"}
_RUNNERS = re.compile(r"(?:uv|poetry|pdm|hatch|pipx) run|(?:bundle|npm|pnpm) exec|python[\d.]* -m")
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_SHELL_PIECE = re.compile(
    r"""(?P<comment>\#.*)|(?P<word>(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;&|()`<>'"\\])+)|[;&|()`\n]"""
)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")

_DIFF = re.compile(r"^ *```diff\n.*?(?:^ *```|\Z)|^ *\+.*?$", re.MULTILINE | re.DOTALL)
_MESSAGE = re.compile(r"""(?<!\S)(?:-[a-z]*m|--message|--title|--body|--notes)[ =]*(?:"[^"]*"|'[^']*')""")
_CLAUSE_END = re.compile(
    r"\n(?![ \t]*[-*] )|(?<!:)\n|[;。]|&&|(?<=\S)[.!?]\s|\b(?:but|then)\b", re.IGNORECASE
)
_PROSE_WORD = re.compile(r"""(?<!\w)"[^"`\s][^"`]*"(?= +[a-z])|[A-Za-z0-9_~$./=:@+-]+|[`,()]""", re.ASCII)
_NEGATION_BEFORE = re.compile(
    r"(?<![\w/-])(?:no|not|never|without|neither|nor|cannot|dont|avoid|skip|except|instead of|rather than)"
    r"(?![\w/-])|n['’]t\b",
    re.IGNORECASE,
)
_NEGATION_AFTER = re.compile(
    r"\b(?:is|are|was|will|must|should)(?: not|n['’]t| never)\b|\bwon['’]t\b|\bnot (?:needed|required)\b"
    r"|\bunnecessary\b|^[^、]*(?:ない|ません|せず|不要|禁止|なし)",
    re.IGNORECASE,
)


def guarded_command(command: str) -> str | None:
    """Return the first guarded command that a shell script names, such as "git push"."""
    for words in _simple_commands(command):
        if (name := _name(words)) and (name != "git tag" or words[-1] != "tag"):
            return name
    return None


def grants_named(text: str) -> frozenset[Grant]:
    """Return the grants of the commands that an `effects` text names and does not rule out."""
    names = set()
    for clause in _CLAUSE_END.split(_MESSAGE.sub("", _DIFF.sub("", text))):
        found = list(_PROSE_WORD.finditer(clause))
        words = [word[0].rstrip(".:") or word[0] for word in found]
        for index, word in enumerate(found):
            name = _name([words[index].lower(), *words[index + 1 : index + 30]])
            if not name or name in names or _NEGATION_BEFORE.search(clause[: word.start()]):
                continue
            if not _NEGATION_AFTER.search(clause[word.end() :]):
                names.add(name)
    return frozenset(grant for name in names if (grant := GUARDED[name]))


def _name(words: Sequence[str]) -> str | None:
    program, arguments = _program(words[0]), words[1:]
    if program == "git":
        program = f"git {_git_subcommand(arguments)}"
    elif program in PUBLISHERS and "--dry-run" not in arguments:
        program = f"{program} {_publishing_verb(program, arguments)}"
    return program if program in GUARDED else None


def _program(word: str) -> str:
    """`/usr/bin/gh` is the program, and `docs/crontab` is not."""
    return word.rpartition("bin/")[2]


def _git_subcommand(arguments: Sequence[str]) -> str:
    """Return the subcommand, or nothing for a form of it that only lists."""
    words = iter(arguments)
    for word in words:
        if word in GIT_OPTIONS_WITH_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            following = next(words, "")
            lists_tags = word == "tag" and _TAG_LISTING.fullmatch(following)
            return "" if lists_tags or (word == "stash" and following in ("list", "show")) else word
    return ""


def _publishing_verb(program: str, arguments: Sequence[str]) -> str:
    may_be_value = False
    for word in arguments:
        if word in PUBLISHERS[program]:
            return word
        if word.startswith("-") or word == "workspace":
            may_be_value = "=" not in word
        elif word.startswith("+") or word in GROUPS or (may_be_value and word not in EVERYDAY):
            may_be_value = False
        else:
            break
    return ""


def _simple_commands(script: str) -> Iterator[list[str]]:
    words: list[str] = []
    for piece in _SHELL_PIECE.finditer(script.replace("\\\n", "") + "\n"):
        if word := piece["word"]:
            words.append("".join(shlex.split(word)))
            for inner in _SUBSTITUTION.finditer("" if word.startswith("'") else word):
                yield from _simple_commands(inner[1] or inner[2] or "")
        elif not piece["comment"]:
            yield from _unwrapped(words[:_MOST_WORDS])
            words = []


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    while words and (words[0] in _LEAD_INS or _ASSIGNMENT.fullmatch(words[0])):
        words = words[1:]
    if not words or words[:2] == ["command", "-v"]:
        return
    program = _program(words[0])
    if program == "eval":
        yield from _simple_commands(" ".join(words[1:]))
    elif program in _SHELLS:
        for option, script in pairwise(words[1:]):
            if re.fullmatch(r"-[a-z]*c[a-z]*", option):
                yield from _simple_commands(script)
    elif program in _WRAPPERS or _RUNNERS.fullmatch(" ".join([program, *words[1:2]])):
        rest = words[1 if program in _WRAPPERS else 2 :]
        while rest and re.match(r"[-\d{]", rest[0]):
            rest = rest[2 if rest[0] in ("-u", "-s", "--with") else 1 :]
        yield from _unwrapped(rest)
    else:
        yield words
