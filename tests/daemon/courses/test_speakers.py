"""After class: speakers, sounds, and text that a model has corrected."""

import io

import docx
import pytest
from msgspec.structs import replace

from captiond.daemon.storage.rows import FinalRow
from captiond.errors import UsageError
from captiond.protocol import Correction, Word
from tests.daemon.courses.test_editor import Desk
from tests.support.term import lecture_rows

LONG_NAME = "<i>Dr & Mrs</i> Featherstonehaugh-Cholmondeley the Third --"
SEMINAR = [
    ("Any questions on the music of the spheres?", {"speaker": "Speaker 1", "turn": True}),
    ("[music]", {"kind": "sound", "sound": "music", "words": ()}),
    ("Remember: nothing is silly.", {"speaker": "Speaker 1"}),
    ("Does end trophy ever fall?", {"turn": True}),
    ("I wondered that too.", {"speaker": LONG_NAME, "turn": True}),
    ("Never, in a closed system.", {"speaker": "Speaker 3", "turn": True}),
    # It began before the caption that was finished before it.
    ("Never at all, I said to them?", {"speaker": LONG_NAME, "turn": True, "start": 29.0, "words": ()}),
]


@pytest.fixture
async def desk(store):
    lecture, *rows = lecture_rows("a", [text for text, _ in SEMINAR])
    finals = [replace(row.final, **more) for row, (_, more) in zip(rows, SEMINAR, strict=True)]
    words = tuple(Word(word, 20 + at, 21 + at, 0.9) for at, word in enumerate(["Does", "entropy", "fall?"]))
    finals[3] = Correction(4, "Does entropy fall?", 1, "model", words).apply(finals[3])
    store.put(lecture, *(FinalRow("a", final) for final in finals))
    assert not await store.flush(60)
    return Desk(store)


async def finals(desk):
    return (await desk.library.read("a")).finals


async def speakers(desk):
    return [final.speaker for final in await finals(desk)]


async def test_naming_and_merging_speakers_corrects_no_text_and_can_be_undone(desk):
    before = await finals(desk)
    assert (await desk.edit("name-speaker", speaker="Speaker 1", name=" Ada\n")).changed == 2
    await desk.edit("name-speaker", speaker="Speaker 3", name="Ada")
    await desk.edit("speaker", first=4, speaker="Bo")
    assert (await desk.edit("speaker", first=5, last=6, speaker="")).terms == []
    assert await speakers(desk) == ["Ada", None, "Ada", "Bo", None, None, LONG_NAME]
    after = await finals(desk)
    assert [(one.text, one.words) for one in after] == [(one.text, one.words) for one in before]
    assert not any(one.corrected_by_person for one in after)
    for _ in range(4):
        await desk.edit("undo")
    assert await speakers(desk) == [one.speaker for one in before]


async def test_edits_of_speakers_that_are_refused(desk):
    before = await finals(desk)
    for fields, message in [
        ({"type": "name-speaker", "speaker": "Nobody", "name": "Ada"}, "no such speaker"),
        ({"type": "name-speaker", "speaker": "Speaker 1", "name": " "}, "needs some text"),
        ({"type": "speaker", "first": 2, "speaker": "Band"}, "Only speech"),
        ({"type": "speaker", "first": 1, "speaker": "x" * 61}, "at most 60"),
    ]:
        with pytest.raises(UsageError, match=message):
            await desk.edit(**fields)
    assert await finals(desk) == before


async def test_only_a_person_corrects_and_a_model_is_nobody_else(desk):
    assert (await desk.found("entropy"), await desk.found("trophy")) == ([("a", 4)], [])
    (mine,) = (await desk.edit("correct", seq=4, text="Can entropy fall?", revision=0)).finals
    assert mine.corrected_by_person and not mine.words
    (named,) = (await desk.edit("speaker", first=4, speaker="Bo")).finals
    assert named.corrected_by_person
    await desk.edit("undo")
    (back,) = (await desk.edit("undo")).finals
    assert (back.text, len(back.words), back.corrected_by_person) == ("Does entropy fall?", 3, False)


async def test_undo_keeps_what_was_changed_elsewhere_since(desk, store):
    (named,) = (await desk.edit("speaker", first=1, speaker="Ada")).finals
    store.put(FinalRow("a", Correction(1, "Any questions?", named.revision + 1, "model").apply(named)))
    (back,) = (await desk.edit("undo")).finals
    assert (back.text, back.speaker) == ("Any questions?", "Speaker 1")


async def test_a_sound_is_replaced_only_by_its_whole_text_and_is_no_term(desk):
    assert [one.seq for one in (await desk.edit("replace", find="music", replacement="song")).finals] == [1]
    outcome = await desk.edit("replace", find="[Music]", replacement="[applause]")
    assert ([one.text for one in outcome.finals], outcome.terms) == (["[applause]"], [])


@pytest.mark.parametrize("format", ["srt", "vtt"])
async def test_labels_in_subtitles_come_back_as_speakers_and_never_as_text(desk, format):
    before, exported = await desk.library.read("a"), await desk.export(format)
    await desk.editor.import_subtitles("a", exported.encode())
    after = await desk.library.read("a")
    assert (after.finals, after.timing) == (before.finals, before.timing)

    turn = ">> " if format == "srt" else "&gt;&gt; "
    for old, new in [("Speaker 1: ", "Ada: "), (turn, "Bo: "), ("Speaker 3: ", ""), ("wondered", "asked")]:
        exported = exported.replace(old, new)
    await desk.editor.import_subtitles("a", exported.encode())
    assert await speakers(desk) == ["Ada", None, "Ada", "Bo", LONG_NAME, "Speaker 3", LONG_NAME]
    assert await desk.texts() == [one.text.replace("wondered", "asked") for one in before.finals]


async def test_every_paragraph_of_a_document_names_its_speaker(desk):
    expected = [
        "Speaker 1: Any questions on the music of the spheres?",
        "[music]",
        "Speaker 1: Remember: nothing is silly.",
        ">> Does entropy fall?",
        f"{LONG_NAME}: I wondered that too.",
    ]
    text = (await desk.library.export("a", "txt", paragraphs=True)).decode()
    assert [block.split(" ", 1)[1] for block in text.split("\n\n")[3:8]] == expected
    document = docx.Document(io.BytesIO(await desk.library.export("a", "docx")))
    assert [one.text.split(" ", 1)[1] for one in document.paragraphs[3:8]] == expected
    page = await desk.export("html")
    assert "&lt;i&gt;Dr &amp; Mrs" in page and "<i>" not in page
