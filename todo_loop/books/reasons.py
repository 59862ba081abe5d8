"""Why a run stopped, in Japanese. The journal keeps the English."""

import re

from todo_loop.backlog.story import Language

_JAPANESE = {
    "nothing is ready": "着手できるストーリーがありません",
    "the end time came": "打ち切り時刻になりました",
    "the time was up": "終了時刻になりました",
    "asked to stop": "停止の指示がありました",
    "asked to stop after the current session": "作業中のセッションの後で止める指示がありました",
    "the terminal closed": "端末が閉じられました",
    r"(\d+) (?:story was|stories were) asked for": r"指定された \1 件を実行しました",
    "only a refill was asked for": "積み足しのみの指定でした",
    "the agent cannot be used": "エージェントを利用できません",
    "the budget of (.+) was spent": r"予算 \1 を使い切りました",
    r"TODO\.md was not mended": "TODO.md が修正されませんでした",
    "a usage limit resets at (.+)": r"利用上限に達しました（解除は \1）",
    "a usage limit gave no reset time": "利用上限に達しました（解除時刻は不明）",
    "paid overage has begun, and the limit resets at (.+)": r"有料の超過利用が始まりました（解除は \1）",
    r"the agent or its service is failing \((.*)\)": r"エージェントかサービスに障害があります（\1）",
    r"(\S+) left the project's check red, .*": r"\1 の後、プロジェクトの検査が失敗したままです",
    "three stories in a row were blocked, .*": "3 件続けて行き詰まりました。原因はストーリー以外にありそうです",
}


def stop_reason(language: Language, reason: str) -> str:
    """A reason that has no translation stays in its own words."""
    if language is Language.JA:
        for english, japanese in _JAPANESE.items():
            if match := re.fullmatch(english, reason):
                return match.expand(japanese)
    return reason
