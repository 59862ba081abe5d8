"""Days of ticks, as a running loop makes them."""

import os
import random
from contextlib import closing
from datetime import timedelta
from itertools import pairwise

from tests.chat.phone import asks
from todo_loop.books.books import Books
from todo_loop.chat import store, ticking, turns
from todo_loop.chat.replies import take_reply
from todo_loop.chat.state import ChatState
from todo_loop.runs.run import open_errand

TWO_HOURS = timedelta(hours=2)


def test_a_week_keeps_every_limit(phone, agent, night, clock):
    chance = random.Random(1)
    unfit = {3: "x" * 201, 8: "語" * 101, 12: "http://a.example http://b.example", 15: ""}
    agent.will(*(asks(unfit.get(n, f"Question {n}?"), f"angle {n % 9}") for n in range(80)))
    phone.chat("set", "interval", "2h")
    phone.chat("enable")
    start, sent, replies, ignored = clock.now(), [], [], set()

    books = Books(night.project, clock, lambda _: None)
    with closing(books.journal), open_errand(books, books.settings()) as run:
        while (day := (clock.now() - start).days) < 7:
            ticking.tick(run)
            if len(phone.messages) > len(sent):
                follows = bool(replies) and replies[-1] > sent[-1][0] and sent[-1][1] is not None
                follows = follows and clock.now() - replies[-1] < TWO_HOURS
                angle = None if follows else store.read(night.project, clock.now()).last_agent_angle
                assert angle not in ignored
                sent.append((clock.now(), angle))
                if day < 2 and chance.random() < 0.6:
                    clock.sleep(chance.uniform(60, 3000))
                    take_reply(books, "Yes, that one")
                    replies.append(clock.now())
                elif angle:
                    ignored.add(angle)
            clock.sleep(600)

    openers = [at for at, angle in sent if angle]
    gaps = [later - earlier for earlier, later in pairwise(openers)]
    assert len(openers) > 6 and len(sent) > len(openers) and ignored
    assert min(gaps) >= TWO_HOURS and gaps[-1] >= timedelta(days=1)
    assert not [at for at in openers for reply in replies if reply < at < reply + TWO_HOURS]
    assert all(8 <= at.hour < 22 for at, _ in sent)
    assert all(message.startswith("Question") for message in phone.messages)
    assert phone.file.stat().st_size < 16_000


def test_three_openers_in_ten_are_about_the_world(clock):
    state = ChatState()

    assert sum(turns.begin(state, clock.now(), asked=True).about_world for _ in range(20)) == 6


def test_the_longest_texts_leave_the_state_under_16_kb(phone, night, clock, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    books = Books(night.project, clock, print)
    phone.chat("set", "name", "😀" * 300)
    for n in range(20):
        long = [f'{n} {i} "\\' + "😀" * 250 for i in range(7)]
        answer = turns.Answer(message=long[0], topic=long[0], angle=long[0], preferences=long, gaps=long)
        with store.editing(night.project, clock.now()) as state:
            turn = turns.begin(state, clock.now(), asked=True)
            turns.learn(state, turn, answer)
            turns.record_sent(state, turn, answer, clock.now())
            state.angle_failed(turns.Answer(message=f"a{n}{long[0]}").angle_label)
            state.ignored_topics = [state.last_agent_topic] * 6
            state.last_outcome, state.platform_context = "x" * 360, "x" * 100
        said = take_reply(books, f"https://example.org/{n}{'a' * 155} " + '"語' * 600)

    assert "Only its first" in said
    assert 14_000 < phone.file.stat().st_size < 16_000
    assert len((night.state / "chat/profile.md").read_text()) <= 3000
