"""`captiond backup` and `captiond restore`."""

import json
import os
import shutil
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from captiond.daemon.storage.backup import back_up, restore
from captiond.daemon.storage.data_folder import lock
from captiond.daemon.storage.store import FILE_NAME, Store
from captiond.errors import CaptiondError
from tests.support.first_release import DATA, FIRST_LECTURE
from tests.support.term import lecture_rows


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DATA, tmp_path / "data")


@pytest.fixture
def backup(tmp_path, folder):
    back_up(folder, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def lectures(folder):
    with closing(Store(folder / FILE_NAME, writable=False)) as store:
        return [store.whole(one.id) for one in store.summaries()]


def test_the_first_releases_folder_comes_back_whole_with_its_lectures_under_no_course(
    tmp_path, folder, backup
):
    new = tmp_path / "new"
    assert restore(backup, new) == (3, [])
    small = {path: data for path, data in contents(DATA).items() if "transcripts" not in path.name}
    assert small.items() <= contents(new).items() and backup.stat().st_mode & 0o077 == 0
    Store(new / FILE_NAME).close()  # The upgrade.
    assert lectures(new) == lectures(folder)
    assert [(one.lecture.course, one.held, bool(one.finals)) for one in lectures(new)] == [
        (None, False, True)
    ] * 3


def test_what_a_restore_replaces_is_kept_but_not_beyond_a_deletion(folder, backup, on_disk):
    with closing(Store(folder / FILE_NAME)) as store:
        store.save(lecture_rows("later", ["Said since."]))
    (paused := folder / "room=main,paused=True,last_seq=99,lecture=later").touch()
    _, kept = restore(backup, folder)
    assert [path.name for path in kept] == ["transcripts.replaced-1.db", "replaced-1"]
    assert len(lectures(folder)) == 3 and b"Said since" in on_disk() and paused.exists()
    with closing(Store(folder / FILE_NAME)) as store:
        store.delete([FIRST_LECTURE])
    assert b"secret" not in on_disk()


def repacked(backup, change):
    with zipfile.ZipFile(backup) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | change
    with zipfile.ZipFile(backup, "w") as archive:
        for name, data in members.items():
            if data is not None:
                archive.writestr(name, data)


def database_with(backup, at, patch):
    with zipfile.ZipFile(backup) as archive:
        data = archive.read(FILE_NAME)
    repacked(backup, {FILE_NAME: data[:at] + patch + data[at + len(patch) :]})


def listing(*names, version=1):
    return {"captiond-backup.json": json.dumps({"version": version, "files": names})}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.unlink(), "No such file"),
        (lambda file: file.write_bytes(b""), "not a backup"),
        (lambda file: file.write_bytes(file.read_bytes()[:-200]), "cut short"),
        (
            lambda file: file.write_bytes(file.read_bytes()[:200] + bytes(50) + file.read_bytes()[250:]),
            "cannot be",
        ),
        (lambda file: repacked(file, {"captiond-backup.json": None}), "not a backup"),
        (lambda file: repacked(file, {"room-codes.json": None}), "room-codes.json is missing"),
        (lambda file: repacked(file, {FILE_NAME: b""}), "transcripts.db is missing"),
        (lambda file: repacked(file, listing(FILE_NAME, version=2)), "newer captiond"),
        (
            lambda file: repacked(file, listing(FILE_NAME, "../x") | {"../x": b"x"}),
            "no part of a data folder",
        ),
        (lambda file: database_with(file, 60, b"\0\0\0\x63"), "newer captiond"),
        (lambda file: database_with(file, 4096, b"\xff" * 8192), "cannot be restored"),
    ],
)
def test_a_broken_backup_is_refused_and_changes_nothing(tmp_path, folder, backup, damage, message):
    damage(backup)
    before = contents(tmp_path)
    for target in (folder, tmp_path / "new"):
        with pytest.raises(CaptiondError, match=message):
            restore(backup, target)
    assert contents(tmp_path) == before


def test_a_restore_that_fails_half_way_is_taken_back(folder, backup, monkeypatch):
    before, rename = contents(folder), Path.rename

    def failing(path, target):
        if path.parent.name.startswith(".restoring") and path.name == "room-codes.json":
            raise OSError(5, "Input/output error")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(CaptiondError, match="Input/output error"):
        restore(backup, folder)
    assert contents(folder) == before


def test_a_running_daemons_folder_and_other_files_are_not_overwritten(tmp_path, folder, backup):
    held = lock(folder)
    with pytest.raises(CaptiondError, match="Stop it"):
        restore(backup, folder)
    assert back_up(folder, backup) == 3
    os.close(held)
    with pytest.raises(CaptiondError, match="not a backup"):
        back_up(folder, folder / "operator-token")
