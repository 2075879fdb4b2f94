"""A lecture in another language, in each format."""

import io
import json
from html.parser import HTMLParser

import docx
from msgspec.structs import replace

from captiond.daemon.courses.export import export_lecture, unstored
from captiond.daemon.storage.rows import Timing
from captiond.protocol import Translation
from captiond.translations import NOTICE
from tests.support.term import lecture_rows

LECTURE, *ROWS = lecture_rows("a", ["Boltzmann said that heat", "flows to the cold.", "Why?", "Secret."])
FINALS = [
    replace(row.final, **change)
    for row, change in zip(
        ROWS,
        [{"speaker": "Ada", "turn": True}, {"speaker": "Ada"}, {"turn": True}, {"text": "", "revision": 1}],
        strict=True,
    )
]
ARABIC = "Boltzmann قال إن الحرارة تنتقل دائمًا من الجسم الساخن إلى الجسم البارد وليس العكس أبدًا."
TRANSLATIONS = [
    Translation(2, "ar", ARABIC, 1, 1),
    Translation(3, "ar", "", 1, 3),
    Translation(4, "ar", "سر", 0, 4),
]


def exported(format, timing=None, **options):
    stored = replace(unstored("main", LECTURE.lecture, FINALS), timing=timing or Timing())
    return export_lecture(stored, format, translations=TRANSLATIONS, **options)


def test_a_sentence_takes_the_place_of_its_captions_and_the_rest_stays():
    assert exported("txt").decode() == f"Ada: {ARABIC}\n>> Why?\n"
    assert NOTICE in exported("txt", paragraphs=True).decode()
    document = json.loads(exported("json"))
    assert (document["translation"], document["notice"]) == ("ar", NOTICE)
    assert [(one["text"], one["language"], one["start"], one["end"]) for one in document["finals"]] == [
        (ARABIC, "ar", 5, 14),
        ("Why?", "en", 15, 19),
    ]


def test_subtitles_share_the_sentences_time_on_the_recordings_clock():
    header, note, first, second, rest, _ = exported("vtt", Timing(shift=60)).decode().split("\n\n")
    assert (header, note) == ("WEBVTT\nLanguage: ar", f"NOTE {NOTICE}")
    assert first.startswith("00:01:05.000 --> ") and "--> 00:01:14.000\n" in second
    assert "\n<v Ada>\N{RIGHT-TO-LEFT MARK}Ada: Boltzmann" in first
    assert rest == "00:01:15.000 --> 00:01:19.000\n<lang en>&gt;&gt; Why?</lang>"
    assert exported("srt").decode().startswith("1\n00:00:05,000 --> ")


def test_documents_give_each_part_its_language_and_direction():
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page := exported("html").decode())
    assert tags[0] == ("html", {"lang": "ar", "dir": "rtl"}) and NOTICE in page
    assert [about["dir"] for _, about in tags if about.get("class") == "speech"] == ["rtl", "ltr"]
    assert [about["lang"] for tag, about in tags if tag == "span"] == ["ar", "en"]
    document = docx.Document(io.BytesIO(exported("docx")))
    assert document.core_properties.language == "ar" and NOTICE in document.paragraphs[1].text
    assert [bool(one.runs[1].font.rtl) for one in document.paragraphs[3:5]] == [True, False]
