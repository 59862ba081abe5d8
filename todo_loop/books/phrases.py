"""What the supervisor writes into TODO.md, in English and in Japanese."""

from todo_loop.backlog.story import Language
from todo_loop.books.wording import Phrasebook

_PHRASES = {
    "unapproved": (
        "`approved` appeared while a session could write here, so it was put back. "
        "To approve, run `todo-loop approve {story}`.",
        "セッションが書き込める間に `approved` になったため、元に戻しました。"
        "承認するには `todo-loop approve {story}` を実行してください。",
    ),
    "effect still owed": (
        "`done` appeared while a session could write here, and its effects were never carried out, so it was put "
        "back. If you did them yourself, run `todo-loop set {story} --state done`.",
        "セッションが書き込める間に `done` になりましたが、外部作用は未実行のため元に戻しました。"
        "自分で実行済みなら `todo-loop set {story} --state done` を実行してください。",
    ),
    "maybe deleted": (
        "This story went missing after a run was killed, and was put back. Set it to `todo` or `cancelled`.",
        "実行の異常終了後に消えていたため、元に戻しました。`todo` か `cancelled` にしてください。",
    ),
    "approval used": (
        "These effects were approved and carried out before. To repeat them, run `todo-loop approve {story}`.",
        "この外部作用は承認のうえ実行済みです。繰り返すには `todo-loop approve {story}` を実行してください。",
    ),
    "lifts": ("Approving this lifts the guards on: {grants}.", "承認すると次の制限が解除されます: {grants}"),
    "parts left out": ("Still to do here, after the parts: {titles}", "分割後もここに残る作業: {titles}"),
    "passed": ("{command} passed{source}: {output}", "{command} 成功{source}: {output}"),
    "failed": (
        "{command} failed with exit {code}{source}: {output}",
        "{command} 失敗（終了コード {code}）{source}: {output}",
    ),
    "timed out": ("{command} ran out of time{source}: {output}", "{command} 時間切れ{source}: {output}"),
    "no output": ("(no output)", "（出力なし）"),
    "by verify": ("", ""),
    "by project": (" (project check)", "（プロジェクトの検査）"),
    "by agent": (" (the agent's choice)", "（エージェントが選んだ検証）"),
    "red before": (
        "{command} (project check) was already red before this story, so it proves nothing.",
        "{command}（プロジェクトの検査）は着手前から失敗していたため、証明になりません。",
    ),
    "unverified": (
        "Unverified: no check proved this story.",
        "未検証: このストーリーを証明した検査はありません。",
    ),
    "changed nothing": ("No file was changed.", "変更されたファイルはありません。"),
    "verify refused": (
        "The agent's `verify` was refused, because it names `{command}`.",
        "エージェントの検証は `{command}` を含むため、実行しませんでした。",
    ),
    "agent says": ("The agent says: {text}", "エージェントの申告: {text}"),
    "too many": (
        "Blocked after {count} interruptions. The last: {reason}",
        "{count} 回中断したため停止しました。最後の理由: {reason}",
    ),
    "unrunnable": (
        "Blocked: {command} could not be run (exit {code}): {output}",
        "停止: {command} を実行できません（終了コード {code}）: {output}",
    ),
    "refused": ("Blocked: {reason}", "停止: {reason}"),
    "over budget": (
        "Blocked: the story reached its `story_budget` of ${budget:.2f}.",
        "停止: ストーリーの上限 `story_budget`（${budget:.2f}）に達しました。",
    ),
    "may have happened": (
        "The approved session did not finish cleanly ({reason}), so the approved effect may have happened. "
        "See whether it did, then say so with `todo-loop answer {story} TEXT`.",
        "承認済みのセッションが正常に終わりませんでした（{reason}）。承認した外部作用は実行済みかもしれません。"
        "確認して、`todo-loop answer {story} TEXT` で伝えてください。",
    ),
    "approval outdated": (
        "The effects changed after they were approved. Read them, then run `todo-loop approve {story}`.",
        "承認のあとで外部作用が変わりました。確認して `todo-loop approve {story}` を実行してください。",
    ),
    "no effects": (
        "The agent asked for approval without saying for what. Tell it how to go on.",
        "エージェントが内容を示さずに承認を求めました。進め方を指示してください。",
    ),
    "set aside": (
        "It turned the project check red, so its changes were set aside. `todo-loop redo {story}` brings them back.",
        "プロジェクトの検査を失敗させたため、変更を退避しました。`todo-loop redo {story}` で戻せます。",
    ),
    "claim failed": (
        "It was marked done, but a check failed, so it was put back.",
        "done になっていましたが、検査に失敗したため元に戻しました。",
    ),
    "undone": ("Undone by the user. {reason}", "ユーザーが取り消しました。{reason}"),
    "rejected": ("Rejected by the user. {reason}", "ユーザーが却下しました。{reason}"),
    "answered": ("The user answers: {text}", "ユーザーの回答: {text}"),
}


def phrase(language: Language, name: str, /, **values: object) -> str:
    return Phrasebook(_PHRASES)(language, name, **values).strip("\n")
