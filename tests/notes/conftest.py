import pytest
import yaml

from tests.support.night import story

STEPS = "\n  - [ ] Read the uploader\n  - [ ] Add the retry\n  - [ ] Test it"


@pytest.fixture
def uploads(night):
    night.write(
        story(1, "Retry uploads", estimate="1h", steps=STEPS), story(2, "Log retries", depends="S-01")
    )
    return night


def written(night, name="S-01"):
    return night.project.note(name).read_text()


def front_matter(night, name="S-01"):
    return yaml.safe_load(written(night, name).split("\n---\n")[0])
