"""The real daemon on a disk that is locked, damaged, full, read-only or stalled."""

import os
import resource
import shutil
import signal
import sqlite3
import sys
import time
from contextlib import closing, contextmanager

import pytest

from captiond.daemon.storage import clock
from captiond.daemon.storage.store import FILE_NAME, Store
from tests.support.daemon import Daemon, seed_lecture, until

DAY_S = 86_400
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="changes a running process's limits")


@contextmanager
def full_disk(daemon):
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    yield
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)


async def hello(daemon):
    async with daemon.viewer() as viewer:
        return viewer.seen[0]


def texts(database):
    with closing(Store(database, writable=False)) as store:
        return b"".join(final for one in store.summaries() for final in store.finals(one.id))


async def test_a_lock_at_the_start_and_then_damage_lose_neither_the_pause_nor_the_count(tmp_path, export):
    database = tmp_path / "data" / FILE_NAME
    async with Daemon(tmp_path) as daemon:
        async with daemon.console() as console:
            for number in range(5):
                await console.command("note", text=f"Note {number}.")
            await console.command("pause")
        before = await hello(daemon)
        await daemon.stop(signal.SIGKILL)
        with closing(sqlite3.connect(database)) as other:
            other.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE")
            status, _, errors = await export()
            assert status == 1 and "Close the program" in errors
            await daemon.launch()
            await daemon.logged("locked by another program")
        await until(daemon.answers)
        after = await hello(daemon)
        assert (after["state"], after["last_seq"], after["lecture"]) == ("paused", 5, before["lecture"])

        await daemon.stop()
        with database.open("r+b") as file:
            file.write(bytes(100))
        wreck = database.read_bytes()
        await daemon.start()
        after = await hello(daemon)
        assert (after["state"], after["reason"], after["lecture"]["first_seq"]) == ("paused", "", 6)
    assert database.with_name("transcripts.damaged-1.db").read_bytes() == wreck


async def test_with_no_state_and_a_damaged_database_a_room_starts_paused_and_says_why(tmp_path):
    seed_lecture(tmp_path, ["Earlier. " * 50] * 200)
    database = tmp_path / "data" / FILE_NAME
    whole = database.read_bytes()
    database.write_bytes(wreck := whole[:40_000] + b"\xff" * 9000 + whole[49_000:])
    for number, age_days in [(1, 29), (3, 31)]:
        (earlier := database.with_name(f"transcripts.damaged-{number}.db")).write_text("earlier")
        os.utime(earlier, (time.time() - age_days * DAY_S,) * 2)
    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer, daemon.console() as console:
        assert console.state["state"] == "paused" and "damaged" in console.state["reason"]
        await console.command("resume")
        await daemon.say("one")
        await viewer.next("final", text="one")
    assert [file.read_bytes() for file in sorted(database.parent.glob("*damaged*.db"))] == [b"earlier", wreck]
    assert b'"one"' in texts(database)


async def test_damage_during_a_lecture_loses_nothing_of_that_lecture(tmp_path):
    seed_lecture(tmp_path, ["Earlier."])
    database = tmp_path / "data" / FILE_NAME
    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer:
        with closing(sqlite3.connect(database, isolation_level=None)) as other:
            other.executescript(
                "PRAGMA writable_schema=ON; UPDATE sqlite_master SET sql = 'rubbish' WHERE name = 'finals';"
                "PRAGMA schema_version = 999"
            )
        await daemon.say("one")
        await viewer.next("final", text="one")
        await daemon.logged("damaged")
    assert b"Earlier." in texts(database) and b'"one"' in texts(database)


@linux_only
@pytest.mark.linux
async def test_on_a_full_disk_captions_go_on_and_all_is_saved_once_there_is_space(tmp_path):
    async with Daemon(tmp_path) as daemon:
        async with daemon.viewer() as viewer, daemon.console() as console:
            with full_disk(daemon):
                await daemon.say("one")
                await viewer.next("final", text="one")
                assert "may not hold" in (await console.command("renew-code"))["error"]
                assert any("not being saved" in warning for warning in console.state["warnings"])
                assert (await daemon.metrics())["captiond_store_ok"] == 0
            code = console.state["code"]
            await console.next("console", warnings=[])
        await daemon.stop(signal.SIGKILL)
        await daemon.start()
        async with daemon.viewer(after=0) as viewer, daemon.console() as console:
            assert (viewer.text, console.state["code"]) == ("one", code)


