import shutil
import subprocess

import pytest

from tests.reports.sample import Night

# Found before a test's PATH replaces the real one.
PDFTOTEXT = shutil.which("pdftotext")


@pytest.fixture
def sample(tmp_path, clock):
    """A run that has begun, outside git."""
    night = Night(tmp_path / "filesync", clock.starting_at("2030-01-31T23:00"))
    yield night
    night.journal.close()


@pytest.fixture
def pages():
    """Call it with a PDF. It returns each page's text, with single spaces."""
    if not PDFTOTEXT:
        pytest.skip("pdftotext is not installed")

    def read(path):
        done = subprocess.run([PDFTOTEXT, "-raw", path, "-"], capture_output=True, check=True)
        return [" ".join(page.split()) for page in done.stdout.decode().split("\f")[:-1]]

    return read
