"""A report as one self-contained HTML page."""

import re
from collections import Counter
from datetime import datetime
from functools import partial

from markupsafe import Markup, escape

from todo_loop.backlog.story import Language, State
from todo_loop.rendering import render
from todo_loop.reports.report import Report, Risk, Usage
from todo_loop.reports.store import ITEMS
from todo_loop.reports.words import word
from todo_loop.times import duration

# WeasyPrint takes quadratic time over one block of text.
_BLOCK = re.compile(r"(?s).{1,2000}(?:\n|\Z)|.{1,2000} |.{1,2000}")


def page(report: Report) -> str:
    language = report.language
    return render(
        "templates",
        "report.html",
        report=report,
        t=partial(word, language),
        headline=headline(report),
        period=_period(report),
        counts=_counts(report),
        item_names=list(ITEMS),
        listed=lambda keys: word(language, "comma").join(word(language, key) for key in keys),
        duration=partial(_duration, language),
        cost=partial(_cost, language),
        compact=_compact,
        prose=_prose,
        blocks=_BLOCK.findall,
    )


def headline(report: Report) -> str:
    t = partial(word, report.language)
    if report.kind == "create":
        added = len({story for card in report.cards for story in card.stories})
        return t("added", n=added) if added else t("none added")
    counts, worked = _counts(report), sum(bool(card.state) for card in report.cards)
    done, checked = counts["done"], counts["checked"]
    if not done:
        return t("none done" if report.cards else "none worked")
    if done == 1:
        proof = t("it is checked" if checked else "it is unverified")
    else:
        proof = t(
            "all checked" if checked == done else "some checked" if checked else "none checked", n=checked
        )
    share = "some done" if done < worked else "all done" if done > 1 else "one done"
    mismatches = sum(card.state is State.DONE and Risk.MISMATCH in card.risks for card in report.cards)
    return t(share, done=done, n=worked, proof=proof) + (t("mismatches", n=mismatches) if mismatches else "")


def _counts(report: Report) -> dict[str, int]:
    states = Counter(card.state for card in report.cards)
    done, checked = states[State.DONE], sum(card.checked for card in report.cards)
    return {"done": done, "checked": checked, "unverified": done - checked, "blocked": states[State.BLOCKED]}


def _period(report: Report) -> str:
    if not report.timeline:
        return report.stamp
    start, end = report.timeline.start, report.timeline.end
    until = f"{end:%H:%M}" if (end - start).days == 0 else _moment(report.language, end)
    return f"{_moment(report.language, start)} – {until} {end:%Z}"


def _moment(language: Language, at: datetime) -> str:
    if language is Language.JA:
        return f"{at.year}年{at.month}月{at.day}日（{'月火水木金土日'[at.weekday()]}）{at:%H:%M}"
    return f"{at:%a} {at.day} {at:%b %Y, %H:%M}"


def _duration(language: Language, seconds: float) -> str:
    text = duration(seconds)
    return (
        text.translate(str.maketrans({"h": "時間", "m": "分", "s": "秒", " ": ""}))
        if language is Language.JA
        else text
    )


def _cost(language: Language, usage: Usage) -> str:
    if usage.cost is None:
        return ""
    amount = f"${usage.cost:,.2f}" if usage.cost >= 0.01 or not usage.cost else f"${usage.cost:.4f}"
    if usage.partial or usage.estimated:
        return word(language, "at least" if usage.partial else "about", cost=amount)
    return amount


def _compact(number: int) -> str:
    if number >= 999_500:
        return f"{number / 1e6:.1f}M"
    return f"{number / 1e3:.0f}k" if number >= 10_000 else f"{number:,}"


def _prose(text: str) -> Markup:
    """Escaped text, with its code spans in a fixed-width face. No other markup is read."""
    return Markup(re.sub(r"(?<!`)`([^`\n]+)`(?!`)", r"<code>\1</code>", str(escape(text))))
