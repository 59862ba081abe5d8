import pytest

from tests.support.git import make_repository
from tests.workspace.checkout import Checkout


@pytest.fixture
def checkout(tmp_path):
    return Checkout(make_repository(tmp_path / "project"))


@pytest.fixture
def monorepo(tmp_path):
    top = make_repository(tmp_path / "mono repo")
    (top / "apps/my [app]").mkdir(parents=True)
    checkout = Checkout(top / "apps/my [app]")
    checkout.commit({"main.py": "main\n", "../../lib/shared.py": "shared\n", "../../.gitignore": "*.log\n"})
    return checkout
