"""A daemon's rooms in this process, on a clock that the test moves, and lectures made to order."""

import asyncio
import os
from contextlib import asynccontextmanager
from types import SimpleNamespace

import numpy as np

from captiond.daemon.metrics import Metrics
from captiond.daemon.rooms.room import Room, RoomContext
from captiond.daemon.rooms.term import Term
from captiond.daemon.settings.serve import load_settings
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.data_folder import DataFolder
from captiond.daemon.storage.rows import FinalRow, LectureRow
from captiond.protocol import Final, Lecture, Word
from tests.support import scripted


class Clock:
    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now


class Campus:
    def __init__(self, clock, term, store, rooms):
        self.clock, self.term, self.store, self.rooms = clock, term, store, rooms

    async def at(self, when):
        self.clock.now = when
        await asyncio.gather(*(room.keep_time() for room in self.rooms.values()))

    async def say(self, text, room="main"):
        samples = np.frombuffer(scripted.speech(text), "<i2") / np.float32(32768)
        self.rooms[room].intake.inlet.audio(samples)
        assert await self.rooms[room].captioner.flush(60)

    def status(self, room="main"):
        self.rooms[room]._report()
        return self.rooms[room].feed.status

    async def spoken(self, course=None):
        """Return the name and the speech of each lecture of a course, or of none, oldest first."""
        assert not await self.store.flush(60)
        summaries = await self.store.read(lambda store: store.summaries())
        lectures = [
            await self.term.library.read(one.id) for one in reversed(summaries) if one.course == course
        ]
        return [
            (one.lecture.name, " ".join(final.text for final in one.finals if final.kind == "speech"))
            for one in lectures
        ]


@asynccontextmanager
async def campus(folder, clock):
    """Run the rooms of `folder`/captiond.toml, as the daemon would, with the scripted recogniser."""
    settings = load_settings(folder / "captiond.toml", {"data_dir": folder / "data", "max_lag": 600})
    data, store = DataFolder(settings.data_dir), AsyncStore(settings.data_dir)
    term = Term(data, store, clock)
    shared, rooms, tasks = RoomContext(data, store, Metrics(), term), {}, []
    try:
        await term.open(settings)
        await store.open()
        await term.prune(clock())
        for name in settings.rooms:
            room = rooms[name] = Room(name, settings, shared)
            await room.open(settings, strict=True)
            tasks.append(asyncio.create_task(room.captioner.run(SimpleNamespace(stream=scripted.Stream))))
            await room.captioner.started.wait()
        yield Campus(clock, term, store, rooms)
    finally:
        await asyncio.gather(*(room.stop() for room in rooms.values()))
        for task in tasks:
            task.cancel()
        await asyncio.gather(store.close(60), data.flush(60))
        os.close(data._lock)


def lecture_rows(
    identity, texts, course="optics", name="Optics", started="2026-10-05T08:00:00Z", updated=2e9
):
    """Return the rows of a finished lecture in the room "main", with a caption every five seconds."""
    finals = []
    for seq, text in enumerate(texts, 1):
        start, words = 5.0 * seq, text.split()
        each = 4 / len(words)
        timed = tuple(
            Word(word, start + at * each, start + (at + 1) * each, 0.9) for at, word in enumerate(words)
        )
        finals.append(FinalRow(identity, Final(seq, text, start, start + 4, 0.9, timed, language="en")))
    lecture = Lecture(identity, name, started, 1, True, course)
    return [LectureRow("main", lecture, 5.0 * len(texts) + 4, updated), *finals]
