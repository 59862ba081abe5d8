"""Steps for the stand-in agent."""

from tests.support.agent import returns


def suggests(*titles, **actions):
    return returns(
        {"stories": [{"title": each} if isinstance(each, str) else each for each in titles]}, **actions
    )


def add_pass(night, name, lens, addon=""):
    folder = night.project.folder(night.state / "passes" / name)
    (folder / "lens").write_text(f"{lens}\n")
    (folder / "prompt-addon.md").write_text(addon)


def statuses(night):
    return [" ".join(line.split()[2:4]) for line in night.history if line.split()[1] == "refill"]
