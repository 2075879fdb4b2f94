"""A relay's copy of a room, over a broker that loses, delays and repeats messages."""

import asyncio
import json
from collections import deque

from hypothesis import example, given, settings
from hypothesis import strategies as st

from captiond.daemon.feed.codes import code_digest
from captiond.daemon.feed.feed import Feed, Position
from captiond.daemon.outputs.mqtt.backfill import Backfill
from captiond.daemon.outputs.mqtt.messages import ANNOUNCE_EVERY_S, Fetch
from captiond.daemon.relay.replica import NO_HISTORY, NO_WORD, OVERRUN_S, PATIENCE_S, RoomReplica
from captiond.protocol import Correction, Final, Lecture, Status, Word


class Campus:
    """A room, a relay, and the messages on their way between them."""

    def __init__(self):
        self.now, self.past = 1000.0, []
        self.down, self.up = deque(), deque()
        self.start(Lecture("0", "", "", 1))
        self.replica = RoomReplica("main", "relay", lambda _, fetch: self.up.append(fetch), self.now)
        self.relayed = []
        self.replica.feed.listeners.append(self.relayed.append)

    def start(self, lecture, finals=()):
        self.feed = Feed("main")
        self.feed.publish(lecture)
        self.feed.publish(Status("listening"))
        for final in finals:
            self.feed.remember(final)
        self.backfill = Backfill(self)
        self.feed.listeners += [self.backfill.note, self.down.append]

    async def stored(self, after, limit):
        events, lectures = [], [*self.past, (self.feed.lecture, finals_of(self.feed))]
        for lecture, finals in lectures:
            events += [(lecture, final) for final in finals if final.seq > after]
        return list(dict.fromkeys(event for pair in events[:3] for event in pair))

    async def act(self, action):
        feed = self.feed
        match action:
            case "say":
                seq = feed.last_seq + 1
                feed.publish(Final(seq, f"text {seq}", 0.0, 1.0, 1.0, (), speaker="Speaker 1", turn=True))
            case "correct" if finals := finals_of(feed):
                final = finals[int(self.now) % len(finals)]
                feed.publish(Correction(final.seq, f"{final.text}!", final.revision + 1))
            case "mend" if finals := finals_of(feed):
                final, words = finals[-1], (Word("mended", 0.0, 1.0, 0.9),)
                feed.publish(Correction(final.seq, "mended", final.revision + 1, "model", words, "Ada"))
            case "lecture":
                self.past.append((feed.lecture, finals_of(feed)))
                feed.publish(Lecture(str(len(self.past)), "", "", feed.last_seq + 1))
            case "restart":
                self.start(feed.lecture, finals_of(feed))
                self.down.append(self.backfill.announcement())
            case "wait":
                self.now += ANNOUNCE_EVERY_S
                self.down.append(self.backfill.announcement())
                self.replica.tick(self.now, linked=True)
            case "deliver" if self.down:
                self.replica.take(self.down.popleft(), self.now)
            case "repeat" if self.down:
                self.replica.take(self.down[0], self.now)
            case "lose" if self.down:
                self.down.popleft()
            case "lose fetch" if self.up:
                self.up.popleft()
            case "answer" if self.up:
                self.down.append(await self.backfill.answer(self.up.popleft()))

    async def settle(self):
        for _ in range(3):
            await self.act("wait")
            for _ in range(500):
                await self.act("deliver")
                await self.act("answer")
                if not (self.down or self.up):
                    break
            else:
                raise AssertionError("the relay keeps asking")


def finals_of(feed):
    return [feed.final(json.loads(final)["seq"]) for final in feed.replay(0)]


ACTIONS = ["say", "deliver"] * 3 + [
    "correct",
    "mend",
    "lecture",
    "wait",
    "repeat",
    "lose",
    "lose fetch",
    "answer",
    "restart",
]


