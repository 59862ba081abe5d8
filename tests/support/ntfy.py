"""A real ntfy server on loopback. Import the `ntfy` fixture into the conftest.py that needs it."""

import json
import os
import re
import socket
import subprocess
from base64 import b64encode
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from tests.support.clock import eventually

NTFY = Path(__file__).parents[1] / "tools" / "conda" / "bin" / "ntfy"
TOPIC, USER, PASSWORD = "night-k3x9", "owner", "made-up-password"


class Ntfy:
    """A `private` server lets only USER read and write."""

    def __init__(self, folder, *, private, attachments):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self._private = private
        config = {"listen-http": self.address, "base-url": f"http://{self.address}"}
        config["visitor-request-limit-burst"] = 10_000
        if attachments:
            config["attachment-cache-dir"] = str(folder / "attachments")
        if private:
            config |= {"auth-file": str(folder / "users.db"), "auth-default-access": "deny-all"}
        self._config = folder / "server.yml"
        self._config.write_text(json.dumps(config))

    def __enter__(self):
        self._process = subprocess.Popen([NTFY, "serve", "--config", self._config], stderr=subprocess.DEVNULL)
        with ExitStack() as stack:
            stack.callback(self.stop)
            eventually(self._answers)
            if self._private:
                command = [NTFY, "user", "--config", self._config, "add", "--role=admin", USER]
                subprocess.run(command, env={**os.environ, "NTFY_PASSWORD": PASSWORD}, check=True)
                # Without a tier, ntfy mixes up who sent simultaneous requests from one address.
                subprocess.run([NTFY, "tier", "--config", self._config, "add", "own"], check=True)
                subprocess.run(
                    [NTFY, "user", "--config", self._config, "change-tier", USER, "own"], check=True
                )
            stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._process.kill()
        self._process.wait()

    def url(self, topic=TOPIC, password=PASSWORD):
        """For the `notify` setting."""
        return f"ntfy://{f'{USER}:{password}@' if self._private else ''}{self.address}/{topic}"

    def allow_everyone(self, access):
        """`read-only`, `write-only` or `deny`."""
        command = [NTFY, "access", "--config", self._config, "everyone", TOPIC, access]
        subprocess.run(command, check=True, capture_output=True)

    def token(self):
        command = [NTFY, "token", "--config", self._config, "add", USER]
        said = subprocess.run(command, check=True, capture_output=True, text=True)
        return re.search(r"tk_\w+", said.stdout + said.stderr)[0]

    def post(self, text):
        """As the owner does from a phone."""
        self.get(f"http://{self.address}/{TOPIC}", text.encode())

    def press(self, button):
        """Send the request that a notification's button holds, and nothing more."""
        assert button["url"].startswith(f"http://{self.address}/")
        urlopen(Request(button["url"], button["body"].encode(), button["headers"]), timeout=30).close()

    def messages(self, topic=TOPIC):
        return [
            json.loads(line) for line in self.get(f"http://{self.address}/{topic}/json?poll=1").splitlines()
        ]

    def get(self, url, data=None):
        assert url.startswith(f"http://{self.address}/")
        headers = {"Authorization": f"Basic {b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}"}
        with urlopen(Request(url, data, headers if self._private else {}), timeout=30) as response:
            return response.read()

    def _answers(self):
        assert self._process.poll() is None, "ntfy did not start"
        with suppress(OSError), urlopen(f"http://{self.address}/v1/health", timeout=30):
            return True
        return False


@pytest.fixture
def ntfy(tmp_path_factory):
    """Call it to start a server, whose URL becomes the `notify` setting."""
    if not NTFY.exists():
        pytest.skip("ntfy is not installed: it needs micromamba, then `make test`")
    with ExitStack() as stack:

        def serve(*, private=False, attachments=True):
            folder = tmp_path_factory.mktemp("ntfy")
            server = stack.enter_context(Ntfy(folder, private=private, attachments=attachments))
            os.environ["TODO_LOOP_NOTIFY"] = server.url()
            return server

        yield serve
