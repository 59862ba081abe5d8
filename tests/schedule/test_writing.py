import os
import plistlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.night import Night, story

ANALYZE = shutil.which("systemd-analyze")
AWKWARD = """a "b" 'c' 50% $HOME `id` \\n ; 夜"""


def project(folder, clock):
    folder.mkdir(parents=True)
    night = Night(folder, clock)
    night.write(story(1))
    return night


def test_a_refill_plist_has_its_times_variables_and_absolute_paths(night, agent):
    night.write(story(1))

    said = night.cli("schedule", "3, 15:30", "--refill-only", "--env", "A=b=c", "--format", "launchd")

    path = night.state / "launchd" / "local.todo-loop.proj.refill.plist"
    plist = plistlib.loads(path.read_bytes())
    assert plist["Label"] == path.stem
    assert plist["StartCalendarInterval"] == [{"Hour": 3, "Minute": 0}, {"Hour": 15, "Minute": 30}]
    assert plist["ProgramArguments"][0] == sys.executable
    assert plist["StandardOutPath"] == plist["StandardErrorPath"] == str(path.with_suffix(".out"))
    variables = plist["EnvironmentVariables"]
    assert (variables["TODO_LOOP_REFILL_ONLY"], variables["A"]) == ("1", "b=c")
    assert variables["TODO_LOOP_CLAUDE"] == str(agent.program)
    assert variables["PATH"].startswith(os.environ["PATH"] + ":")
    assert path.stat().st_mode & 0o077 == 0
    assert "launchctl bootstrap" in said.out
    assert "launchctl bootout" in said.out
    assert not (Path.home() / "Library").exists()


def test_a_credential_in_the_shell_is_named_and_never_written(night, agent):
    night.write(story(1))
    os.environ["TODO_LOOP_NOTIFY"] = "ntfy://127.0.0.1/private-topic"

    said = night.cli("schedule", "23:00")

    assert re.search("will not have .*CLAUDE_CODE_OAUTH_TOKEN, .*TODO_LOOP_NOTIFY", said.err)
    written = said.text + "".join(path.read_text() for path in night.state.rglob("local.*"))
    assert "private-topic" not in written
    assert "made-up" not in written


def test_a_named_agent_that_is_missing_gets_a_warning_and_no_substitute(night, agent):
    night.write(story(1))
    os.environ["TODO_LOOP_CLAUDE"] = str(night.root / "missing")

    said = night.cli("schedule", "23", "--env", f"PATH={agent.folder}", "--rehearse")

    assert (said.code, agent.sessions) == (69, [])
    assert "The job will not find Claude Code" in said.err


def test_another_state_folder_is_carried_into_the_job(night, scheduled):
    os.environ["TODO_LOOP_STATE"] = "elsewhere"

    assert scheduled("23")["EnvironmentVariables"]["TODO_LOOP_STATE"] == str(night.root / "elsewhere")


@pytest.mark.parametrize("names", [("app", "app"), ("朝", "夜")])
def test_projects_of_like_names_get_labels_of_their_own_and_keep_them(tmp_path, clock, agent, names):
    nights = [project(tmp_path / parent / name, clock) for parent, name in zip("ab", names, strict=True)]

    first, second, *again = (night.cli("schedule", "23", "--json").json["label"] for night in nights * 2)

    assert first != second
    assert again == [first, second]
    assert f"belongs to {nights[0].root}" in nights[1].cli("schedule", "23", "--label", first).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["25"], "'25' is not a time of day"),
        (["23:00,7:60"], "'7:60' is not a time of day"),
        ([], "No time was given"),
        (["23", "--until", "25:00"], "is not a time"),
        (["23", "--every", "30m"], "contradict"),
        (["--every", "30"], "--every cannot be"),
        (["--every", "90s"], "--every cannot be"),
        (["--every", "30m", "--refill-only"], "never refills"),
        (["--every", "45m", "--format", "cron"], "cron cannot repeat"),
        (["23", "--env", "A"], "not NAME=VALUE"),
        (["23", "--env", "A=b\n* * * * * c"], "line break"),
        (["23", "--env", "TODO_LOOP_JOBS=many"], "TODO_LOOP_JOBS cannot be"),
        (["23", "--env", "A=" + "b" * 1000, "--format", "cron"], "longer than"),
        (["23", "--label", "../out"], "cannot be a label"),
        (["--rehearse"], "no scheduled job"),
    ],
)
def test_bad_input_is_refused_and_writes_no_job(night, agent, arguments, cause):
    night.write(story(1))

    said = night.cli("schedule", *arguments)

    assert (said.code, cause in said.err) == (2, True), said.err
    assert not night.state.exists()


def test_times_are_read_as_people_type_them(scheduled):
    times = scheduled("11pm，１：５、14時半, 23:00,")["StartCalendarInterval"]

    assert [(each["Hour"], each["Minute"]) for each in times] == [(1, 5), (14, 30), (23, 0)]


def test_a_folder_that_macos_protects_gets_a_warning(clock, agent):
    night = project(Path.home() / "Documents" / "app", clock)

    assert "Full Disk Access" in night.cli("schedule", "23", "--format", "launchd").err


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
@pytest.mark.parametrize("timing", [["1,23:30", "--until", "6am"], ["--every", "45m"]])
def test_systemd_reads_the_units_as_they_were_meant(tmp_path, clock, agent, timing):
    night = project(tmp_path / AWKWARD, clock)
    units = night.cli("schedule", *timing, "--format", "systemd", "--env", f"A={AWKWARD}", "--json").json[
        "files"
    ]
    copies = [shutil.copy(unit, tmp_path) for unit in units]

    def verify(level):
        environment = {**os.environ, "XDG_RUNTIME_DIR": str(tmp_path), "SYSTEMD_LOG_LEVEL": level}
        argv = [ANALYZE, "--user", "--generators=no", "verify", *copies]
        return subprocess.run(argv, env=environment, capture_output=True, text=True, check=True)

    assert "local.todo-loop" not in verify("info").stderr
    dump = verify("debug").stdout
    assert f"Environment: A={AWKWARD}\n" in dump
    assert f"WorkingDirectory: {night.root}\n" in dump


def test_the_cron_line_runs_a_story_from_an_awkward_folder(tmp_path, clock, agent):
    night = project(tmp_path / AWKWARD, clock)
    variables = ["--env", "TODO_LOOP_NO_REPORT=1", "--env", "A=5% 'x'", "--env", f"PATH={os.environ['PATH']}"]
    [path] = night.cli("schedule", "--every", "2h", "--format", "cron", *variables, "--json").json["files"]

    *fields, command = Path(path).read_text().split(" ", 5)
    assert fields == ["0", "*/2", "*", "*", "*"]
    assert not re.search(r"(?<!\\)%", command)
    subprocess.run(["/bin/sh", "-c", command.replace("\\%", "%")], env={}, check=True)

    assert night.states == {"S-01": "done"}
    assert agent.sessions[0].env["A"] == "5% 'x'"
    assert "S-01 done" in Path(path).with_suffix(".out").read_text()