@linux_only
@pytest.mark.linux
async def test_on_a_full_disk_a_pause_holds_and_lost_finals_begin_a_new_lecture(tmp_path):
    async with Daemon(tmp_path) as daemon:
        async with daemon.console() as console:
            await console.command("start-lecture", name="Heat")
            await console.command("note", text="Stored.")
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, 0))
            await console.command("note", text="Only shown.")
            assert (await console.command("pause"))["ok"]
        before = await hello(daemon)
        await daemon.stop()
        # The disk is still full, so the journal has to be read without its index.
        daemon.program = ["prlimit", "--fsize=0", *daemon.program]
        await daemon.start()
        after = await hello(daemon)
    assert (after["state"], after["last_seq"], after["lecture"]["name"]) == ("paused", 2, "Heat")
    assert after["lecture"]["id"] != before["lecture"]["id"]


async def test_a_read_only_data_folder_gets_a_new_lecture_since_it_cannot_record_what_is_shown(tmp_path):
    seed_lecture(tmp_path, ["Earlier."])
    (tmp_path / "data" / FILE_NAME).chmod(0o400)
    (tmp_path / "data").chmod(0o500)
    # Root writes anywhere, unless it gives up the right to.
    wrapper = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    async with Daemon(tmp_path, wrapper=wrapper) as daemon, daemon.viewer(after=0) as viewer:
        await daemon.say("two")
        await viewer.next("final", text="two")
    (tmp_path / "data").chmod(0o700)
    assert viewer.seen[0]["lecture"]["first_seq"] == 2 and "not being saved" in daemon.log


async def test_a_stalled_disk_stops_neither_captions_nor_replies(tmp_path, on_disk):
    stall = tmp_path / "stall"
    async with Daemon(tmp_path, env={"SCRIPTED_DISK_HOLD": stall}) as daemon:
        async with daemon.viewer() as viewer, daemon.console() as console, daemon.console() as other:
            await daemon.say("secret")
            await viewer.next("final")
            stall.touch()
            await other.socket.send('{"type":"renew-code"}')
            reply = await console.command("delete-lecture", lecture=console.state["lecture"]["id"])
            assert all("may not hold" in one["error"] for one in (reply, await other.next("reply")))
            assert (await console.command("list-lectures"))["result"] == []
            await daemon.say("one")
            await viewer.next("final", text="one")
            stall.unlink()
            await console.next("console", warnings=[])
        assert b"secret" not in on_disk()
        # A plain copy of the one file is a backup.
        await until(lambda: b'"one"' in (daemon.data_dir / FILE_NAME).read_bytes())
        await daemon.stop(signal.SIGKILL)
    assert b'"one"' in texts(shutil.copyfile(daemon.data_dir / FILE_NAME, tmp_path / "copy.db"))


async def test_a_newer_schema_is_refused_untouched(tmp_path, export):
    seed_lecture(tmp_path, ["Earlier."])
    path = tmp_path / "data" / FILE_NAME
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    status, line = await Daemon(tmp_path).refusal()
    assert status == 1 and "newer" in line
    assert "newer" in (await export())[2]
    assert path.read_bytes() == before


async def test_a_second_daemon_on_one_data_folder_is_refused(tmp_path):
    async with Daemon(tmp_path):
        status, line = await Daemon(tmp_path).refusal()
    assert status == 1 and "--data-dir" in line


@pytest.mark.parametrize("jump_s", [365 * DAY_S, -365 * DAY_S])
def test_a_jumping_wall_clock_ages_no_transcript(monkeypatch, jump_s):
    before = time.time()
    monkeypatch.setattr(time, "time", lambda: before + jump_s)
    assert clock.earliest() < before + 3600 and clock.latest() > before - 3600
