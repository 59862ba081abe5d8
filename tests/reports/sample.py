"""A made-up night, written through the real journal, snapshots and store."""

from todo_loop.journal import events
from todo_loop.journal.store import Journal
from todo_loop.project import Project
from todo_loop.reports import store
from todo_loop.workspace.changes import Changes
from todo_loop.workspace.git import Repository
from todo_loop.workspace.snapshots import Snapshots

STAMP = "20300131-230000"
TITLES = {
    "en": [
        "Retry failed uploads",
        "Show upload progress in the tray",
        "Drop the legacy sync protocol",
        "Release version 2.4",
        "Explain quota errors in plain words",
        "Move thumbnails to a worker",
        "Choose a retention period",
        "Migrate the index to SQLite",
        "Resume partial downloads",
        "Reject paths outside the sync folder",
        "Cache folder listings",
        "Log slow requests",
    ],
    "ja": [
        "失敗したアップロードを再試行する",
        "トレイに進捗を表示する",
        "旧同期プロトコルを削除する",
        "バージョン 2.4 を公開する",
        "容量エラーを分かりやすく説明する",
        "サムネイル生成をワーカーに移す",
        "保存期間を決める",
        "索引を SQLite に移行する",
        "途中のダウンロードを再開する",
        "同期フォルダ外のパスを拒否する",
        "フォルダ一覧をキャッシュする",
        "遅いリクエストを記録する",
    ],
}
ITEMS = {
    "en": {
        "problem": "One dropped connection failed the whole upload, and the user had to start again.",
        "work": ["Wrapped `send_chunk` in three tries with back-off.", "Added a flaky test server."],
        "summary": "Uploads now survive a brief outage. Errors that cannot pass still fail at once.",
        "obstacles": "The client reused a closed socket, so each try opens a new one.",
        "choices": "Only timeouts and 5xx are retried. The delay has jitter, so clients do not return together.",
        "benefit": "Large files get through on a poor connection.",
        "next": "Honour `Retry-After`.",
        "completion": "Finished.",
    },
    "ja": {
        "problem": "接続が一度切れるだけでアップロード全体が失敗し、最初からやり直しになっていた。",
        "work": [
            "`send_chunk` を、間隔を広げながら 3 回まで試すようにした。",
            "不安定なテスト用サーバーを追加した。",
        ],
        "summary": "短い障害ならアップロードが続く。回復しないエラーは従来どおりすぐ失敗する。",
        "obstacles": "閉じたソケットを再利用していたため、試行ごとに開き直した。",
        "choices": "再試行はタイムアウトと 5xx に限った。待ち時間には揺らぎを入れた。",
        "benefit": "回線が悪くても大きなファイルを送れる。",
        "next": "`Retry-After` に従う。",
        "completion": "完了",
    },
}
# The riskiest story's card is the one in the documentation's picture.
_THUMBNAILS = {
    "problem": "Opening a folder of photos froze the window while its thumbnails were made.",
    "work": [
        "Added `ThumbnailWorker`, which takes images from a queue.",
        "Showed a grey tile until each is ready.",
    ],
    "summary": "The worker starts with the app and stops with it.",
    "obstacles": "The image cache was not thread-safe, so it now has a lock.",
    "choices": "One thread rather than a pool: reading from the disk is the slow part.",
    "benefit": "The window should stay responsive in large folders.",
    "next": "Make the visible thumbnails first.",
    "completion": "Finished.",
}
_ASKS = {
    "en": (
        "Tag the release and push it:\n  git tag v2.4.0\n  git push origin v2.4.0",
        "Should deleted files be kept for 30 or for 90 days? 90 triples the storage.",
        "The migration test still fails after four tries: old indexes hold duplicate paths.",
        "The worker starts, but thumbnails are still made on the main thread.",
    ),
    "ja": (
        "タグを付けてプッシュする:\n  git tag v2.4.0\n  git push origin v2.4.0",
        "削除したファイルの保存期間は 30 日と 90 日のどちらにしますか。90 日では容量が 3 倍になります。",
        "4 回試しても移行テストが失敗する。古い索引に重複したパスがある。",
        "ワーカーは起動するが、サムネイルは今もメインスレッドで生成されている。",
    ),
}
_NAMES = {
    "en": ("build", "scope", "effects", "evidence", "handoff"),
    "ja": ("実装", "範囲", "外部作用", "証跡", "引き継ぎ"),
}


