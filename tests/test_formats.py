import html
import io
import itertools
import json
import re

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from captiond.formats import render
from captiond.protocol import Correction, Final, Word, decode


def final(text, start=0.0, step=0.3, timed=True):
    words = [Word(word, start + n * step, start + (n + 1) * step, 1.0) for n, word in enumerate(text.split())]
    return Final(1, text, start, start + len(words) * step, 1.0, tuple(words) if timed else ())


def cues(finals, format):
    """Each cue's start, end and lines."""
    found = []
    for block in "".join(render(finals, format)).removeprefix("WEBVTT\n\n").split("\n\n")[:-1]:
        timing, *lines = block.split("\n")[format == "srt" :]
        times = re.fullmatch(
            r"(\d\d):(\d\d):(\d\d[.,]\d{3}) --> (\d\d):(\d\d):(\d\d[.,]\d{3})", timing
        ).groups()
        h1, m1, s1, h2, m2, s2 = (float(part.replace(",", ".")) for part in times)
        found.append((h1 * 3600 + m1 * 60 + s1, h2 * 3600 + m2 * 60 + s2, lines))
    return found


def test_the_two_subtitle_forms():
    finals = [final("Heat flows from hot to cold.", start=3661.5)]
    assert (
        "".join(render(finals, "srt")) == "1\n01:01:01,500 --> 01:01:03,300\nHeat flows from hot to cold.\n\n"
    )
    assert (
        "".join(render(finals, "vtt"))
        == "WEBVTT\n\n01:01:01.500 --> 01:01:03.300\nHeat flows from hot to cold.\n\n"
    )


def test_a_long_sentence_leaves_no_cue_with_a_stray_word():
    lengths = [len(" ".join(lines)) for _, _, lines in cues([final("entropy " * 11)], "srt")]
    assert len(lengths) == 2
    assert min(lengths) > 30


def test_slow_text_with_no_word_times_is_divided_evenly():
    found = cues([final("heat " * 8, step=1, timed=False)], "srt")
    assert [len(line.split()) for _, _, (line,) in found] == [5, 3]


def test_markup_and_cue_syntax_stay_text_in_webvtt():
    ((_, _, lines),) = cues([final("<b>R&D</b>\n\n9 --> 10\x1b", timed=False)], "vtt")
    assert not re.search("[<>\x1b]", "".join(lines))
    assert html.unescape(" ".join(lines)) == "<b>R&D</b> 9 --> 10"


@pytest.mark.parametrize(
    "text",
    [
        "Q&A: p < 0.05",
        "<b>R&amp;D</b> <font color=red>x",
        "a < b and c > d",
        "{y:i} is no style",
        "00:00:07,000 --> 00:00:08,000",
    ],
)
def test_ffmpeg_reads_subrip_text_as_it_was_typed(text):
    document = "".join(render([final(text)], "srt"))
    with av.open(io.BytesIO(document.encode()), format="srt") as file:
        (cue,) = [cue for packet in file.demux() if packet.size for cue in packet.decode()]
    assert cue.ass.decode().split(",", 8)[8].replace("\u2060", "") == text


def test_only_markup_is_interrupted_in_subrip():
    ((_, _, (line,)),) = cues([final(r"Q&A: p < 0.05 {\an8} C:\new\old")], "srt")
    assert line.replace("\u2060", "|") == r"Q&A: p < 0.05 {|\an8} C:\|new\old"


def test_text_has_a_line_for_each_final():
    assert "".join(render([final("One\ntwo", timed=False), final("<three>")], "txt")) == "One two\n<three>\n"


@pytest.mark.parametrize("count", [0, 1, 3])
def test_json_holds_the_finals_whole(count):
    finals = [final('He said "é"', start=n) for n in range(count)]
    document = json.loads("".join(render(finals, "json")))
    assert [decode(json.dumps(each)) for each in document["finals"]] == finals


