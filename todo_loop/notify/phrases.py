"""What notifications say. People's hooks read the Japanese forms, so those are a format."""

from todo_loop.books.wording import Phrasebook

_PHRASES = {
    "ran": ("ran {count} {count:story|stories}", "実行 {count} 件"),
    "story": (
        "{id} {title}: {before} → {after} ({minutes} min, {model})",
        "{id} {title}: {before} → {after} ({minutes}分, {model})",
    ),
    "unverified": ("(unverified) No check proved {ids}.", "（未検証）{ids} はどの検証でも確かめられていない"),
    "unchanged": ("(no change) {ids} changed no file.", "（変更なし）{ids} はファイルを変更していない"),
    "for you": ("(for you) {id} {title}: {command}", "（要対応）{id} {title}: {command}"),
    "more": ("… and {count} more: todo-loop list", "… ほか {count} 件: todo-loop list"),
    "graded": ("(grade) {id}: {verdict}, by {grader}", "（採点）{id}: {verdict}（{grader}）"),
    "pass": ("pass", "合格"),
    "mismatch": ("mismatch", "不一致"),
    "undecidable": ("undecidable", "判定不能"),
    "refill": ("(refill{label}) {outcome}", "（積み足し{label}）{outcome}"),
    "refill ok": ("added {ids}", "積んだ: {ids}"),
    "refill fail": ("failed: {reason}", "失敗: {reason}"),
    "refill limit": ("met a usage limit", "利用上限で中断"),
    "refilled": ("refill (added: {ids})", "積み足し（積んだ: {ids}）"),
    "ledger": ("(ledger) {text}", "（台帳）{text}"),
    "limit": ("(usage limit) {message}", "（利用上限）{message}"),
    "resumes": ("waiting for a usage limit until {time}", "利用上限のため {time} まで待機"),
    "probes": ("waiting for a usage limit; next try at {time}", "利用上限のため待機（次の試行は {time}）"),
    "pre-run": ("(before the run) {text}", "（実行前の処理）{text}"),
    "notice": ("(note) {text}", "（注意）{text}"),
    "flagged": ("(urgent) {id}: {text}", "（緊急）{id}: {text}"),
    "stopped": ("Stopped: {reason}", "停止理由: {reason}"),
    "paused": ("Paused: {reason}", "停止理由: {reason}"),
    "next": ("Next: {story}", "次の候補: {story}"),
    "candidate": ("{id} {title}", "{id}|{kind}|{model}|{state}|{title}"),
    "approvals": ("(awaiting approval) {text}", "（承認待ち）{text}"),
    "failed": ("failed", "失敗"),
    "run pdf": ("Report (run): {path}", "報告 PDF（ラン）: {path}"),
    "create pdf": ("Report (refill): {path}", "報告 PDF（出し）: {path}"),
    "unusable": ("stopped: the agent cannot be used", "停止: エージェントを使えない"),
    "urgent": ("urgent, from {id}", "{id} から緊急の連絡"),
    "awaiting-approval": ("{id} awaits your approval", "{id} が承認待ち"),
    "needs-user": ("{id} needs your answer", "{id} が回答待ち"),
    "grants": ("Guards lifted: {grants}", "解除されるガード: {grants}"),
    "reply with": ("To reply from here, send:", "ここから返信するには:"),
    "cut": (
        "This is too long for a message. Read all of it with: todo-loop show {id}",
        "長いため一部を省いています。全文は: todo-loop show {id}",
    ),
    "approve": ("Approve", "承認"),
    "reject": ("Reject", "却下"),
    "several": ("{count} more stories wait for you", "ほか {count} 件が対応待ち"),
    "request": (
        "ID: {id}\nProject: {root}\nTODO: {todo}\nHeading: {heading}\n"
        "Steps: To approve, run `todo-loop approve {id}`, or change awaiting-approval to approved in "
        "the heading.\nEffects:\n{effects}\n",
        "ID: {id}\nプロジェクト: {root}\nTODO: {todo}\n見出し: {heading}\n"
        "手順: 承認するには `todo-loop approve {id}` を実行するか、見出しの awaiting-approval を approved に"
        "書き換える\n外部作用:\n{effects}\n",
    ),
    "no effects": ("(the story has no effects field)", "（外部作用 欄が無い）"),
}


phrase = Phrasebook(_PHRASES)
