"""What is known of the user, as other sessions are told it."""

from todo_loop.chat.state import ChatState

# As much as a refill's prompt takes.
_SIZE = 3000


def profile(state: ChatState) -> str:
    """What bears most on the choice of work comes first, and whole lines are left out to fit."""
    replies = [
        f"{reply.at.astimezone():%Y-%m-%d}{reply.topic and f', on {reply.topic}'}: {reply.text}"
        for reply in state.recent_replies
    ]
    sections = {
        "The user's preferences": state.learned_preferences[::-1],
        "The user's latest replies, newest first": replies[::-1],
        "Not yet known of the user": state.profile_gaps,
        "Angles that got a reply": state.successful_angles[::-1],
        "Angles that were ignored or disliked": state.weak_angles[::-1],
    }
    text = ""
    for title, items in sections.items():
        heading = f"\n{title}:\n"
        for item in items:
            if len(longer := f"{text}{heading}- {item}\n") <= _SIZE:
                text, heading = longer, ""
    return text.lstrip()
