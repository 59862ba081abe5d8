import json

import pytest

from todo_loop.backlog.parser import parse
from todo_loop.cli.main import main
from todo_loop.refill import lenses


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def lines(books, setting=""):
    return [(each.label, each.line(books)) for each in lenses.passes(books, setting)]


@pytest.fixture
def refill(books, clock):
    return lambda *words: main(["-C", str(books.project.root), "refill", *words], clock)


def test_each_source_of_a_lens_overrides_the_one_before(books):
    project = books.project
    assert lines(books) == []
    put(project.root / "TODO-lens.md", "Speed")
    assert lines(books) == [("refill", "TODO-lens.md")]
    put(project.state / "lens", "\ufeff\r\n docs \r\nonly the first line counts\r\n")
    assert lines(books) == [("refill", "docs")]
    assert lines(books, "bugs") == [("refill", "bugs")]
    put(project.state / "passes/01_a/lens", "tests")
    assert lines(books, "bugs") == [("01_a", "tests")]


def test_passes_go_in_numeric_order(books):
    for name in ("10_c", "extra", "2_b", "01_a"):
        put(books.project.state / "passes" / name / "lens", name)
    put(books.project.state / "passes/03_no_lens/pre.sh", "")

    assert [label for label, _ in lines(books)] == ["01_a", "2_b", "10_c", "extra"]


@pytest.mark.parametrize(
    ("line", "kind", "starts"),
    [
        ("Bugs", "page", "# Bugs"),
        ("plugins/todo-loop/skills/todo-loop/lenses/sources.md", "page", "# Sources"),
        ("notes/my lens.md", "page", "Mine"),
        ("notes", "path", ""),
        ("notes/paper.pdf", "path", ""),
        ("notes/gone.md", "missing", ""),
        ("https://example.invalid/post.md", "url", ""),
        ("CI/CD", "sentence", ""),
        ("~nobody knows " + "why " * 200, "sentence", ""),
    ],
)
def test_a_lens_is_a_name_a_path_a_url_or_a_sentence(tmp_path, line, kind, starts):
    put(tmp_path / "notes/my lens.md", "<!-- a hint -->\nMine")
    (tmp_path / "notes/paper.pdf").write_bytes(b"%PDF\xff")

    lens = lenses.resolve(line, tmp_path / "project", tmp_path)

    assert lens.kind == kind and lens.text.startswith(starts)


def test_the_bundled_lenses_are_listed_with_summaries(refill, capsys):
    assert refill("--list-lenses", "--json") == 0

    listed = json.loads(capsys.readouterr().out)
    assert (
        " ".join(each["name"] for each in listed) == "bugs docs performance security simplify sources tests"
    )
    assert all(each["summary"] for each in listed)


def test_adding_a_pass_carries_the_single_lens_over(books, refill):
    put(books.project.state / "lens", "Make it faster\n")

    assert refill("--add-pass", "sources") == 0
    assert refill("--add-pass", "../a11y", "--lens", "Usable by keyboard") == 0

    assert lines(books) == [
        ("01_project", "Make it faster"),
        ("02_sources", "sources"),
        ("03_a11y", "Usable by keyboard"),
    ]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "There is no lens"),
        (["--lens", "gone.md"], "There is no file gone.md"),
        (["--add-pass", "secruity"], "Did you mean security?"),
        (["--add-pass", ""], "neither a bundled lens nor a file"),
    ],
)
def test_a_slip_is_named_and_nothing_is_written(books, refill, capsys, words, said):
    assert refill(*words) == 2
    assert said in capsys.readouterr().err
    assert not books.project.state.exists()


def test_the_same_pass_is_not_added_twice(books, refill):
    assert [refill("--add-pass", "bugs") for _ in range(2)] == [0, 2]
    assert lines(books) == [("01_bugs", "bugs")]


def test_the_project_lens_starts_from_the_readme_and_is_never_replaced(books):
    put(books.project.root / "README.md", "# Shop\r\n\r\n[![ci](x)](y)\r\n\r\nSells {{ tea }} online.\r\n")

    path = lenses.write_project_lens(books.project, parse(""))

    assert "\nSells {{ tea }} online.\n" in path.read_text()
    assert lenses.write_project_lens(books.project, parse("")) is None


def test_the_project_lens_follows_the_backlog(books):
    path = lenses.write_project_lens(books.project, parse("# やること\n\n## 目的\nお茶をおいしく売る。\n"))

    assert "## 目的\n\nお茶をおいしく売る。" in path.read_text()
