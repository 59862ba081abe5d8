import json
import os
from pathlib import Path

import pytest

from todo_loop.agents.claude_settings import require_subscription
from todo_loop.agents.endings import Unusable
from todo_loop.errors import UserError

PAYING = [
    {"apiKeyHelper": "echo made-up"},
    {"env": {"ANTHROPIC_API_KEY": "made-up"}},
    {"env": {"ANTHROPIC_AUTH_TOKEN": "made-up"}},
    {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}},
]


def save(folder, name, settings):
    path = folder / ".claude" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings), encoding="utf-8-sig")
    return path


@pytest.mark.parametrize("settings", PAYING)
def test_a_way_to_pay_in_any_of_claudes_files_is_named_without_its_value(tmp_path, settings):
    (tmp_path / ".git").mkdir()
    cwd = tmp_path / "app"
    for place in ((Path.home(), "settings.json"), (cwd, "settings.json"), (tmp_path, "settings.local.json")):
        path = save(*place, settings)
        with pytest.raises(UserError) as raised:
            require_subscription(cwd)
        assert (str(path) in raised.value.cause, "made-up" in raised.value.cause) == (True, False)
        path.unlink()


def test_no_session_starts_that_would_pay_unless_billing_allows_it(bench):
    save(bench.root, "settings.json", PAYING[2])
    bench.will(["exit", 3])

    assert type(bench.run().ending) is Unusable
    bench.settings["billing"] = "api"
    assert bench.run().exit_code == 3


def test_a_provider_that_the_project_turns_off_again_is_no_obstacle(bench):
    save(Path.home(), "settings.json", PAYING[3])
    save(bench.root, "settings.local.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "0", "OPENAI_API_KEY": "x"}})
    bench.will(["exit", 3])
    assert bench.run().exit_code == 3


def test_the_subscriptions_sign_in_is_not_sent_to_the_server_of_a_withheld_key():
    os.environ.update(ANTHROPIC_AUTH_TOKEN="made-up", ANTHROPIC_BASE_URL="https://gateway.example.invalid")
    with pytest.raises(UserError, match="ANTHROPIC_BASE_URL"):
        require_subscription(None)
