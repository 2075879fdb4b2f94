# ruff: noqa: RUF001
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.formats import render
from captiond.lines import width, wrap
from captiond.protocol import Final, Word

TEXTS = {
    "zh": "孤立系统的熵（entropy）不会减少。也就是说，“热量”不能自发地从低温物体传到高温物体！" * 2,
    "ja": "エントロピーは、孤立系ではけっして減少しません。「ちょっと待って」と言いたくなるでしょう？" * 2,
    "th": "กฎข้อที่สองของอุณหพลศาสตร์กล่าวว่าเอนโทรปีของระบบโดดเดี่ยวไม่เคยลดลง และความร้อนไหลจากที่ร้อนไปที่เย็น" * 2,
}


def assert_well_broken(lines, text, limit):
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    for line in lines:
        wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in line)
        marks = sum(unicodedata.category(letter) == "Mn" for letter in line)
        assert len(line.rstrip()) + wide - marks <= limit
        assert line[0] not in "，。、！？）”」ーっょะาำ" and unicodedata.category(line[0]) != "Mn"
        assert line[-1] not in "（“「เแโใไ"


@pytest.mark.parametrize("language", TEXTS)
def test_lines_without_spaces_break_in_the_right_places(language):
    for limit in range(14, 60):
        assert_well_broken(wrap(TEXTS[language], limit), TEXTS[language], limit)


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("language", TEXTS)
def test_subtitles_without_spaces(language, timed):
    text = TEXTS[language]
    letters = text.replace(" ", "")
    # The speaker slows down, so that times spread by length would be wrong.
    words = [Word(letter, n**2 / 1000, (n + 1) ** 2 / 1000, 1.0) for n, letter in enumerate(letters)]
    final = Final(1, text, 0.0, words[-1].end, 1.0, tuple(words) if timed else (), language=language)
    header, *cues, _ = "".join(render([final], "vtt")).split("\n\n")
    assert header == f"WEBVTT\nLanguage: {language}"
    lines = [line for cue in cues for line in cue.split("\n")[1:]]
    assert_well_broken(lines, text, 42)
    assert sum(line.count(" ") for line in lines) <= text.count(" ")
    if timed:
        last = "".join(cues[-1].split("\n")[1:]).replace(" ", "")
        assert float(cues[-1][6:12]) == pytest.approx(words[-len(last)].start)


@given(st.text("ab ,熵。（เก้", max_size=80), st.integers(2, 20))
def test_wrapping_loses_nothing_and_fits(text, limit):
    lines = wrap(text, limit)
    assert "".join(lines) == text
    assert all(width(line) <= limit for line in lines)
