import os

from tests.doctor.conftest import faults
from tests.support.codex_fixture import real_codex  # noqa: F401
from tests.support.night import Night, story


def test_a_healthy_project_passes_and_is_not_written_to(patient):
    said = patient.cli("doctor")

    assert said.code == 0 and said.out.endswith("\nAll is well.\n")
    assert not patient.state.exists()


def test_the_real_program_is_asked_for_its_sign_in_without_a_request_to_the_model(patient, real_claude):
    requests = []
    real_claude(requests.append)
    assert faults(patient) == {}

    del os.environ["CLAUDE_CODE_OAUTH_TOKEN"]
    os.environ["ANTHROPIC_API_KEY"] = "made-up"
    said = patient.cli("doctor")
    assert said.code == 1 and "not signed in" in said.out and "TODO_LOOP_BILLING=api" in said.out

    os.environ["TODO_LOOP_BILLING"] = "api"
    assert faults(patient) == {}
    assert requests == []


def test_a_missing_agent_and_a_missing_backlog_are_both_named(night):
    said = night.cli("doctor")

    assert said.code == 1
    assert "npm install -g @anthropic-ai/claude-code" in said.out and "todo-loop init" in said.out


def test_an_old_program_gets_the_upgrade_command_and_no_more_questions(patient, program):
    asked = program(usage="Usage: claude [prompt]")

    assert "claude update" in patient.cli("doctor").out
    assert "auth" not in asked.read_text()


def test_a_key_in_the_agents_own_settings_is_a_problem(patient, program):
    program(status='{"loggedIn": true, "authMethod": "api_key_helper"}')

    assert faults(patient) == {"sign-in": "problem"}


def test_codex_is_needed_only_for_work_that_is_left(patient):
    patient.write(story(1), story(2, model="codex", state="cancelled"))
    assert faults(patient) == {}

    patient.write(story(1), story(2, model="codex"))
    assert faults(patient) == {"agent": "problem"}


def test_a_project_outside_git_is_only_warned(tmp_path, clock, program):
    night = Night(tmp_path, clock)
    night.write(story(1))

    assert faults(night) == {"git": "warning"}


def test_a_hook_without_its_run_bit_is_not_turned_on_for_the_user(patient):
    hook = patient.hook("pre-run.sh", "true")
    hook.chmod(0o644)

    said = patient.cli("doctor", "--fix")

    assert said.code == 1 and "chmod +x .local/todo-loop/pre-run.sh" in said.out
    assert hook.stat().st_mode & 0o111 == 0


def test_a_bad_notification_url_is_named_without_being_shown(patient):
    os.environ["TODO_LOOP_NOTIFY"] = "nosuch://made-up-secret"

    said = patient.cli("doctor")

    assert said.code == 1 and "notify URL 1" in said.out and "made-up-secret" not in said.text


def test_a_bad_setting_does_not_hide_the_data_checks(patient):
    patient.configure(jbos=2)
    patient.write(story(1, state="doing"))

    assert faults(patient) == {"settings": "problem", "doing": "warning"}


def test_a_machine_without_fonts_is_warned_that_it_makes_no_pdf(patient, tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    os.environ["FONTCONFIG_FILE"] = str(tmp_path / "fonts.conf")
    del os.environ["TODO_LOOP_NO_REPORT"]

    said = patient.cli("doctor")

    assert said.code == 0 and "warning  No PDF" in said.out


def test_the_real_codex_is_asked_for_its_version_and_sign_in(patient, real_codex):  # noqa: F811
    requests = []
    real_codex(requests.append)
    patient.write(story(1, model="codex"))

    text = patient.cli("doctor").out

    assert "ok       codex 0." in text and "warning  codex is not signed in." in text
    assert requests == []
