"""A relay's copies follow a room's lectures through a real broker."""

import asyncio

import pytest

from captiond.daemon.courses import edits
from captiond.daemon.courses.copier import LectureCopier
from captiond.daemon.courses.library import Library
from captiond.daemon.courses.registry import Courses
from captiond.daemon.outputs.mqtt import copying, publisher
from captiond.daemon.outputs.mqtt.settings import MqttSettings
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.data_folder import DataFolder
from captiond.errors import UsageError
from tests.support.daemon import until
from tests.support.term import Clock, campus, lecture_rows

NOW = 2e9


async def test_corrections_holds_and_deletions_reach_the_copies_also_after_an_outage(
    tmp_path, broker, monkeypatch
):
    for module in (copying, publisher):
        monkeypatch.setattr(module, "ANNOUNCE_EVERY_S", 0.1)
    (tmp_path / "captiond.toml").write_text(
        f'input = "remote"\n[courses.Optics]\n[mqtt]\nurl = "{broker.url}"'
    )
    folder = DataFolder(tmp_path / "relay")
    store, courses, settings = AsyncStore(folder.path), Courses(folder), MqttSettings(url=broker.url)
    copier, library = LectureCopier(settings, [], store, courses), Library(store)

    async def level(*lectures):
        expected = [await site.term.library.read(lecture) for lecture in lectures]

        def copies(stored):
            return [stored.whole(age.id) for age in sorted(stored.ages())]

        async def is_level():
            return await store.read(copies) == expected

        await until(is_level)

    async with campus(tmp_path, Clock(NOW)) as site:
        editor = site.term.editor
        site.store.put(*lecture_rows("a", ["a caption of several words, of which there are many"] * 300))
        for lecture, course in [("b", "optics"), ("c", "optics"), ("private", None)]:
            site.store.put(*lecture_rows(lecture, ["unforgettable" if lecture == "b" else "one"], course))
        assert not await site.store.flush(60)
        copying_task = asyncio.create_task(copier.run())
        await level("a", "b", "c")
        assert (
            courses["optics"].title == "Optics" and courses["optics"].code != site.term.courses["optics"].code
        )

        await editor.apply("c", edits.Hold())
        await level("a", "b")
        broker.stop()
        await editor.apply("a", edits.Correct(2, "Corrected."))
        await editor.apply("a", edits.Shift(3))
        await editor.apply("c", edits.Hold(False))
        await editor.delete("b")
        await broker.start()
        await level("a", "c")
        assert [hit.seq for hit in await library.search("optics", "corrected")] == [2]
        assert not any(b"unforgettable" in file.read_bytes() for file in folder.path.iterdir())

        with pytest.raises(UsageError, match="a daemon's"):
            await LectureCopier(settings, [], site.store, site.term.courses).run()
        await copier.expire(NOW + 31 * 86_400)
        assert len(await library.lectures("optics")) == 2
    copying_task.cancel()

    # The room has gone for good, so the relay applies the course's `keep_days` itself.
    restarted = LectureCopier(settings, [], store, courses)
    for days, count in [(29, 2), (31, 0)]:
        await restarted.expire(NOW + days * 86_400)
        assert len(await library.lectures("optics")) == count
    await store.close(60)
