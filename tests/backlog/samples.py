from todo_loop.backlog.editor import Editor
from todo_loop.backlog.parser import parse

ENGLISH = """\
# Uploader

Some words of the user's.

## S-01 — Parse the config | build | opus | done
- scope: Read config.toml.
- done when: It is read.
- verify: `pytest tests/test_config.py`
- depends: none
- effects: none
- evidence: 4 passed
- handoff:

## Next week

## S-02 — Retry failed uploads | build | default | doing
- scope: Retry three times.
  Back off between tries.
- verify: `pytest`, `ruff check`
- depends: S-01
- priority: high

## S-03 — Compare the CDNs | research | sonnet | needs-user
- depends: S-01, Retry failed uploads
- owner: me
"""

JAPANESE = """\
# アップローダー

## S-01 — 設定を読む | 実装 | opus | done
- 範囲: config.toml を読む。
- 完了条件: 読める。
- 依存: なし
- 外部作用: なし
- 証跡:
- 引き継ぎ:

## S-02 — CDN を比べる | 調査 | fable | todo
- 範囲: 三社。
- 依存: S-01
"""


def story(number, state="todo", **fields):
    lines = "".join(f"- {name.replace('_', ' ')}: {value}\n" for name, value in fields.items())
    return f"## S-{number:02} — Story {number} | build | default | {state}\n{lines}\n"


def editing(text):
    return Editor(parse(text), text.encode())


def meaning(text):
    backlog = parse(text)
    assert backlog.problems == []
    return [backlog.as_json(each) for each in backlog.stories]
