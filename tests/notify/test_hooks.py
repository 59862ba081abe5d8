import hashlib
import json
import os
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

from tests.support.agent import answer, finish, hit_limit, returns
from tests.support.night import story

JAPANESE = """# TODO

## S-01 — 一つ目 | 実装 | opus | todo
- 検証: `true`

## S-02 — 二つ目 | 調査 | opus | todo

## S-03 — 三つ目 | 実装 | fable | todo
"""
WAITING = """# TODO

## S-01 — 公開する | 実装 | opus | awaiting-approval
- 外部作用: git push origin main
  - name: 続きの行
- 証跡: 済み
"""
HEAD = r"\[todo-loop proj\] \d{4}-\d\d-\d\d \d\d:\d\d "


def recording(night, name, then=""):
    """Install a hook, and return a function that gives its calls."""
    log = night.root.parent / f"{name}.calls"
    log.touch()
    night.hook(name, f"""{{ for a; do printf '%s\\1' "$a"; done; cat; printf '\\0'; }} >> '{log}'\n{then}""")

    def calls():
        parts = (call.split("\1") for call in log.read_text().split("\0")[:-1])
        return [SimpleNamespace(arguments=each[:-1], text=each[-1]) for each in parts]

    return calls


def test_send_gets_the_japanese_run_message_and_notify_gets_nothing(night, agent):
    night.todo.write_text(JAPANESE)
    night.hook("pre-run.sh", "echo fetched")
    send, notify = recording(night, "send.sh"), recording(night, "notify.sh")

    night.run("--count", 2)

    [call] = send()
    first, *bullets, reason, following = call.text.split("\n")
    assert call.arguments == ["run", ""]
    assert re.fullmatch(HEAD + "実行 2 件", first)
    assert bullets == [
        "- S-01 一つ目: todo → done (0分, opus)",
        "- S-02 二つ目: todo → done (0分, opus)",
        "- （未検証）S-02 はどの検証でも確かめられていない",
        "- （実行前の処理）fetched",
    ]
    assert reason == "停止理由: 指定された 2 件を実行しました"
    assert following == "次の候補: S-03|実装|fable|todo|三つ目"
    assert notify() == []
    assert not (night.state / "approvals_sent.json").exists()


def test_a_refill_alone_sends_create_and_names_the_pass_that_failed(night, agent):
    night.todo.write_text(JAPANESE)
    for name in ("01_one", "02_two"):
        (night.project.folder(night.state / "passes" / name) / "lens").write_text("速さ\n")
    agent.will(
        returns({"stories": [{"title": "速くする", "scope": "x", "done_when": "y"}]}), returns({"stories": 3})
    )
    os.environ["TODO_LOOP_REFILL_ONLY"] = "1"
    send = recording(night, "send.sh")

    night.run()

    [call] = send()
    assert call.arguments == ["create", ""]
    assert re.match(
        HEAD + "積み足し（積んだ: S-04）\n- （積み足し 01_one）.*\n- （積み足し 02_two）失敗", call.text
    )


def test_notify_is_called_once_without_arguments_and_names_the_pdf(night, agent):
    night.write(story(1, verify="true"), story(2, state="needs-user", handoff="Which one?"))
    del os.environ["TODO_LOOP_NO_REPORT"]
    notify = recording(night, "notify.sh")

    night.run()

    [call] = notify()
    first, decision, *_, last = call.text.split("\n")
    assert call.arguments == []
    assert re.fullmatch(HEAD + "ran 1 story: 1 checked", first)
    assert decision == '- (for you) S-02 Story 2: todo-loop answer S-02 "TEXT"'
    assert Path(last.removeprefix("Report (run): ")).read_bytes().startswith(b"%PDF")


def test_a_limit_wait_is_announced_and_its_session_is_no_story_run(night, agent):
    night.write(story(1))
    agent.will(hit_limit(night.clock.now() + timedelta(minutes=1)), finish())
    send = recording(night, "send.sh")

    night.run("--until", "+1h", "--no-refill")

    wait, end = send()
    assert wait.arguments == ["run", ""]
    assert "ran 0 stories" in wait.text
    assert "Paused: waiting for a usage limit until" in wait.text
    assert "ran 1 story" in end.text


