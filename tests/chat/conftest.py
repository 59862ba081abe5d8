import pytest

from tests.chat.phone import Phone
from tests.support.night import story


@pytest.fixture
def phone(night, agent, clock):
    """A project at nine on a Monday morning, whose messages go to send.sh."""
    clock.starting_at("2030-05-06T09:00")
    night.write(story(1, "Mend the importer", state="done"))
    return Phone(night, agent)
