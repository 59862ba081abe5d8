"""The text of the shims, git hooks and git configuration that do the refusing."""

import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path
from shlex import quote

from todo_loop.guards.commands import EVERYDAY, GIT_OPTIONS_WITH_VALUE, GROUPS, GUARDED, PUBLISHERS, Grant
from todo_loop.guards.repository import Repository

# The ref hook would stop these too, but only after they had changed the user's files.
_ALSO_COMMIT = ("merge", "rebase", "pull", "am", "cherry-pick", "revert")
_ADVICE = (
    "is not allowed in an unattended session. Do not work around this. If the story needs it, "
    "finish the rest and end with awaiting-approval, giving the exact command in effects."
)

_START = f"""#!/bin/sh
refuse() {{ echo "todo-loop: $1 {_ADVICE}" >&2; exit 1; }}
"""

# A version manager's own shim may look the program up on PATH again and so come back here. The process
# is then the same one, and goes on to the next candidate.
_FIND_REAL = """
case ${TODO_LOOP_TRIED-} in "$$ $# $name:"*) ;; *) TODO_LOOP_TRIED="$$ $# $name:" ;; esac
real= rest=$PATH:
while [ -z "$real" ] && [ -n "$rest" ]; do
  candidate=${rest%%:*}/$name rest=${rest#*:}
  case $TODO_LOOP_TRIED in *":$candidate:"*) continue ;; esac
  if [ -f "$candidate" ] && [ -x "$candidate" ] && ! [ "$candidate" -ef "$0" ]; then real=$candidate; fi
done
[ -n "$real" ] || { echo "$name: command not found" >&2; exit 127; }
export TODO_LOOP_TRIED="$TODO_LOOP_TRIED$real:"
"""

_PUBLISHER = """
publishes() {{
  for word; do [ "$word" != --dry-run ] || return 1; done
  value=
  for word; do
    case $word in
      {verbs}) return 0 ;;
      -*=* | +* | {groups}) value= ;;
      -* | workspace) value=maybe ;;
      {everyday}) return 1 ;;
      *) [ -n "$value" ] || return 1; value= ;;
    esac
  done
  return 1
}}
if publishes "$@"; then refuse "$name $word"; fi
exec "$real" "$@"
"""

_GIT = """
options=0 subcommand= following= value=
for word; do
  if [ -n "$subcommand" ]; then following=$word; break; fi
  case $value$word in
    {options_with_value}) value=- ;;
    -*) value= ;;
    *) subcommand=$word; continue ;;
  esac
  options=$((options + 1))
done
aims_at_project() {{
  all=$# index=0
  for word; do
    if [ $index -lt $options ]; then set -- "$@" "$word"; fi
    index=$((index + 1))
  done
  shift $all
  folder=$("$real" "$@" rev-parse --absolute-git-dir 2>/dev/null) || return 1
  while [ -n "$folder" ]; do
    for guarded in {git_dirs}; do
      if [ "$folder" -ef "$guarded" ]; then return 0; fi
    done
    case $folder in */*) folder=${{folder%/*}} ;; *) folder= ;; esac
  done
  return 1
}}
case "$subcommand $following" in
  "stash list" | "stash show") ;;
  {refused}) if aims_at_project "$@"; then refuse "git $subcommand"; fi ;;
esac
case "$subcommand $following" in
  "fetch "* | "pull "* | "remote update" | "submodule "[ua-]*) export TODO_LOOP_FETCHING=1 ;;
esac
exec "$real" "$@"
"""

