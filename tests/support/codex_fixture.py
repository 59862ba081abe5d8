"""The pinned real `codex`, which a test can name only together with a mock on loopback."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.mock_openai import MockOpenAI, script
from tests.support.programs import CODEX, installed

CONFIG = """
model_provider = "mock"
chatgpt_base_url = "{url}"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, plugins = false, remote_plugin = false }}

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


@pytest.fixture
def real_codex():
    """Call it with the model's replies, or with one function of the request. It returns the mock."""
    installed(CODEX)
    assert Path.home().name.startswith("home"), "HOME is not a scratch folder"
    assert not [name for name in os.environ if name.startswith(("CODEX_", "OPENAI_"))]
    mocks = []
    with ExitStack() as stack:

        def serve(*steps):
            api = stack.enter_context(MockOpenAI(steps[0] if callable(steps[0]) else script(*steps)))
            mocks.append(api)
            (Path.home() / ".codex").mkdir(exist_ok=True)
            (Path.home() / ".codex" / "config.toml").write_text(CONFIG.format(url=api.url))
            os.environ.update(
                TODO_LOOP_CODEX=str(CODEX), MOCK_KEY="made-up", HTTPS_PROXY=api.url, NO_PROXY="127.0.0.1"
            )
            return api

        yield serve
    assert not [host for api in mocks for host in api.strays], "codex tried to leave this machine"
