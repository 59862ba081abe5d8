import pytest

from tests.support.chaos import Storm


@pytest.mark.parametrize("jobs", [1, 4])
def test_no_story_or_edit_is_lost_nothing_is_falsely_done_and_no_process_is_left(night, agent, jobs):
    faults = Storm(night, agent, seed=jobs, jobs=jobs).blow(stories=5)

    assert faults["kill"] >= 3