# A fetch brings tags along, and a submodule's branch. Checking out a commit that exists moves only HEAD.
# Tools such as lint-staged keep a stash while they run as a commit hook.
_REF_HOOK = """
updates=$(cat)
unmoved() {{ [ "$old" = "$new" ] && [ -n "${{new##0000000000*}}" ]; }}
exists() {{ unreached=$(git rev-list -n 1 "$new" --not --glob='refs/*' 2>/dev/null) && [ -z "$unreached" ]; }}
if [ "$1" = prepared ] && [ -z "${{TODO_LOOP_FETCHING-}}" ]; then
  printf '%s\\n' "$updates" | while read -r old new ref; do
    case $new in ref:*) continue ;; esac
    case $ref in
      HEAD) unmoved || exists || {commit} ;;
      refs/heads/*) unmoved || {commit} ;;
      refs/tags/*) {tag} ;;
      refs/stash) [ -n "${{TODO_LOOP_IN_GIT_HOOK-}}" ] || refuse "git stash" ;;
    esac
  done || exit 1
fi
if [ -x {own} ]; then printf '%s\\n' "$updates" | {own} "$@"; fi
"""


def refused_commands(grants: Collection[str]) -> list[str]:
    return [command for command, grant in GUARDED.items() if grant not in grants]


def shims(repositories: Iterable[Repository], grants: Collection[str]) -> dict[str, str]:
    """By program name. A program that is not installed gets none, so that it is still not found."""
    refused = refused_commands(grants)
    scripts = {name: f"{_START}refuse {name}\n" for name in refused if " " not in name}
    subcommands = [name.removeprefix("git ") for name in refused if name.startswith("git ")]
    # `git tag` also lists, so it is left to the ref hook.
    subcommands = [name for name in subcommands if name != "tag"]
    if Grant.COMMIT not in grants:
        subcommands += _ALSO_COMMIT
    scripts["git"] = _wrapper("git") + _GIT.format(
        options_with_value=_either(GIT_OPTIONS_WITH_VALUE),
        git_dirs=" ".join(quote(str(repository.git_dir)) for repository in repositories),
        refused=_either(f'"{name} "*' for name in subcommands),
    )
    if Grant.PUBLISH not in grants:
        for name, verbs in PUBLISHERS.items():
            scripts[name] = _wrapper(name) + _PUBLISHER.format(
                verbs=_either(verbs), groups=_either(GROUPS), everyday=_either(EVERYDAY)
            )
    return {name: script for name, script in scripts.items() if shutil.which(name)}


def git_hooks(repository: Repository, grants: Collection[str]) -> dict[str, str]:
    """By hook name. They take the place of the user's hooks, so they call those."""
    scripts = {
        own.name: f'#!/bin/sh\nexport TODO_LOOP_IN_GIT_HOOK=1\nexec {quote(str(own))} "$@"\n'
        for own in repository.hooks.glob("*")
        if not own.suffix and own.is_file() and os.access(own, os.X_OK)
    }
    scripts["reference-transaction"] = _START + _REF_HOOK.format(
        commit=":" if Grant.COMMIT in grants else 'refuse "git commit, or moving a branch,"',
        tag=":" if Grant.TAG in grants else 'refuse "git tag"',
        own=quote(str(repository.hooks / "reference-transaction")),
    )
    return scripts


def git_config(hooks: Path, grants: Collection[str]) -> str:
    escaped = str(hooks).replace("\\", "\\\\").replace('"', '\\"')
    return (
        f'[core]\nhooksPath = "{escaped}"\n'
        # Housekeeping repacks refs, which the ref hook cannot tell from moving them.
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        f"{_fatal_boolean('clean', 'requireForce')}{push_config(grants)}"
    )


def push_config(grants: Collection[str]) -> str:
    # A pre-push hook would miss --no-verify, and pushInsteadOf would miss a remote with a pushurl.
    return "" if Grant.PUSH in grants else _fatal_boolean("push", "followTags")


def _fatal_boolean(subcommand: str, name: str) -> str:
    """Only this subcommand reads the setting, and it dies quoting the value before it does anything."""
    return f'[{subcommand}]\n{name} = "todo-loop: git {subcommand} {_ADVICE}"\n'


def _wrapper(name: str) -> str:
    return f"{_START}name={name}{_FIND_REAL}"


def _either(patterns: Iterable[str]) -> str:
    return " | ".join(patterns)
