import pytest

from todo_loop.setup import skill

EARLIER = skill.sealed("An earlier version.\n")


@pytest.mark.parametrize(
    ("text", "is_refreshed"),
    [
        (EARLIER, True),
        (EARLIER.replace("\n", "\r\n"), True),
        (f"Mine.\n{EARLIER}", False),
        (f"{EARLIER}Mine.", False),
    ],
    ids=range(4),
)
def test_init_refreshes_its_own_skill_unless_it_was_edited(night, text, is_refreshed):
    path = night.root / skill.PLACE
    path.parent.mkdir(parents=True)
    path.write_bytes(text.encode())

    night.cli("init", "--skill")

    assert ("todo-loop run --detach" in path.read_text()) == is_refreshed
