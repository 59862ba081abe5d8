"""Each workflow of Basic Memory's task notes, through our commands."""

import sys

from tests.notes.conftest import front_matter, written
from tests.support.agent import answer, finish, no_result
from tests.support.mock_api import Error, call, say
from tests.support.night import story
from todo_loop.backlog.parser import parse
from todo_loop.notes import drift

NOTE = f"{sys.executable} -m todo_loop note"


def test_creating_a_task_puts_its_fields_in_the_front_matter_and_the_observations(night):
    night.write()
    night.cli("add", "Retry uploads", "--priority", "high")

    night.cli("note", "S-01", "--step", "Read", "--step", "Write", "--context", "See uploader.py")

    wanted = {"description": "Retry uploads", "status": "active", "priority": "high", "current_step": 1}
    assert front_matter(night).items() >= (wanted | {"type": "task", "steps": ["Read", "Write"]}).items()
    lines = written(night).splitlines()
    assert {f"- [{key}] {value}" for key, value in wanted.items()} <= set(lines)
    assert {"1. [ ] Read", "2. [ ] Write", "- [context] See uploader.py"} <= set(lines)


def test_updating_a_task_moves_the_current_step_everywhere(uploads):
    before = uploads.todo.read_bytes()

    said = uploads.cli("note", "S-1", "--done", 1, "--done", 2, "--minutes", 45)

    assert said.out == "Noted. S-01 Retry uploads (todo, 66%, step 3 of 3, 45m 00s spent of 1h 00m)\n"
    assert front_matter(uploads)["current_step"] == 3
    assert {"- [current_step] 3", "2. [x] Add the retry", "3. [ ] Test it"} <= set(
        written(uploads).split("\n")
    )
    assert uploads.todo.read_bytes() == before


def test_completing_a_task_closes_its_note(uploads, agent, clock):
    agent.will(finish(handoff="The delay is fixed at 2 s.", write={"uploader.py": ""}))

    uploads.run()

    values = front_matter(uploads)
    assert (values["status"], values["completed"]) == ("done", f"{clock.now().astimezone():%Y-%m-%d}")
    assert "current_step" not in values
    assert "The delay is fixed at 2 s." in written(uploads)


def test_what_a_session_flushed_comes_back_after_a_compaction(uploads, real_claude):
    api = real_claude(
        call("Bash", command=f"{NOTE} S-01 --done 1 --context 'The retry goes in send()'"),
        call("Bash", command="ls"),
        Error(400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum"),
        say("<summary>So far.</summary>"),
        call("StructuredOutput", state="done"),
    )

    uploads.run()

    recalled = str(api.log[-1].body).partition("The conversation was compacted.")[2]
    for part in ("- [next] Add the retry", "Retry uploads | build", "- [context] The retry goes in send()"):
        assert part in recalled


def test_a_fresh_session_resumes_from_the_note(uploads, agent):
    uploads.configure(resplit_at=1)
    agent.will(no_result(shell=f"{NOTE} S-01 --done 1 --context 'Tried a decorator; too slow'"), finish())

    uploads.run()

    second = agent.sessions[1]
    assert not second.resumed
    assert "- [x] Read the uploader\n- Tried a decorator; too slow\n## Recent commands" in second.prompt


def test_searching_finds_active_blocked_and_assigned_tasks(night, agent):
    night.write(story(1), story(2, assignee="claude"))
    agent.will(answer("blocked", handoff="The API key has lapsed."))
    night.run()

    def found(*filters):
        return [each["id"] for each in night.cli("list", "--json", *filters).json]

    assert found("--state", "blocked") == ["S-01"]
    assert found("--state", "todo") == ["S-02"]
    assert front_matter(night)["blockers"] == ["The API key has lapsed."]
    assert [blocker["id"] for blocker in night.cli("brief", "--json").json["blockers"]] == ["S-01"]
    assert night.cli("note", "S-02", "--json").json["status"] == "active"


def test_parts_link_to_their_parent_and_to_related_notes(night, agent):
    night.write(story(1))
    agent.will(answer("doing", split=[{"title": "First half"}, {"title": "Second half"}]))
    night.run("--count", 1)

    night.cli("note", "S-02", "--related", "s-3", "--related", "[[Upload design]]")

    assert front_matter(night, "S-02")["parent_task"] == "S-01"
    links = "- parent_task [[S-01]]\n- related_to [[S-03]]\n- related_to [[Upload design]]\n"
    assert links in written(night, "S-02")


def test_validating_lists_what_breaks_the_schema_and_what_has_drifted(uploads):
    def problems():
        return drift.problems(uploads.project, parse(uploads.todo.read_text()))

    uploads.cli("note", "S-01", "--done", 1)
    uploads.cli("note", "S-02", "--progress", 5)
    assert problems() == []

    broken = written(uploads).replace("status: active", "status: wip").replace("step: 2", "step: two")
    uploads.project.note("S-01").write_text(broken)
    uploads.todo.write_text(
        uploads.todo.read_text().replace(
            "retries | build | default | todo", "retries | build | default | cancelled"
        )
    )

    assert problems() == [
        ".local/todo-loop/progress/S-01.md: status `wip` is not one of active, blocked, done, abandoned; "
        "current_step is not a whole number.",
        ".local/todo-loop/progress/S-02.md: status is `active`, not `abandoned`.",
    ]
