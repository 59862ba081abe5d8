"""What acknowledgements say, in English and in Japanese."""

from contextlib import suppress

from todo_loop.backlog.words import Language
from todo_loop.books.books import Books
from todo_loop.books.wording import Phrasebook
from todo_loop.errors import UserError

_COPY = ("Copy the command from the latest request.", "最新の依頼にあるコマンドをコピーしてください。")
_PHRASES = {
    "approve": ("{id} is approved, for one session.", "{id} を承認しました（1 セッション限り）。"),
    "answer": ("{id} has your answer.", "{id} に回答を記録しました。"),
    "rejected": ("{id} is cancelled. Any local work stays.", "{id} を取り消しました。手元の変更は残ります。"),
    "goes on": ("The run will pick it up.", "実行中のランが続きを進めます。"),
    "next run": ("The next run will pick it up.", "次のランが続きを進めます。"),
    "noted": ("Noted for the next refill or plan.", "記録しました。次の補充と計画に使います。"),
    "dropped": ("Noted. That angle is dropped.", "記録しました。この切り口はやめます。"),
    "cut": ("Only its first {count} characters were kept.", "残したのは最初の {count} 文字だけです。"),
    "pushed out": (
        "To make room, this was forgotten before it was learned from: {texts} "
        "`todo-loop chat now` learns from the rest.",
        "空きを作るため、学習前の次の返信を消しました: {texts} 残りは `todo-loop chat now` で学習できます。",
    ),
    "stopping": ("The run is stopping.", "ランを停止します。"),
    "idle": ("No run is going.", "ランは動いていません。"),
    "working": ("The run is working.", "ランは作業中です。"),
    "waiting": ("The run is waiting: {what}.", "ランは待機中です: {what}"),
    "counts": ("Stories: {counts}.", "ストーリー: {counts}"),
    "not waiting": ("{id} is {state}, so nothing was done.", "{id} は {state} のため、何もしていません。"),
    "not waiting fix": ("A code works once.", "コードは一度だけ使えます。"),
    "wrong code": (
        "The code for {id} is wrong, used or outdated, so nothing was done.",
        "{id} のコードが違うか、使用済みか、古いため、何もしていません。",
    ),
    "wrong code fix": _COPY,
    "no code": ("{id} needs its code, so nothing was done.", "{id} のコードがないため、何もしていません。"),
    "no code fix": _COPY,
    "unclear": (
        "The message is only part of a command, so nothing was done.",
        "コマンドとして不完全なため、何もしていません。",
    ),
    "unclear fix": _COPY,
    "no answer": ("The answer to {id} is empty.", "{id} への回答が空です。"),
    "no answer fix": ("Write it after the code.", "コードの後に書いてください。"),
    "no approval": (
        "{id} was not approved: only a request for approval can be, and with no words added.",
        "{id} は承認していません。承認できるのは承認の依頼だけで、言葉は添えられません。",
    ),
    "no approval fix": (
        "To give instructions, send: answer {id} CODE TEXT",
        "指示を送るには: answer {id} CODE TEXT",
    ),
    "not shown": (
        "{id} was not approved, as its effects are too long to be shown in a message.",
        "{id} の外部作用はメッセージに収まらないため、承認していません。",
    ),
    "not shown fix": (
        "At the machine, run: todo-loop approve {id}",
        "端末で実行してください: todo-loop approve {id}",
    ),
    "old stop": (
        "`stop` was sent before this run began, so the run goes on.",
        "`stop` はこのランの開始前に送られたため、ランは続きます。",
    ),
    "old stop fix": ("Send it again to stop the run.", "止めるにはもう一度送ってください。"),
    "too long": (
        "The message is a file or is over 4 KB, so it was not read.",
        "ファイルか 4 KB を超えるメッセージのため、読んでいません。",
    ),
    "too long fix": ("Send a shorter text.", "短い文で送ってください。"),
}


def phrase(books: Books, name: str, /, **values: object) -> str:
    language = Language.EN
    with suppress(UserError):
        language = books.preview().language
    return Phrasebook(_PHRASES)(language, name, **values)
