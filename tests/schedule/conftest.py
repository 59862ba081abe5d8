import os
import plistlib
import subprocess
from pathlib import Path

import pytest

from tests.support.night import story


class Plist(dict):
    def fire(self):
        """Run it as launchd would."""
        options = {"env": self["EnvironmentVariables"], "cwd": self["WorkingDirectory"]}
        return subprocess.run(self["ProgramArguments"], capture_output=True, text=True, **options)


@pytest.fixture
def scheduled(night, agent):
    """Schedule a project of two stories, and return the job's plist."""
    night.write(story(1), story(2))

    def schedule(*arguments):
        variables = ["--env", f"TZ={os.environ['TZ']}", "--env", "TODO_LOOP_NO_REPORT=1"]
        said = night.cli("schedule", *arguments, *variables, "--format", "launchd", "--json")
        return Plist(plistlib.loads(Path(said.json["files"][0]).read_bytes()))

    return schedule
