from todo_loop.journal import events
from todo_loop.refill.briefing import Briefing
from todo_loop.rendering import render


def told(books):
    return render("prompts", "refill-briefing.md", briefing=Briefing.of(books, books.sound()))


def test_the_session_hears_what_was_turned_down_and_why(books):
    books.project.todo.write_text(
        "# Backlog\n\n## Do not add\n- Telemetry\n\n"
        "## S-01 — Dark mode | build | opus | cancelled\n- handoff: Nobody asked for it.\n\n"
        "## S-02 — Publish | build | opus | cancelled\n\n"
        "## S-03 — Rename all | build | opus | blocked\n\n"
        "## S-04 — Fix login | build | opus | done\n\n"
        "## S-05 — Migrate | build | opus | blocked\n- handoff: No database.\n"
    )
    books.journal.append(
        events.Changed("awaiting-approval", "cancelled", "user", "rejected: too early"), "S-02"
    )
    books.journal.append(events.Reverted("undo", [], ""), "S-03")
    books.journal.append(events.Changed("done", "blocked", "user", "undone: churn"), "S-03")
    (books.project.folder(books.project.state / "chat") / "profile.md").write_text("Likes small diffs.")

    lines = told(books).splitlines()

    assert lines.count("- Telemetry") == 1
    assert {
        "- S-01 [cancelled] Dark mode: Nobody asked for it.",
        "- S-02 [rejected] Publish: too early",
        "- S-03 [undone] Rename all: churn",
        "- S-04 Fix login",
        "- S-05 [blocked] Migrate: No database.",
        "Likes small diffs.",
    } <= set(lines)


def test_the_briefing_stays_small_and_keeps_the_newest(books):
    states = ("done", "todo", "cancelled")
    stories = (
        f"## S-{n} — Story {n} {'word ' * 40}| build | opus | {states[n % 3]}\n" for n in range(1, 3001)
    )
    books.project.todo.write_text("intro\n" * 9000 + "## Do not add\n" + "- no\n" * 9000 + "".join(stories))
    (books.project.folder(books.project.state / "chat") / "profile.md").write_text("fact\n" * 9000)

    text = told(books)

    assert len(text) < 22_000
    assert all(f"- S-{number} " in text for number in (2998, 2999, 3000))
