"""After class: correcting, searching, shifting and importing a stored lecture."""

import json
import random

import pytest

from captiond.daemon.courses.editor import Editor, parse_edit
from captiond.daemon.courses.library import Library, NoSuchLecture
from captiond.errors import UsageError
from tests.support.term import lecture_rows

TEXTS = [
    "End trophy never falls, said Bolts",
    "man, and the end trophy of a gas is the sum that we wrote down here last week on the board by the door.",
    "My number is confidential.",
    "Q&A: is p < 0.05 <b>enough</b> for {a, b}?",
    "熵总是增加的而且永远不会减少这就是热力学第二定律的内容请大家记住",
    "That is all for today.",
]


class Desk:
    def __init__(self, store):
        self.library, self.editor = Library(store), Editor(store)

    async def edit(self, type, **fields):
        return await self.editor.apply("a", parse_edit(json.dumps({"type": type, **fields})))

    async def texts(self):
        return [final.text for final in (await self.library.read("a")).finals]

    async def export(self, format="srt"):
        return (await self.library.export("a", format)).decode()

    async def found(self, query):
        return [(hit.lecture, hit.seq) for hit in await self.library.search("optics", query)]


@pytest.fixture
async def desk(store):
    store.put(*lecture_rows("a", TEXTS), *lecture_rows("b", ["Bolts, man! Ångström."], course="logic"))
    assert not await store.flush(60)
    return Desk(store)


async def test_every_edit_can_be_undone_in_turn(desk):
    before = await desk.library.read("a")
    replaced = await desk.edit("replace", find="end trophy", replacement="entropy")
    assert (replaced.changed, replaced.terms) == (2, ["entropy"])
    await desk.edit("replace", find="bolts man", replacement="Boltzmann")
    assert (await desk.edit("correct", seq=6, text="That is all for Tuesday.", revision=0)).terms == [
        "Tuesday"
    ]
    await desk.edit("remove", first=3, last=4)
    await desk.edit("rename", name="Week 1")
    assert (await desk.edit("shift", seconds=2.5)).undo == 6
    texts = await desk.texts()
    assert texts[0] == "Entropy never falls, said Boltzmann" and texts[1].startswith(", and the entropy of")
    assert texts[2:4] == ["", ""] and (await desk.library.summary("a")).name == "Week 1"
    assert (await desk.export()).startswith("1\n00:00:07,500")

    for _ in range(6):
        await desk.edit("undo")
    after = await desk.library.read("a")
    assert [(one.text, one.words) for one in after.finals] == [(one.text, one.words) for one in before.finals]
    assert (after.lecture, after.timing) == (before.lecture, before.timing)
    with pytest.raises(UsageError, match="nothing to undo"):
        await desk.edit("undo")


@pytest.mark.parametrize(
    ("fields", "changed"),
    [
        ({"find": "the"}, 1),
        ({"find": "th"}, 0),
        ({"find": "th", "whole_words": False}, 2),
        ({"find": "END", "match_case": True}, 0),
        ({"find": ".*"}, 0),
        ({"find": "增加"}, 1),
    ],
)
async def test_what_find_and_replace_matches(desk, fields, changed):
    outcome = await desk.edit("replace", replacement=r"\1", **fields)
    assert outcome.changed == changed and all(r"\1" in final.text for final in outcome.finals)


async def test_a_refused_edit_changes_nothing(desk):
    await desk.edit("correct", seq=1, text="First.")
    before = await desk.library.read("a")
    for fields, message in [
        ({"type": "correct", "seq": 1, "text": "Second.", "revision": 0}, "Someone else"),
        ({"type": "correct", "seq": 9, "text": "x"}, "no caption 9"),
        ({"type": "replace", "find": " ", "replacement": "x"}, "needs some text"),
        ({"type": "replace", "find": "e", "replacement": "x" * 200, "whole_words": False}, "at most 2,000"),
        ({"type": "shift", "seconds": 1e9}, "at most a day"),
        ({"type": "paint"}, "not an edit"),
    ]:
        with pytest.raises(UsageError, match=message):
            await desk.edit(**fields)
    assert await desk.library.read("a") == before


