"""One small file of each format."""

SPEC_KIT = """\
---
description: "Tasks for albums"
---
# Tasks: Albums

- [P] tasks can run side by side

## Phase 1: Setup

**Purpose**: A place for the code

- [X] T001 Create the package
- [ ] T002 [P] Add the linter
- [ ] **T003** [P] [US1] Add the formatter
- [~] T004 Skipped for now

## Phase 2: Albums

- [ ] T005 [US1] Add the model
- [ ] T005a [US1] Add the page (depends on T001,
  T003)
"""

RALPHEX = """\
# Idle timeout

## Validation Commands

- `make test`
- Lint: `make lint`
- look at the page, and run `reboot` if it hangs

### Task 1: Add the timer

Only in timer.py.

- [x] write it
- [ ] test it

#### Notes

- [ ] name it well

```md
### Task 9: An example
- [ ] not real
```

### Task 2a: Wire it up

- [ ] add the flag

### Task 3: Old work

- [x] long done

## Afterwards

- [ ] Tell the team
"""

NOTE = """\
---
title: "Move to Postgres: phase 1"
type: Task
status: in progress
priority: high
created: 2026-02-14
---

# Move to Postgres

## Observations
- [description] Leave SQLite behind
- [status] active
- [assigned_to] claude

## Steps
1. [x] Dump the data
2. [ ] Load it

## Context
The dump is in backups/. Its status: unchecked.

## Relations
- parent_task [[Grow up]]
"""

TASK_MASTER = {
    "master": {
        "tasks": [
            {
                "id": 1,
                "title": "Schema",
                "status": "done",
                "subtasks": [
                    {"id": 1, "title": "Tables", "status": "done"},
                    {"id": 2, "title": "Indexes", "status": "pending", "dependencies": [1]},
                ],
            },
            {
                "id": "2",
                "title": "API",
                "description": "Serve it.",
                "details": "Use REST.",
                "testStrategy": "Run `curl` against it.",
                "status": "in-progress",
                "priority": "critical",
                "dependencies": [1, "1.2"],
                "subtasks": [{"id": 1, "title": "Routes", "details": "- GET\n- PUT", "status": "pending"}],
            },
            {"id": 3, "title": "Docs", "status": "deferred", "dependencies": ["2.1"]},
        ],
        "metadata": {"created": "2026-01-01"},
    },
    "mobile": {
        "tasks": [
            {"id": 1, "title": "Shell", "status": "cancelled"},
            {"id": 2, "title": "Screens", "status": "review", "dependencies": [1]},
        ]
    },
}

PROACTIVE = {
    "goals": [
        {"id": "goal_1", "title": "Voice", "priority": "high", "context": "No cloud", "status": "active"}
    ],
    "tasks": [
        {
            "id": "task_1",
            "goal_id": "goal_1",
            "title": "Pick a model",
            "status": "in_progress",
            "notes": "Small",
        },
        {
            "id": "task_2",
            "goal_id": "goal_1",
            "title": "Try it",
            "priority": "low",
            "status": "needs_input",
            "blocked_reason": "Which microphone?",
            "depends_on": ["Pick a model"],
            "estimate_minutes": 45,
            "recurring": "weekly",
            "created_at": "2026-04-14T04:29:57.577993+00:00Z",
        },
    ],
}


def feature(number, **values):
    return {"id": f"feat-{number}", "description": f"Feature {number}", "passes": False, **values}


def columns(stories, *names):
    return [story[names[0]] if len(names) == 1 else tuple(story[name] for name in names) for story in stories]
