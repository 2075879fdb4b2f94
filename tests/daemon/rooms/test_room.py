"""A room in this process, for what would take too long through a daemon."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from captiond.daemon import commands
from captiond.daemon.feed import feed
from captiond.daemon.metrics import Metrics
from captiond.daemon.rooms import room as room_module
from captiond.daemon.rooms.room import Room, RoomContext
from captiond.daemon.rooms.term import Term
from captiond.daemon.settings.serve import load_settings
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.data_folder import DataFolder
from captiond.protocol import Final, Lecture
from tests.support import scripted
from tests.support.daemon import until


@asynccontextmanager
async def open_room(folder, **flags):
    settings = load_settings(None, {"data_dir": folder, "input": "remote", "max_lag": 600, **flags})
    store = AsyncStore(folder)
    data = DataFolder(folder)
    room = Room("main", settings, RoomContext(data, store, Metrics(), Term(data, store)))
    await room.open(settings, strict=True)
    try:
        yield room
    finally:
        await room.stop()
        await store.close(10)


def say(room, text, **options):
    room.intake.inlet.audio(np.frombuffer(scripted.speech(text, **options), "<i2") / np.float32(32768))


@pytest.mark.parametrize(
    ("store", "start"), [(True, ["0", "1"]), (False, ["[2 earlier captions are not available]"])]
)
async def test_a_lecture_longer_than_the_feed_keeps_is_whole_or_says_so(tmp_path, monkeypatch, store, start):
    monkeypatch.setattr(feed, "MAX_REPLAY", 3)
    async with open_room(tmp_path, store=store) as room:
        for number in range(5):
            await room.command(commands.Note(str(number)))
        await room._shared.archive.flush(60)
        finals = await room.transcript.all_finals()
    assert [json.loads(final)["text"] for final in finals] == [*start, "2", "3", "4"]


async def test_speech_that_a_new_lecture_cannot_wait_for_is_a_gap_in_the_old_one(tmp_path, monkeypatch):
    monkeypatch.setattr(room_module, "_HANDOVER_S", 0)
    caught_up, seen = threading.Event(), []

    class Behind(scripted.Stream):
        def hear(self, word):
            if word == "secret":
                caught_up.wait()
            return super().hear(word)

    async with open_room(tmp_path) as room:
        recognising = asyncio.create_task(room.captioner.run(SimpleNamespace(stream=Behind)))
        await room.captioner.started.wait()
        room.feed.listeners.append(lambda event: isinstance(event, Final | Lecture) and seen.append(event))
        say(room, "one", finish=False)
        await until(lambda: room.feed.partial)
        say(room, "secret " * 10)
        await room.command(commands.StartLecture("Next"))
        caught_up.set()
        say(room, "two")
        await room.captioner.flush()
    recognising.cancel()
    one, gap, lecture, two = seen
    assert (one.text, gap.kind, lecture.name, two.text, two.start) == ("one", "gap", "Next", "two", 0)