async def test_search_crosses_captions_keeps_to_its_course_and_follows_changes(desk, store, on_disk):
    assert await desk.found("BOLTS-man") == [("a", 1)]
    assert await desk.found("end trophy") == [("a", 1), ("a", 2)]
    assert await desk.found("热力学") == [("a", 5)]
    assert await desk.found("angstrom") == await desk.found("%") == []
    assert [hit.text for hit in await desk.library.search("logic", "angstrom")] == ["Bolts, man! Ångström."]
    await desk.edit("remove", first=3, last=3)
    assert await desk.found("confidential") == []
    await desk.editor.delete("b")
    assert b"confidential" not in on_disk() and b"angstrom" not in on_disk()
    with pytest.raises(NoSuchLecture):
        await desk.library.read("b")


@pytest.mark.parametrize("format", ["srt", "vtt"])
@pytest.mark.parametrize("shift", [0, 61.5, -12])
async def test_an_untouched_export_imports_as_no_change(desk, format, shift):
    await desk.edit("shift", seconds=shift)
    before = await desk.library.read("a")
    data = (await desk.export(format)).replace("\n", "\r\n").encode("utf-16")
    await desk.editor.import_subtitles("a", data)
    after = await desk.library.read("a")
    assert (after.finals, after.timing) == (before.finals, before.timing)


async def test_edited_subtitles_bring_their_words_and_their_times(desk):
    await desk.edit("shift", seconds=60)
    cues = (await desk.export("vtt")).replace("End trophy", "<i>Entropy</i>").split("\n\n")
    cues = [cue for cue in cues if "confidential" not in cue]
    cues[-2] = (
        "NOTE by the lecturer\n\nlast\n00:01:33.000 --> 00:01:38.000 align:start\nThat is all for today."
    )
    await desk.edit("undo")
    outcome = await desk.editor.import_subtitles("a", "\n\n".join(cues).encode())
    assert await desk.texts() == ["Entropy never falls, said Bolts", TEXTS[1], "", *TEXTS[3:]]
    assert (outcome.changed, outcome.terms) == (2, ["Entropy"])
    exported = await desk.export()
    assert exported.startswith("1\n00:01:05,000") and "00:01:33,000 --> 00:01:38,000\nThat is" in exported
    await desk.edit("undo")
    assert await desk.texts() == TEXTS and (await desk.export()).startswith("1\n00:00:05,000")


async def test_a_cue_that_is_all_new_goes_by_its_time_and_a_part_leaves_the_rest(desk):
    part = (
        (await desk.export())
        .replace("My number is confidential.", "Something else entirely!")
        .split("\n\n")[:5]
    )
    await desk.editor.import_subtitles("a", "\n\n".join(part).encode())
    assert await desk.texts() == [*TEXTS[:2], "Something else entirely!", *TEXTS[3:]]


async def test_broken_subtitles_are_refused_and_change_nothing(desk):
    good, before = await desk.export(), await desk.library.read("a")
    for data, message in [
        (b"", "no cues"),
        ("\n".join(TEXTS).encode(), "no cues"),
        (random.Random(1).randbytes(4000), "cannot be read"),
        (good.replace("00:00:15,000 -->", "00:00:1x,000 -->").encode(), "after cue 3, are malformed"),
        (good.replace("00:00:05,000 -->", "5 -->").encode(), "first cue"),
        (good.replace("00:00:15,000 -->", "00:00:45,000 -->").encode(), "cue 4 ends before"),
        (b"1\n00:00:01,000 --> 00:00:02,000\nAnother lecture altogether\n", "Fewer than half"),
        (good.replace("Bolts", "Dvořák").encode("cp1250", "ignore"), "save it as UTF-8"),
        (good.encode() * 9000, "over 2 MB"),
    ]:
        with pytest.raises(UsageError, match=message):
            await desk.editor.import_subtitles("a", data)
    assert await desk.library.read("a") == before


async def test_any_damage_to_subtitles_is_refused_or_can_be_undone(desk):
    good, chance = (await desk.export()).encode(), random.Random(7)
    for _ in range(40):
        at = chance.randrange(len(good))
        data = good[:at] + chance.choice([b"", b"\n", b"9", b"-->"]) + good[at + chance.randrange(60) :]
        try:
            if (await desk.editor.import_subtitles("a", data)).undo:
                await desk.edit("undo")
        except UsageError:
            pass
        assert (await desk.export()).encode() == good
