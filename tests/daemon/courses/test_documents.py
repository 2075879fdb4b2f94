"""Exports to read, made by `captiond export`."""

import io
import time
from contextlib import closing
from html.parser import HTMLParser

import docx
import pytest
from msgspec.structs import replace

from captiond.cli.export import export
from captiond.daemon.courses.documents import NOTICE
from captiond.daemon.storage.rows import FinalRow, PauseRow
from captiond.daemon.storage.store import FILE_NAME, Store
from captiond.errors import CaptiondError
from tests.support.term import lecture_rows

NAME = "Week 1 <script>&"
TEXTS = [
    "Light bends",
    "in glass.",
    "[9 s not captioned]",
    "Page <b>12</b>\x0b",
    "It slows.",
    "Withdrawn",
    "مرحبا",
]


@pytest.fixture
def written(tmp_path, monkeypatch):
    rows = lecture_rows("a", TEXTS, name=NAME)
    for seq, change in {
        3: {"kind": "gap"},
        4: {"kind": "note"},
        6: {"text": ""},
        7: {"language": "ar"},
    }.items():
        rows[seq] = FinalRow("a", replace(rows[seq].final, **change))
    long = ["and on it goes without any stop at all"] * 200
    with closing(Store(tmp_path / FILE_NAME)) as store:
        store.save(
            [*rows, PauseRow("a", 29.5, 34.5), *lecture_rows("c", ["Another course."], course="logic")]
        )
        store.save(lecture_rows("b", long, name="Week 2", started="2026-10-12T08:00:00Z"))

    def run(name, *lecture, **flags):
        export(*lecture, output=tmp_path / name, data_dir=tmp_path, **flags)
        return (tmp_path / name).read_bytes()

    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/London")
        time.tzset()
        yield run
    time.tzset()


def test_text_is_a_caption_a_line_unless_paragraphs_are_asked_for(written):
    assert written("plain.txt", "a").decode().splitlines()[:3] == TEXTS[:3]
    assert written("read.txt", "a", paragraphs=True).decode().split("\n\n") == [
        NAME,
        NOTICE,
        "Course: optics\nDate: Monday 5 October 2026, 09:00 to 09:00 BST\nRoom: main",
        "[0:00:05] Light bends in glass.",
        "[0:00:15] [9 s not captioned]",
        "[0:00:20] Note: Page <b>12</b>",
        "[0:00:25] It slows.",
        "[0:00:29] [Captions were paused for 5 s]",
        "[0:00:35] مرحبا\n",
    ]


def test_speech_with_no_punctuation_still_has_paragraphs(written):
    paragraphs = written("long.txt", "b", paragraphs=True).decode().split("\n\n")[3:]
    assert max(map(len, paragraphs)) < 1000 and " ".join(paragraphs).count("goes") == 200


def test_a_courses_page_has_headings_and_languages_and_no_markup_from_captions(written):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page := written("course.html", course="Optics").decode())
    names = [tag for tag, _ in tags]
    assert [name for name in names if name in ("h1", "h2", "nav", "script", "b")] == ["h1", "nav", "h2", "h2"]
    assert ("span", {"lang": "ar"}) in tags and "Another course" not in page
    assert page.index("Light bends") < page.index("and on it goes")


def test_a_word_document_has_real_headings_and_the_same_text(written):
    document = docx.Document(io.BytesIO(written("course.docx", course="optics")))
    headings = [(one.style.name, one.text) for one in document.paragraphs if one.style.name != "Normal"]
    assert headings == [("Heading 1", "optics"), ("Heading 2", NAME), ("Heading 2", "Week 2")]
    texts = [one.text for one in document.paragraphs]
    assert NOTICE in texts and "0:00:20 Note: Page <b>12</b>" in texts
    assert document.paragraphs[texts.index("0:00:35 مرحبا")].runs[1].font.rtl


def test_a_course_that_cannot_be_exported_is_refused(written):
    with pytest.raises(CaptiondError, match="whole course cannot be srt"):
        written("course.srt", course="optics")
    with pytest.raises(CaptiondError, match="No lecture of that course"):
        written("course.txt", course="magic")
