"""Where a check-in goes, and who else may read it there."""

import re
from typing import TYPE_CHECKING

from todo_loop.errors import UserError
from todo_loop.notify.services import channel

if TYPE_CHECKING:
    from todo_loop.books.books import Books
    from todo_loop.settings import Settings

_SHARED = re.compile(
    r"(?:slack|discord|guilded|revolt|msteams|workflows?|mmosts?|rockets?|matrixs?|gchat|zulip|wxteams|webex"
    r"|ircs?|flock|ryver|twist|chime|feishu|lark|dingtalk|wecombot|mastodons?|bluesky|bsky|reddit)://"
    r"|https://(?:[\w-]+\.)*(?:slack\.com|discord(?:app)?\.com|office\.com|chat\.googleapis\.com)/"
    r"|tgram://.*/(?:-\d|@)"  # a group or a channel
    r"|(?:ntfys?|https)://(?!.*(?:@|token=))(?:ntfy\.sh/|[\w-]+/?(?:\?|$))",  # a public topic
    re.IGNORECASE,
)


def names(books: "Books", settings: "Settings") -> list[str]:
    hooks = (books.project.state / "send.sh", books.top / ".local/todo-loop/notify.sh")
    urls = [channel(url, number) for number, url in enumerate(settings.notify, 1)]
    return [] if settings.no_notify else [*urls, *[hook.name for hook in hooks if hook.exists()][:1]]


def refusal(settings: "Settings", command: str) -> UserError | None:
    """The warning that is due if a notification URL looks like that of a room."""
    urls = [] if settings.no_notify else settings.notify
    rooms = [channel(url, number) for number, url in enumerate(urls, 1) if _SHARED.match(url.strip())]
    if not rooms:
        return None
    return UserError(
        f"Check-ins are personal, and would go to what looks like a shared channel: {', '.join(rooms)}.",
        fix=f"If that is what you want, run `todo-loop chat {command} --shared`.",
    )