@settings(max_examples=300)
@example(["say", "deliver", "lecture", "lose", "say", "deliver", "say"])
@given(st.lists(st.sampled_from(ACTIONS), min_size=10, max_size=60))
def test_it_ends_level_having_shown_each_final_once_and_in_order(actions):
    async def play():
        campus = Campus()
        await campus.settle()
        for action in actions:
            await campus.act(action)
        await campus.settle()
        return campus

    campus = asyncio.run(play())
    copy, room = campus.replica.feed, campus.feed
    assert (copy.lecture, copy.replay(0), copy.status) == (room.lecture, room.replay(0), room.status)
    shown = [event.seq for event in campus.relayed if isinstance(event, Final)]
    assert shown == sorted(set(shown))
    # A restarted daemon no longer gives out the end of a past lecture, and a new feed has new viewers.
    if not {"restart", "lecture"} <= set(actions) and copy.listeners:
        assert shown == list(range(1, room.last_seq + 1))
    # Whoever only listens ends with the same captions too.
    heard = {}
    for event in campus.relayed:
        if isinstance(event, Final | Correction):
            heard[event.seq] = event if isinstance(event, Final) else event.apply(heard[event.seq])
    assert not copy.listeners or all(heard[final.seq] == final for final in finals_of(room))


async def in_class():
    campus = Campus()
    campus.start(Lecture("0", "", "", 1, course="physics"))
    await campus.act("say")
    await campus.settle()
    assert not campus.replica.feed.lecture.ended
    return campus, campus.replica


async def test_a_class_whose_end_was_lost_is_closed_though_the_room_answers_no_more():
    campus, replica = await in_class()
    campus.feed.publish(Lecture("0", "", "", 1, True, "physics"))
    for action in ("lose", "wait", "deliver", "lose fetch"):
        await campus.act(action)
    replica.tick(campus.now + PATIENCE_S + 1, linked=True)
    assert replica.feed.lecture.ended


async def test_a_class_whose_daemon_has_died_is_closed_until_it_returns():
    campus, replica = await in_class()
    replica.tick(campus.now + OVERRUN_S - 1, linked=True)
    assert not replica.feed.lecture.ended
    campus.now += OVERRUN_S + 1
    replica.tick(campus.now, linked=True)
    assert replica.feed.lecture.ended
    await campus.settle()
    assert not replica.feed.lecture.ended


async def test_a_silent_room_and_unanswered_fetches_are_shown():
    campus = Campus()
    await campus.settle()
    for action in ["say", "lose", "say", "deliver"] + ["wait", "deliver"] * 3:
        await campus.act(action)
    assert campus.replica.feed.status == NO_HISTORY
    campus.replica.tick(campus.now + 60, linked=True)
    assert campus.replica.feed.status == NO_WORD


async def test_a_room_whose_numbers_go_back_is_followed():
    for lecture in ("0", "another"):
        campus = Campus()
        for action in ["say"] * 5:
            await campus.act(action)
        await campus.settle()
        campus.start(Lecture(lecture, "", "", 1), [Final(1, "anew", 0.0, 1.0, 1.0, ())])
        await campus.settle()
        assert campus.replica.feed.replay(0) == campus.feed.replay(0)


async def test_a_brokers_old_save_does_not_bring_back_an_old_code():
    campus = Campus()
    campus.feed.set_code("OLDCODE")
    saved = campus.backfill.announcement()
    campus.feed.set_code("NEWCODE")
    await campus.settle()
    campus.replica.take(saved, campus.now, retained=True)
    assert campus.replica.announced.code_digest == code_digest("main", "NEWCODE")


async def test_a_fetch_cannot_read_a_past_lecture():
    campus = Campus()
    for action in ("say", "lecture", "say", "restart"):
        await campus.act(action)
    for lecture in (None, "0", "1"):
        history = await campus.backfill.answer(Fetch("relay", 1, lecture, 0))
        assert [event.seq for event in history.events if isinstance(event, Final)] == [2]


async def test_a_viewer_who_is_a_lecture_ahead_is_not_served_the_last_one_again():
    campus = Campus()
    await campus.act("say")
    await campus.settle()
    await campus.act("lecture")
    viewer = Position(after=1, lecture=campus.feed.lecture.id)
    assert not campus.replica.is_level_with(viewer)
    await campus.settle()
    assert campus.replica.is_level_with(viewer)


async def test_the_next_class_is_not_shown_as_part_of_one_whose_end_was_lost():
    campus, replica = await in_class()
    for action in ("lecture", "lose", "say"):
        await campus.act(action)
    replica.take(campus.down.popleft(), campus.now, lecture=campus.feed.lecture.id)
    assert (replica.feed.lecture.course, replica.feed.last_seq) == ("physics", 1)
    await campus.settle()
    assert (replica.feed.lecture, replica.feed.replay(0)) == (campus.feed.lecture, campus.feed.replay(0))
