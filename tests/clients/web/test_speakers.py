"""Speakers and sounds, wherever the pages show text."""

import json

import pytest
from msgspec.structs import replace
from playwright.async_api import expect

from captiond.daemon.storage.rows import FinalRow
from captiond.protocol import Correction
from tests.clients.web.classroom import MARKUP, PHONE, audit, confirm, lines, press
from tests.clients.web.courses import CourseLesson, TermDaemon, stored
from tests.clients.web.script import Script, announced, written_by

pytestmark = pytest.mark.asyncio(loop_scope="module")


def names(page):
    return page.locator(".speaker")


def hold_a_seminar(script):
    script.say("Heat flows", "downhill", speaker="Lecturer")
    script.say("but why", speaker="Audience", turn=True)
    script.say("[applause]", kind="sound", sound="applause")
    script.say("please?", speaker="Audience")
    script.say("because", turn=True)


async def test_each_turn_is_a_paragraph_with_a_name(lesson):
    script = Script()
    page = await script.open(lesson, {"announce": "true"}, **PHONE)
    hold_a_seminar(script)
    paragraphs = [
        "Lecturer: Heat flows downhill",
        "Audience: but why",
        "[applause]",
        "please?",
        ">> New speakerbecause",
    ]
    await expect(page.locator(".passage:visible")).to_have_text(paragraphs)
    await expect(announced(page)).to_have_text(
        [
            "Lecturer: Heat flows",
            "downhill",
            "Audience: but why",
            "Sound: [applause]",
            "please?",
            "New speaker: because",
        ]
    )
    script.begin("it must", speaker=MARKUP, turn=True)
    await expect(page.locator(".passage:visible").last).to_have_text(f"{MARKUP}: it must")
    await audit(page, ["light"])
    script.begin("")

    await press(page, "Search")
    await page.keyboard.insert_text("audience")
    await expect(page.locator("#matches")).to_have_text("1 of 1: Audience: but why")
    await press(page, "Download")
    text = "Lecturer: Heat flows\ndownhill\nAudience: but why\n[applause]\nplease?\n>> because\n"
    assert (await written_by(page, "txt"))[1] == text
    _, subtitles = await written_by(page, "vtt")
    assert "<v Lecturer>Lecturer: Heat flows\n" in subtitles and "<v Lecturer>downhill\n" in subtitles
    assert json.loads((await written_by(page, "json"))[1])["finals"][3]["sound"] == "applause"

    # The name moves on from a withdrawn caption, and goes when two speakers turn out to be one.
    script.send(Correction(3, "", 1))
    await expect(page.locator(".passage:visible").nth(2)).to_have_text("Audience: please?")
    script.send(Correction(5, "please?", 1, "model", speaker="Lecturer"))
    await expect(names(page)).to_have_text(["Lecturer:", ">> New speaker"])
    await expect(announced(page).last).to_have_text("A caption was withdrawn.")


async def test_the_overlay_and_the_floating_window_have_the_name_in_the_line(lesson):
    for query in ({"mode": "overlay"}, {}):
        script = Script()
        page = await script.open(lesson, query)
        if not query:
            async with page.context.expect_page() as opened:
                await press(page, "Floating window")
            page = await opened.value
        hold_a_seminar(script)
        script.say("Thank you.", speaker="Audience", turn=True)
        await expect(names(page).last).to_have_text("Audience:")
        await expect(names(page).last).to_have_css("font-weight", "700")
        await expect(names(page).last).to_have_css("display", "inline")
        for shown in (names(page).nth(2), names(page).last, lines(page).last):
            await expect(shown).to_be_in_viewport(ratio=0.9)


async def test_speakers_and_sounds_are_corrected_after_class(browser, tmp_path):
    lecture, *rows = stored("a" * 12, ["Light bends.", "Why?", "And how?", "[music]", "Like this."])
    heard = [{"speaker": "Speaker 1"}, {"turn": True}, {}, {"kind": "sound"}, {"speaker": "Speaker 2"}]
    rows = [
        FinalRow(row.lecture, replace(row.final, **fields)) for row, fields in zip(rows, heard, strict=True)
    ]
    async with (
        TermDaemon(tmp_path, lectures=[[lecture, *rows]]) as daemon,
        CourseLesson(browser, daemon) as hall,
    ):
        page = await hall.editor("a" * 12, **PHONE)
        await lines(page).nth(1).click()
        await page.locator("#corrected").fill("But why?")
        await page.get_by_label("Speaker", exact=True).fill("Audience")
        await audit(page, ["light"])
        await press(page, "Save correction")
        await expect(names(page)).to_have_text(["Speaker 1:", "Audience:", "Speaker 2:"])
        await expect(page.locator("[data-revision]")).to_have_text(["But why?"])

        await lines(page).nth(3).click()
        await expect(page.locator("#speaker-field")).to_be_hidden()
        await page.locator("#corrected").fill("[applause]")
        await page.keyboard.press("Enter")
        await page.get_by_label("Name of Speaker 1").fill("Lecturer")
        await page.keyboard.press("Enter")
        await expect(names(page).first).to_have_text("Lecturer:")
        await page.get_by_label("Name of Speaker 2").fill("Lecturer")
        await page.keyboard.press("Enter")
        await confirm(page, "Merge")
        await expect(page.locator("#speakers input")).to_have_count(2)
        text = (await (await hall.course()).get(f"/lectures/{'a' * 12}/transcript.txt")).text
        assert (
            text == "Lecturer: Light bends.\nAudience: But why?\nAnd how?\n[applause]\nLecturer: Like this.\n"
        )
        await press(page, "Undo")
        await expect(names(page)).to_have_text(["Lecturer:", "Audience:", "Speaker 2:"])
