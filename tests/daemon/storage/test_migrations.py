"""Opening what the first release stored, and the backup that is made on the way."""

import os
import re
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from captiond.daemon.storage import copies, migrations
from captiond.daemon.storage.store import FILE_NAME, FinalRow, Store
from captiond.protocol import Correction, decode
from tests.daemon.outputs.services import Service
from tests.support.daemon import Daemon, until
from tests.support.first_release import DATA, FIRST_LECTURE, ROOT, SECOND_LECTURE, WRITTEN


@pytest.fixture
def database(tmp_path):
    return shutil.copytree(DATA, tmp_path / "data") / FILE_NAME


def dump(path):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0], list(connection.iterdump())


async def test_the_first_releases_data_folder_opens_whole(tmp_path, database):
    (clock := tmp_path / "clock").write_text(str(WRITTEN + 600 - time.time()))
    config = shutil.copy(ROOT / "captiond.toml", tmp_path)
    outputs = database.parent / "outputs" / "main.json"
    with Service("zoom", last_seq=2) as zoom:
        outputs.write_text(re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{zoom.server_port}", outputs.read_text()))
        async with (
            Daemon(tmp_path, "--config", config, env={"SCRIPTED_CLOCK": clock}) as daemon,
            daemon.viewer(after=0, code="T2M8PS2B") as viewer,
            daemon.viewer("lab", after=0, code="LAB-2468") as lab,
            daemon.console() as console,
        ):
            assert daemon.token == (DATA / "operator-token").read_text().strip()
            assert (lab.seen[-1]["state"], lab.text) == ("paused", "five")
            hello = viewer.seen[0]
            assert (hello["title"], hello["lecture"]["id"]) == ("Hörsaal 1", SECOND_LECTURE)
            assert viewer.text == "Entropy four Q&A: p < 0.05"
            assert console.state["glossary"]["text"] == "Entropy\nDvořák = vor zhak\n"
            listed = (await console.command("list-lectures"))["result"]
            assert [(one["name"], one["captions"]) for one in listed] == [
                ("Wärmelehre 2", 2),
                ("Wärmelehre 1", 2),
            ]
            past = f"v1/rooms/main/transcript.txt?lecture={FIRST_LECTURE}"
            assert (await daemon.get(past, headers=daemon.as_operator)).text == "One, two.\nsecret\n"

            await daemon.say("entropy")
            assert 590 < (await viewer.next("final", seq=7, text="Entropy"))["start"] < 900
            await until(lambda: "Entropy" in zoom.texts)
            assert zoom.taken[0].seq == 3 and not console.state["warnings"]


def test_reading_migrates_nothing_and_writing_makes_a_private_backup_first(database):
    before = dump(database)
    with closing(Store(database, writable=False)) as store:
        summaries, room = store.summaries(), store.room("lab")
    assert dump(database) == before and not copies.backups(database)

    with closing(Store(database)) as store:
        assert (store.summaries(), store.room("lab")) == (summaries, room)
    (backup,) = copies.backups(database)
    assert dump(backup) == before and backup.stat().st_mode & 0o077 == 0
    assert dump(database)[0] == len(migrations.STEPS) > before[0]


def test_a_migration_that_fails_changes_nothing(database, monkeypatch):
    before = dump(database)
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, "DELETE FROM finals; SELECT * FROM absent;"])
    with pytest.raises(sqlite3.OperationalError, match="absent"):
        Store(database)
    assert dump(database) == before


def test_a_deleted_lecture_leaves_the_backup_too_and_the_backup_goes_with_the_last(database, on_disk):
    with closing(Store(database)) as store:
        (backup,) = copies.backups(database)
        assert b"secret" in backup.read_bytes()
        store.delete([FIRST_LECTURE])
        assert b"secret" not in on_disk() and b"Entropy four" in backup.read_bytes()
        store.delete([age.id for age in store.ages()])
    assert not backup.exists()


def test_a_damaged_backup_does_not_keep_a_deleted_lecture(database, on_disk):
    with closing(Store(database)) as store, copies.backups(database)[0].open("r+b", 0) as backup:
        backup.write(bytes(100))
        store.delete([FIRST_LECTURE])
    assert b"secret" not in on_disk()


def test_a_copy_expires_with_its_journal(database):
    aside = copies.quarantine(database)
    os.utime(aside, (100, 100))
    os.utime(f"{aside}-wal", (200, 200))
    copies.expire(database, 150)
    assert aside.exists()
    copies.expire(database, 250)
    assert not list(database.parent.glob("transcripts*"))


def test_a_stored_final_gives_way_only_to_a_later_revision_of_itself(database):
    with closing(Store(database)) as store:
        final = decode(store.finals(SECOND_LECTURE)[0])
        corrected = Correction(final.seq, "Corrected.", 1).apply(final)
        for row, kept in [
            (replace(final, text="Another."), final),
            (replace(final, text="Another.", start=99.0, revision=5), final),
            (corrected, corrected),
            (final, corrected),
        ]:
            store.save([FinalRow(SECOND_LECTURE, row)])
            assert decode(store.finals(SECOND_LECTURE)[0]) == kept
