from tests.support.night import Night, story


def test_where_were_we(uploads):
    uploads.cli("note", "S-01", "--done", 1, "--progress", 75, "--minutes", 45, "--context", "Use tenacity")

    text = uploads.cli("brief").out

    assert "- S-01 Retry uploads (todo, 75%, step 2 of 3, 45m 00s spent of 1h 00m)\n" in text
    assert "- Context: Use tenacity\n" in text
    assert "## Next action\n- Carry on with S-01, from step 2: Add the retry\n" in text
    assert "S-01 logged 45m 00s\n" in text
    assert text.endswith("- 1 uncommitted: TODO.md\n")


def test_the_state_file_is_the_same_view_without_git(uploads):
    uploads.cli("note", "S-01", "--progress", 75)
    kept = (uploads.state / "SESSION-STATE.md").read_text()

    assert kept == uploads.cli("brief").out.partition("\n## Git")[0]


def test_a_brief_outside_git_writes_nothing_and_names_the_first_story(tmp_path, clock):
    night = Night(tmp_path, clock)
    night.write(story(1), story(2, priority="high"))

    brief = night.cli("brief", "--json").json

    assert (brief["next_action"], brief["git"]) == ("Start S-02: Story 2", None)
    assert not night.state.exists()


def test_with_nothing_ready_the_next_action_is_the_users(night):
    night.write(story(1, state="needs-user", handoff="Red or blue?"), story(2, depends="S-01"))

    text = night.cli("brief").out

    assert 'todo-loop answer S-01 "TEXT"' in text and "- S-01 needs-user: Red or blue?\n" in text


def test_a_mistake_in_the_backlog_comes_before_any_work(night):
    night.write(story(1, state="doing", depends="S-09"))

    assert night.cli("brief", "--json").json["next_action"].startswith("Mend TODO.md:4:")


def test_a_large_backlog_still_fits_on_a_screen(night):
    night.write(*(story(n, state=("doing", "blocked")[n % 2], handoff="why " * 200) for n in range(1, 200)))
    night.cli("note", "S-02", *[word for n in range(30) for word in ("--context", f"Fact {n}")])

    assert len(night.cli("brief").out.splitlines()) <= 30


def test_a_flush_appends_each_event_once_to_the_days_file(uploads, clock):
    def diary():
        return (uploads.state / "memory" / f"{clock.now().astimezone():%Y-%m-%d}.md").read_text()

    uploads.cli("note", "S-01", "--progress", 10)
    assert "Appended 1 event to .local/todo-loop/memory/" in uploads.cli("brief", "--flush").out
    assert "Nothing has happened" in uploads.cli("brief", "--flush").out
    uploads.cli("note", "S-01", "--progress", 20)
    uploads.cli("brief", "--flush")
    assert (diary().count("S-01 at 10%"), diary().count("S-01 at 20%")) == (1, 1)

    clock.sleep(24 * 3600)
    uploads.cli("note", "S-01", "--progress", 30)
    assert uploads.cli("brief", "--flush", "--json").json["flushed"]["events"] == 1
    assert "at 30%" in diary() and "at 20%" not in diary()