class Night:
    def __init__(self, folder, clock, language="en", stamp=STAMP):
        folder.mkdir(exist_ok=True)
        self.project, self.clock, self.language = Project.at(folder), clock, language
        self.journal = Journal(self.project, clock)
        repository = Repository.find(self.project.root)
        self.changes = repository and Changes(Snapshots(self.project, repository), clock)
        self.project.todo.touch()
        self.begin(stamp)

    def begin(self, stamp):
        self.stamp = self.journal.run = stamp
        self.journal.append(events.RunStarted(1, "mark", "at 06:00", "subscription"))

    def write(self, story, title, state, *, effects="", evidence="", handoff=""):
        kind, *names = _NAMES[self.language]
        values = (ITEMS[self.language]["problem"], effects.replace("\n", "\n  "), evidence, handoff)
        fields = "".join(f"- {name}: {value}\n" for name, value in zip(names, values, strict=True))
        with self.project.todo.open("a", encoding="utf-8") as todo:
            todo.write(f"## {story} — {title} | {kind} | opus | {state}\n{fields}\n")

    def start(self, story, title="A story"):
        self.journal.append(events.Changed("todo", "doing", "supervisor"), story)
        started = events.SessionStarted("story", "opus", "log", title=title)
        self.journal.append(started, story, f"{self.stamp}-{story}")

    def finish(
        self,
        story,
        state="done",
        *,
        check="verify",
        seconds=600,
        cost=0.5,
        denials=(),
        answer=None,
        **settled,
    ):
        session, passed = f"{self.stamp}-{story}", state != "blocked"
        tokens = {"input_tokens": 310 * seconds, "output_tokens": 9 * seconds}
        ended = events.SessionEnded(
            "Answered", seconds=seconds, cost=cost, denials=list(denials), answer=answer, **tokens
        )
        self.journal.append(ended, story, session)
        if check:
            self.clock.sleep(seconds / 12)
            output = "41 passed in 3.20s" if passed else "E  IntegrityError: files.path\n1 failed, 40 passed"
            checked = events.Checked("pytest -q tests", check, int(not passed), passed, output, seconds / 12)
            self.journal.append(checked, story, session)
        proof = [check] if check and passed else []
        self.journal.append(events.Settled(state, **{"reason": "", "proof": proof} | settled), story, session)
        self.journal.append(events.Changed("doing", state, "supervisor"), story)
        self.journal.append(events.Closed(), story, session)

    def story(self, story, title="A story", state="done", *, report=True, files=None, fields=None, **how):
        """`files` maps each path that the story changes to its new text, or to None to delete it."""
        self.write(story, title, state, **fields or {})
        self.start(story, title)
        if files is not None and self.changes:
            self.changes.begin(story, self.changes.snapshots.take())
            self.put(files)
            self.changes.end(story)
        self.clock.sleep(how.get("seconds", 600))
        self.finish(story, state, **how)
        if report:
            items = ITEMS[self.language] | (report if isinstance(report, dict) else {})
            store.save(
                self.project, "run", self.stamp, story, [{"title": title, "stories": [story], **items}]
            )

    def put(self, files):
        for name, text in files.items():
            path = self.project.root / name
            path.parent.mkdir(exist_ok=True)
            path.unlink() if text is None else path.write_text(text)

    def wait(self, seconds):
        resume_at = self.clock.now().timestamp() + seconds
        self.journal.append(events.Paused("limit", "The limit was reached.", resume_at, True))
        self.clock.sleep(seconds)
        self.journal.append(events.Waited("limit", seconds))

    def end(self, reason="nothing is ready"):
        self.journal.append(events.RunEnded(reason, 0))
        return self


def varied_night(folder, clock, count, language="en"):
    """Every twelve stories hold one of each kind of trouble."""
    night = Night(folder, clock.starting_at("2030-01-31T23:00"), language)
    effects, question, reason, findings = _ASKS[language]
    for index in range(count):
        story, turn, old = f"S-{index + 1:02}", index % 12, f"tests/test_legacy_{index}.py"
        files = {f"sync/part_{index}.py": "pass\n" * (30 + 7 * turn), f"tests/test_{index}.py": "pass\n" * 24}
        night.put({old: "old\n" * 80} if turn == 2 else {})
        thumbnails = {"sync/thumbnails.py": f"{index}\n" * 65, "tests/test_thumbnails.py": f"{index}\n" * 24}
        trouble = {
            1: {"check": None, "report": False, "fields": {"evidence": ITEMS[language]["summary"]}},
            2: {"files": files | {old: None}},
            3: {"state": "awaiting-approval", "fields": {"effects": effects}, "denials": ["git push origin"]},
            5: {"files": thumbnails, "report": _THUMBNAILS if language == "en" else True},
            6: {"state": "needs-user", "check": None, "fields": {"handoff": question}, "files": {}},
            7: {"state": "blocked", "reason": reason, "fields": {"handoff": reason}, "report": False},
            8: {"files": files | {f"sync/ranges_{index}.py": "pass\n" * 520}},
        }.get(turn, {})
        seconds = (900 + 370 * (index * 5 % 6)) * 9 // max(count, 9)
        usual = {"files": files, "seconds": seconds, "cost": seconds / 1400}
        night.story(story, TITLES[language][turn], **usual | trouble)
        if turn == 5:
            night.journal.append(events.Graded("mismatch", findings, "sonnet", "audit.md"), story)
        if index == count * 2 // 3 > 0:
            night.wait(5400)
    night.journal.append(events.QuotaSeen("five_hour", 0.38, None))
    night.journal.append(events.QuotaSeen("seven_day", 0.61, None))
    return night.end()
