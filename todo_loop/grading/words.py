"""What grading writes for people, in English and in Japanese."""

from todo_loop.backlog.story import Language
from todo_loop.books.wording import Phrasebook
from todo_loop.grading.verdicts import Verdict

JAPANESE: dict[Verdict, str] = {"pass": "合格", "mismatch": "不一致", "undecidable": "判定不能"}
_WORDS = {
    "audit": ("Audit: {story} ({date})", "監査: {story}（{date}）"),
    "file": ("Graded file", "採点したファイル"),
    "worker": ("Worker's model", "作業者のモデル"),
    "grader": ("Grader", "採点者"),
    "instead": ("Why not codex", "代替の理由"),
    "took": ("Time taken", "所要"),
    "calls": ("Tool calls", "ツール呼び出し"),
    "todo": ("Change to TODO.md while grading", "採点中の TODO の変化"),
    "unchanged": ("none", "変更なし"),
    "conclusion": ("Conclusion", "結論"),
    "report": ("The grader's report", "採点者の報告"),
    "log": ("The grader's log (last 40 lines)", "採点者の生ログ（末尾 40 行）"),
    "before": ("The story before the work", "着手前のストーリー"),
    "story": ("The story when it was graded", "採点したストーリー（採点時点の全文）"),
    "verdict": ("Verdict", "判定"),
    "noted": ("Grade: mismatch (", "採点: 不一致（"),
    "note": ("Grade: mismatch ({audit}).", "採点: 不一致（{audit}）。"),
    "sent back": (
        "Sent back, because the grader found a mismatch ({audit}). Put this right:\n{findings}",
        "採点で不一致となったため差し戻しました（{audit}）。次の点を直してください:\n{findings}",
    ),
}


word = Phrasebook(_WORDS)


def spoken(verdict: Verdict, language: Language) -> str:
    return JAPANESE[verdict] if language is Language.JA else verdict
