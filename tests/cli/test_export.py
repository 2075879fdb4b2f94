"""`captiond export`, on the first release's data folder."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from msgspec.structs import replace

from captiond.cli.export import export
from captiond.daemon.rooms.translation import offline
from captiond.daemon.storage.rows import FinalRow, TranslationRow
from captiond.daemon.storage.store import FILE_NAME, Store
from captiond.errors import CaptiondError, UsageError
from captiond.protocol import Translation
from tests.support import scripted
from tests.support.first_release import DATA, FIRST_LECTURE
from tests.support.term import lecture_rows

TEXT = "One, two.\nsecret\n"


@pytest.fixture
def data_dir(tmp_path):
    return shutil.copytree(DATA, tmp_path / "data")


def test_an_edited_file_is_replaced_only_when_asked(tmp_path, data_dir):
    output = tmp_path / "week 1.txt"
    for _ in range(2):
        export(FIRST_LECTURE, output=output, data_dir=data_dir)
    output.write_text("Edited.")
    with pytest.raises(CaptiondError, match="--overwrite"):
        export(FIRST_LECTURE, output=output, data_dir=data_dir)
    assert output.read_text() == "Edited."
    export(FIRST_LECTURE, output=output, overwrite=True, data_dir=data_dir)
    assert output.read_text() == TEXT


def test_a_format_is_given_or_refused(tmp_path, data_dir):
    with pytest.raises(UsageError, match=r"\.odt"):
        export(output=tmp_path / "week 1.odt", data_dir=data_dir)
    with pytest.raises(UsageError, match="cannot be srt"):
        export(list_=True, format="srt", data_dir=data_dir)
    assert list(tmp_path.iterdir()) == [data_dir]
    export(list_=True, room="main", output=tmp_path / "list.json", data_dir=data_dir)
    listed = json.loads((tmp_path / "list.json").read_bytes())
    assert [(one["name"], one["captions"]) for one in listed] == [("Wärmelehre 2", 2), ("Wärmelehre 1", 2)]


def test_a_language_takes_what_is_stored_and_translates_the_rest(tmp_path, monkeypatch, capsys):
    def exported(*lecture, **flags):
        export(*lecture, data_dir=tmp_path, **flags)
        return capsys.readouterr()

    monkeypatch.setattr(offline, "Translators", scripted.Translators)
    with closing(Store(tmp_path / FILE_NAME)) as store:
        *rows, music = lecture_rows("a", ["Heat flows.", "So entropy", "rises.", "[music]"])
        store.save([*rows, FinalRow("a", replace(music.final, kind="sound", sound="music"))])
        store.save(
            TranslationRow("a", Translation(1, code, "Kept.", 0, 1), ("Heat flows.",))
            for code in ("de", "it")
        )
    (tmp_path / "course-glossaries").mkdir()
    (tmp_path / "course-glossaries" / "optics.txt").write_text("entropy\n")
    assert exported(language="de-DE").out == "Kept.\nde: SO entropy RISES.\n[Musik]\n"
    assert '<html lang="fr"' in exported(course="optics", format="html", language="fr").out
    assert exported(language="en") == exported()
    text, log = exported(language="it")
    assert text == "Kept.\nSo entropy\nrises.\n[music]\n"
    assert "stays in en: the model cannot be downloaded" in log
    with pytest.raises(UsageError, match="the choices are"):
        exported(language="xx")


@pytest.mark.parametrize(("argument", "expected"), [("--list", "Wärmelehre 1"), ("Wärmelehre 1", TEXT)])
def test_an_ascii_locale_changes_nothing(data_dir, argument, expected):
    result = subprocess.run(
        [sys.executable, "-m", "captiond", "export", argument, "--data-dir", data_dir],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0 and expected in result.stdout
