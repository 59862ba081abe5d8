#!/usr/bin/env bash
# Shows where the work stands. It changes nothing, so run it at the start of every session.
cd "$(dirname "${BASH_SOURCE[0]}")" || exit 1

echo "== $PWD"
if git rev-parse --is-inside-work-tree >/dev/null 2>&1; then
  git --no-optional-locks status --short --branch | head -n 20
  git --no-pager log --oneline -n 10 2>/dev/null
fi

if [ -f progress.txt ]; then
  printf '\n== progress.txt\n'
  tail -n 15 progress.txt
fi

printf '\n== feature_list.json\n'
python3 -X utf8 - <<'PYTHON'
import json

with open("feature_list.json", encoding="utf-8-sig") as file:
    features = json.load(file)
if isinstance(features, dict):
    features = features["features"]


def state(feature):
    if feature.get("passes", feature.get("status") in ("done", "complete", "completed", "passed", "passing")):
        return "done"
    exported = feature.get("todo_loop", {}).get("state")
    return "todo" if exported in (None, "doing", "done") else exported


def hindrance(feature):
    if state(feature) != "todo":
        return state(feature)
    about = feature.get("todo_loop", {})
    if about.get("assignee", "agent").strip("@`").lower() not in ("agent", "claude", "codex"):
        return "assigned to " + about["assignee"]
    if isinstance(about.get("goal"), dict) and about["goal"]["status"] != "active":
        return "its goal is " + about["goal"]["status"]
    unmet = [str(name) for name in feature.get("depends_on", []) if name not in passed]
    return "waits for " + ", ".join(unmet) if unmet else ""


def order(feature):
    priority = feature.get("priority")
    return bool(hindrance(feature)), priority if isinstance(priority, (int, float)) else 0


features = [feature for feature in features if state(feature) != "cancelled"]
passed = {feature.get("id") for feature in features if state(feature) == "done"}
left = sorted((feature for feature in features if state(feature) != "done"), key=order)
print(f"{len(features) - len(left)}/{len(features)} done, {len(left)} left")
for feature in left[:20]:
    title = feature.get("title") or feature.get("name") or feature.get("description")
    print(f"  {feature.get('id', '-')}  {title}  [{hindrance(feature) or 'ready'}]")
if len(left) > 20:
    print(f"  and {len(left) - 20} more")
PYTHON