@given(
    st.lists(
        st.tuples(
            st.lists(st.text("abc", min_size=1, max_size=50), max_size=25),
            st.floats(0, 5),
            st.floats(0, 1),
            st.booleans(),
        ),
        max_size=5,
    )
)
def test_cues_are_readable_in_order_and_lose_nothing(drawn):
    finals, clock = [], 0.0
    for words, gap, step, timed in drawn:
        finals.append(final(" ".join(words), clock + gap, step, timed))
        clock = finals[-1].end
    found = cues(finals, "vtt")
    assert all(start < end and len(lines) <= 2 and max(map(len, lines)) <= 42 for start, end, lines in found)
    assert all(before[1] <= after[0] for before, after in itertools.pairwise(found))
    written = "".join(line for _, _, lines in found for line in lines)
    assert written.replace(" ", "") == "".join(each.text for each in finals).replace(" ", "")


def spoken(text, start, speaker=None, **fields):
    return replace(final(text, start), speaker=speaker, **fields)


SEMINAR = [
    spoken("Any questions?", 0, "Ada", turn=True),
    replace(final("[laughter]", 2, timed=False), kind="sound", sound="laughter", end=60),
    spoken("Go on.", 10, "Ada"),
    spoken("", 12, turn=True, revision=1),
    spoken("Why?", 14),
    spoken("Yes, why?", 16, turn=True),
]


def test_a_label_marks_each_change_of_speaker():
    lines = ["Ada: Any questions?", "[laughter]", "Go on.", ">> Why?", ">> Yes, why?"]
    assert "".join(render(SEMINAR, "txt")).splitlines() == lines
    subtitles = cues(SEMINAR, "srt")
    assert [line for _, _, (line,) in subtitles] == lines
    assert [start for start, _, _ in subtitles] == [0, 2, 10, 14, 16] and subtitles[1][1] == 9
    assert [line for _, _, (line,) in cues(SEMINAR, "vtt")][:4] == [
        "<v Ada>Ada: Any questions?",
        "[laughter]",
        "<v Ada>Go on.",
        "&gt;&gt; Why?",
    ]


@pytest.mark.parametrize("format", ["srt", "vtt"])
@pytest.mark.parametrize("name", ["<b>R&amp;D</b>", "x--", "a --> b", "{y:i}", "two\n\nlines"])
def test_ffmpeg_reads_a_name_as_text(name, format):
    document = "".join(render([spoken("Hello.", 1, name)], format))
    assert document.count("-->") == 1
    with av.open(io.BytesIO(document.encode()), format="srt" if format == "srt" else "webvtt") as file:
        (cue,) = [cue for packet in file.demux() if packet.size for cue in packet.decode()]
    shown = cue.ass.decode().split(",", 8)[8].replace("\u2060", "").replace("\\{{}", "{")
    assert shown == f"{' '.join(name.split())}: Hello."


def test_two_who_speak_at_once_are_both_on_screen_long_enough_to_read():
    finals = [
        spoken("But surely that cannot be so.", 0.2, "Bo"),
        spoken("Heat flows from hot to cold.", 0, "Ada"),
    ]
    first, second = cues(finals, "srt")
    assert [lines[0][:3] for _, _, lines in (first, second)] == ["Ada", "Bo:"]
    assert first[1] <= second[0] and min(end - start for start, end, _ in (first, second)) > 1.5


def test_a_models_correction_keeps_the_times_of_its_words():
    heard = final("a " * 20, step=0.5)
    words = tuple(
        Word("entropy", start, start + 0.2, 1.0)
        for start in (0, 1, 1.2, 1.4, 1.6, 1.8, 8, 8.2, 8.4, 8.6, 8.8, 9)
    )
    text = " ".join(word.text for word in words)
    assert [cue[:2] for cue in cues([Correction(1, text, 1, "model", words).apply(heard)], "srt")] == [
        (0, 2),
        (8, 9.2),
    ]


def test_json_has_the_first_releases_fields_until_another_is_set():
    first = ["type", "seq", "text", "start", "end", "confidence", "words", "kind", "revision"]
    plain, named, sound = json.loads("".join(render([final("One."), *SEMINAR[:2]], "json")))["finals"]
    assert (list(plain), list(named), list(sound)) == (first, [*first, "speaker", "turn"], [*first, "sound"])