def test_a_failing_hook_leaves_the_run_alone_and_shows_in_status_until_it_works(night, agent):
    night.write(story(1), story(2))
    night.hook("send.sh", "echo no network >&2; exit 3")

    assert night.run().code == 0
    assert "send.sh exited with code 3: no network" in night.cli("status").text

    night.hook("send.sh", "true")
    night.run()
    assert "send.sh" not in night.cli("status").text


def test_approve_gets_each_request_once_and_again_when_it_changes(night, agent):
    night.todo.write_text(WAITING)
    approve, send = recording(night, "approve.sh", "echo A-7; echo sent"), recording(night, "send.sh")

    night.run("--no-refill")

    [call] = approve()
    head, effects = call.text.split("\n外部作用:\n")
    assert call.arguments == ["S-01"]
    assert head.split("\n")[:4] == [
        "ID: S-01",
        f"プロジェクト: {night.root}",
        f"TODO: {night.todo}",
        "見出し: ## S-01 — 公開する | 実装 | opus | awaiting-approval",
    ]
    assert re.fullmatch("手順: .*approved.*", head.split("\n")[4])
    assert re.fullmatch("git push origin main\n *- name: 続きの行\n", effects)
    record = json.loads((night.state / "approvals_sent.json").read_text())["S-01"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", record.pop("sent_at"))
    digest = hashlib.sha1(effects[:-1].encode()).hexdigest()[:12]
    assert record == {"approval": "A-7", "ext_sha": digest, "delivery": "sent"}
    assert send()[0].text.endswith("\n- （承認待ち）[approvals] sent=1 skipped=0 failed=0 S-01→A-7(sent)")

    night.run("--no-refill")
    assert len(approve()) == 1
    assert "skipped=1" in send()[1].text

    night.todo.write_text(WAITING.replace("main", "other"))
    os.environ["TODO_LOOP_NO_NOTIFY"] = "1"
    night.run("--no-refill")
    assert (len(approve()), len(send())) == (1, 2)

    del os.environ["TODO_LOOP_NO_NOTIFY"]
    night.run("--no-refill")
    assert len(approve()) == 2


def test_the_same_request_asked_anew_is_sent_anew(night, agent):
    night.write(story(1))
    agent.always(answer("awaiting-approval", effects="git push", write={"a.txt": "a"}))
    approve = recording(night, "approve.sh", "echo A-1")

    night.run()
    night.cli("approve", "S-01")
    night.run()

    assert agent.stories == ["S-01", "S-01"]
    assert len(approve()) == 2


def test_a_request_that_failed_is_sent_by_the_next_run_whatever_the_record_holds(night, agent):
    night.todo.write_text(WAITING)
    approve, send = recording(night, "approve.sh", "echo sorry"), recording(night, "send.sh")
    (night.state / "approvals_sent.json").write_text('{"S-01": ')

    night.run("--no-refill")
    night.run("--no-refill")

    assert len(approve()) == 2
    assert "failed=1 S-01→失敗(" in send()[0].text


def test_apprise_is_not_loaded_where_no_url_is_set(night, agent):
    night.write(story(1))
    send = recording(night, "send.sh")

    argv = [sys.executable, "-X", "importtime", "-m", "todo_loop", "-C", night.root, "run"]
    imported = subprocess.run(argv, capture_output=True, text=True).stderr

    assert len(send()) == 1
    assert "todo_loop.notify.notifier" in imported
    assert "apprise" not in imported


def test_approve_gets_no_live_mention(night, agent):
    night.write(story(1, state="awaiting-approval", effects="tell @everyone"))
    approve = recording(night, "approve.sh", "echo A-7")

    night.run("--no-refill")

    assert approve()[0].text.endswith("tell @\u200beveryone\n")
