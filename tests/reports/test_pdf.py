import os
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from tests.reports.sample import STAMP, varied_night
from tests.support.clock import eventually
from todo_loop.journal import events
from todo_loop.reports import pdf, store
from todo_loop.reports.build import build


def render(html, clock):
    with pdf.Typesetter(clock) as typesetter:
        return typesetter.pdf(html.encode())


def weasyprint_that(does, folder):
    (folder / "weasyprint.py").write_text(f"import os, pathlib, time\n{does}\n")
    os.environ["PYTHONPATH"] = str(folder)


def hanging(folder):
    """Return a function that gives the child's process once it has started."""
    pid = folder / "pid"
    weasyprint_that(f"os.symlink(str(os.getpid()), {str(pid)!r}); time.sleep(600)", folder)
    return lambda: pid.is_symlink() and psutil.Process(int(str(pid.readlink())))


@pytest.fixture
def latin_font_only(tmp_path):
    if not (font := next(Path("/usr/share/fonts").rglob("DejaVuSans.ttf"), None)):
        pytest.skip("DejaVu Sans is not installed")
    (tmp_path / "fonts").mkdir()
    (tmp_path / "fonts" / font.name).symlink_to(font)
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><dir>{tmp_path}/fonts</dir></fontconfig>")
    os.environ["FONTCONFIG_FILE"] = str(tmp_path / "fonts.conf")


@pytest.mark.parametrize(
    ("language", "first", "last"),
    [
        ("en", ["9 of 12 stories are done", "nothing is ready", "Limit waits 1h 30m"], "AWAITING APPROVAL"),
        ("ja", ["12 件中 9 件が完了", "停止理由", "上限待ち 1時間30分"], "承認待ちの外部作用"),
    ],
)
def test_page_one_is_the_summary_and_the_approvals_come_last(tmp_path, clock, pages, language, first, last):
    night = varied_night(tmp_path / "p", clock, 12, language)

    built = build(night.project, clock, STAMP)

    assert built.pdf == built.html.with_name(f"todo-run-{STAMP}.pdf"), built.problem
    text = [page.replace(" ", "") for page in pages(built.pdf)]
    for part in [*first, "todo-loop approve S-04", "todo-loop answer S-07", "$11.73", "61%"]:
        assert part.replace(" ", "") in text[0]
    assert "gitpushoriginv2.4.0" in "".join(text).rpartition(last.replace(" ", ""))[2]


def test_a_huge_field_and_a_long_word_make_a_sound_page(sample, pages):
    word = "W" * 500
    sample.story("S-01", f"<b>{word}", report={"work": "start " + "word " * 200_000 + "end", "next": word})

    text = pages(build(sample.project, sample.clock, STAMP).pdf)

    assert len(text) <= 5
    # pdftotext drops what lies beyond the edge of the page.
    assert " ".join(text).partition(" Next ")[2].partition("Completion")[0].count("W") == len(word)
    assert all(part in " ".join(text) for part in ("<b>", "start word", "characters left out", "word end"))


def test_no_file_is_fetched(tmp_path, clock, pages):
    (tmp_path / "a.css").write_text("p::after { content: 'fetched' }")
    made = render(f'<link rel="stylesheet" href="{(tmp_path / "a.css").as_uri()}"><p>Plain</p>', clock)
    (tmp_path / "a.pdf").write_bytes(made)

    assert pages(tmp_path / "a.pdf") == ["Plain"]


def test_without_pango_the_html_is_delivered_with_the_install_command_and_no_stale_pdf(sample, tmp_path):
    weasyprint_that("print('A banner'); raise OSError('cannot load library')", tmp_path)
    folder = sample.project.folder(store.folder(sample.project, "run", STAMP))
    (folder / f"todo-run-{STAMP}.pdf").write_text("Of an earlier page.")

    built = build(sample.project, sample.clock, STAMP)

    assert built.pdf is None and built.html.exists()
    assert [path.suffix for path in built.html.parent.iterdir()] == [".html"]
    assert "pango" in built.problem.partition("Install it with: ")[2] and "\n" not in built.problem


def test_without_a_japanese_font_there_is_no_page_of_boxes(latin_font_only):
    assert "want of a Japanese font" in pdf.problem("ja")


def test_with_no_font_at_all_the_install_command_is_named(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    os.environ["FONTCONFIG_FILE"] = str(tmp_path / "fonts.conf")

    assert "want of a font. Install it with" in pdf.problem("en")


def test_a_summary_that_runs_over_leaves_no_page_nearly_empty(sample, pages):
    for number in range(1, 5):
        sample.story(f"S-0{number}", report=False)
        sample.journal.append(events.Flagged("The backups are empty. " * 40), f"S-0{number}")

    second = pages(build(sample.project, sample.clock, STAMP).pdf)[1]

    assert "COST" in second and "RISKIEST FIRST" in second


def test_an_emoji_or_a_stray_letter_with_no_font_is_named_and_costs_no_pdf(
    latin_font_only, tmp_path, clock, pages
):
    (tmp_path / "a.pdf").write_bytes(render("<p>Done 🎉 ツ</p>", clock))

    assert pages(tmp_path / "a.pdf") == ["Done [party popper] [katakana letter tu]"]


def test_a_crash_is_one_line(tmp_path):
    weasyprint_that("raise ValueError('no good')", tmp_path)

    assert "WeasyPrint failed (ValueError: no good)" in pdf.problem("en")


def test_a_child_that_hangs_is_ended(tmp_path, clock):
    child = hanging(tmp_path)
    threading.Thread(target=lambda: eventually(child) and clock.sleep(3600)).start()

    assert "not ready after 120 s" in render("", clock)


def test_the_child_does_not_outlive_a_killed_parent(tmp_path):
    child = hanging(tmp_path)
    with subprocess.Popen(
        [sys.executable, "-c", "from todo_loop.reports import pdf; pdf.problem('en')"]
    ) as parent:
        process = eventually(child)
        parent.kill()

    def is_gone():
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert eventually(is_gone)
