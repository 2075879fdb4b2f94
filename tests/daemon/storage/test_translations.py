"""Stored translations never outlive the words that they were made from."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from captiond.daemon.storage import migrations
from captiond.daemon.storage.rows import FinalRow, LectureRow, TranslationRow
from captiond.daemon.storage.store import FILE_NAME, Store
from captiond.protocol import Correction, Final, Lecture, Translation, Word
from tests.support.first_release import DATA, FIRST_LECTURE

FINALS = [
    Final(1, "The secret", 0.0, 1.0, 0.9, (), speaker="Ada", turn=True),
    Final(2, "is out.", 1.0, 2.0, 0.9, (), speaker="Ada"),
    Final(3, "[music]", 2.0, 3.0, 0.9, (), kind="sound", sound="music"),
]
GERMAN = Translation(2, "de", "Das Geheimnis ist gelüftet.", 0, 1)
ROW = TranslationRow("a", GERMAN, ("The secret", "is out."))


@pytest.fixture
def store(tmp_path):
    (tmp_path / "data").mkdir()
    with closing(Store(tmp_path / "data" / FILE_NAME)) as store:
        lecture = Lecture("a", "", "2026-01-05T09:00:00Z", 1, True, "physics")
        store.save([ROW, LectureRow("main", lecture, 3.0, 0.0), *(FinalRow("a", one) for one in FINALS)])
        assert store.translations("a") == [GERMAN]
        yield store


def test_a_withdrawn_caption_takes_its_translation_along_and_a_late_one_is_not_stored(store, on_disk):
    store.save([FinalRow("a", Correction(1, "", 1).apply(FINALS[0]))])
    store.save([ROW])
    store.checkpoint()
    assert store.translations("a") == [replace(GERMAN, text="", revision=1)]
    assert b"Geheimnis" not in on_disk()


def test_a_new_speaker_or_a_refused_revision_leaves_it(store):
    renamed = Correction(1, "The secret", 1, "model", (Word("The", 0.0, 0.2, 0.9),), "Grace").apply(FINALS[0])
    store.save([FinalRow("a", renamed), FinalRow("a", replace(FINALS[1], text="is in."))])
    assert (store.whole("a").finals, store.translations("a")) == ([renamed, *FINALS[1:]], [GERMAN])


def test_a_relays_copy_has_it_and_a_deletion_removes_it(store, tmp_path, on_disk):
    with closing(Store(tmp_path / "copy.db")) as copy:
        copy.save([store.whole("a")])
        assert copy.whole("a") == store.whole("a")
    store.delete(["a"])
    store.save([ROW])
    assert b"Geheimnis" not in on_disk() and not store.translations("a")


@pytest.mark.parametrize("version", [1, 3])
def test_an_older_database_reads_as_having_none_and_takes_them_once_migrated(tmp_path, monkeypatch, version):
    path = shutil.copytree(DATA, tmp_path / "data") / FILE_NAME
    with monkeypatch.context() as earlier, closing(sqlite3.connect(path)) as database:
        earlier.setattr(migrations, "STEPS", migrations.STEPS[:version])
        migrations.migrate(database, 1)
    with closing(Store(path, writable=False)) as store:
        before = store.whole(FIRST_LECTURE)
    assert before.finals and not before.translations
    translation = Translation(1, "de", "Eins, zwei.", 0, 1)
    with closing(Store(path)) as store:
        store.save([TranslationRow(FIRST_LECTURE, translation, (before.finals[0].text,))])
        assert store.whole(FIRST_LECTURE) == replace(before, translations=[translation])
