"""What an agent's own error message means. Never give it a model's prose or a tool's output."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime

from todo_loop.agents.endings import Outage, Refused, Unusable, UsageLimit
from todo_loop.agents.resets import exact_reset, spoken_reset
from todo_loop.masking import one_line, printable

FAMILIES = "opus|sonnet|haiku|fable|mythos"
ADD_CREDIT = "Add credit to the account, or check its plan and billing details."
_LONGEST = 4000
_PUNCTUATION = str.maketrans("‘’‐‑–—−", "''-----")


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def _status(codes: str) -> str:
    """A bare number could be a line of a stack trace."""
    return rf"(?:error|status|http|code|rejected)\W{{1,3}}(?:{codes})\b"


_WINDOW = (
    rf"usage|session|hour(?:ly)?|daily|day|week(?:ly)?|month(?:ly)?|spend(?:ing)?|plan|message|{FAMILIES}"
)
_NOT_A_LIMIT = re.compile(r"\b(?:not|n't) (?:your|a) usage limit")
_LIMIT = _any_of(
    r"\b(?:hit|reached|exceeded|used up|exhausted) your "
    r"(?:(?!rate\b|context\b|token\b|output\b)[\w.'-]+ ){0,4}(?:limits?|cap|allowance)\b",
    rf"\b(?:hit|reached|exceeded) (?:the|its|their) (?:[\w.'-]+ ){{0,3}}(?:{_WINDOW}) (?:limit|cap)",
    rf"\b(?:{_WINDOW})(?: [\d.]+)?[ _](?:limit|cap)s?(?: for \S+)?[ _](?:has been |was |is )?"
    r"(?:reached|exceeded|hit|exhausted)",
    r"^\W*limit reached",
    r"\bout of (?:\w+ )?(?:usage|messages)\b",
    r"rate_limit_event.*\"status\": ?\"rejected\".*\"resetsat\"",
)
# These are a usage limit only when they come with a reset.
_RAN_OUT = re.compile(r"(?<!rate.)\blimit\b|\bquota\b|\bout of credits\b")
_LIMITED_MODEL = _any_of(
    rf"(?:\b|seven_day_)({FAMILIES})(?:\"|(?:[ -](?:[\d.]+|only|weekly|daily|usage|hour))* (?:limit|cap))",
    rf"\blimit (?:reached )?(?:for|on) (?:claude[ -])?({FAMILIES}|gpt(?:[.-]?\w+)*)",
)
_NO_CREDIT = _any_of(
    r"credit balance|\bout of credits|insufficient[ _](?:credits?|funds|quota|balance)",
    r"quota exceeded|exceeded your current quota|billing[ _](?:details|error)|payment (?:required|failed)",
    _status("402"),
)
_SHUT_OUT = re.compile(
    r"\b(?:organi[sz]ation|account|admin|allocation|subscription|workspace)\b.{0,60}"
    r"\b(?:disabled|suspended|deactivated|revoked|does not have access)|disabled by your"
    r"|\bto use \w+ with your .{0,30}\bupgrade\b|usage[ _]not[ _]included"
)
_SIGNED_OUT = _any_of(
    r"/login\b|\b(?:not (?:logged|signed) in|(?:logged|signed) out|(?:log|sign) ?in again)",
    r"(?:invalid|incorrect|missing) (?:x-)?(?:api[ -]key|bearer token|credentials)",
    r"failed to authenticate|authentication[ _](?:error|failed|required)|\bunauthori[sz]ed\b",
    r"\b(?:token|login|credentials?|oauth session|api key) (?:has |have |is |was |been )*"
    r"(?:expired|revoked|invalid|could not be refreshed)",
    _status("401"),
)
_IMPOSSIBLE = _any_of(
    r"(?:prompt|input) is too long|context[ _](?:window|length)[ _]exceeded|exceeds the context window",
    r"out of room in the .{0,20}context window",
    r"issue with the selected model|(?:unknown|invalid) model|model[ _]not[ _]found",
    r"\bmodel\b.{0,60}(?:does not exist|is not supported)|safeguards flagged|violate our usage polic",
)
_OUTAGE = _any_of(
    r"overloaded|at capacity|high (?:demand|load)|temporar(?:y|ily)|too many requests|rate[ _-]?limit",
    r"server[ _]error|service unavailable|bad gateway|gateway time-?out|request timed out|fetch failed",
    r"connection (?:error|lost|refused|reset|failed|closed|timed out)|(?:unable|failed) to connect",
    r"error sending request|waiting for network",
    r"network (?:error|is unreachable)|socket hang up|stream (?:disconnected|idle timeout)",
    r"\b(?:econn(?:refused|reset|aborted)|etimedout|enotfound|eai_again|e(?:net|host)unreach)\b",
    _status(r"408|429|5\d\d"),
)


def read_failure(
    text: str, now: datetime, *, sign_in: str, limit_patterns: Sequence[str] = ()
) -> UsageLimit | Unusable | Refused | Outage | None:
    """Classify the message of a failed session. `sign_in` is this agent's fix for a lapsed login."""
    plain, shown = _plain(text), one_line(text, 300)
    if not plain:
        return None
    limit = read_limit(text, now)
    if any(re.search(pattern, text[:_LONGEST], re.IGNORECASE) for pattern in limit_patterns):
        return limit
    if _NOT_A_LIMIT.search(plain):
        return Outage(shown)
    if _LIMIT.search(plain) or (limit.resets_at and _RAN_OUT.search(plain) and not _OUTAGE.search(plain)):
        return limit
    if _NO_CREDIT.search(plain):
        return Unusable(shown, ADD_CREDIT)
    if _SHUT_OUT.search(plain):
        return Unusable(shown, "Ask the account's administrator for access, or sign in with another account.")
    if _SIGNED_OUT.search(plain):
        return Unusable(shown, sign_in)
    if _IMPOSSIBLE.search(plain):
        return Refused(shown)
    return Outage(shown) if _OUTAGE.search(plain) else None


def is_out_of_credit(text: str) -> bool:
    return bool(_NO_CREDIT.search(_plain(text)))


def read_limit(text: str, now: datetime) -> UsageLimit:
    """Read the reset and the model from a message that is known to be a limit."""
    plain = _plain(text)
    exact = exact_reset(plain)
    model = _LIMITED_MODEL.search(plain)
    return UsageLimit(
        one_line(text, 300),
        exact or spoken_reset(plain, now),
        exact=bool(exact),
        model=model[1] or model[2] if model else None,
    )


def _plain(text: str) -> str:
    normal = unicodedata.normalize("NFKC", printable(text[:_LONGEST]))
    return " ".join(normal.translate(_PUNCTUATION).lower().split())
