def goal(number, title=None, priority="medium", state="active", context=""):
    return f"## G-{number:02} — {title or f'Goal {number}'} | {priority} | {state}\n- context: {context}\n\n"


def ids(said):
    return [each["id"] for each in said.json]


def pass_days(night, days):
    night.clock.suspend(days * 86_400)
