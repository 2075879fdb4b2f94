"""What the lecturer does, and what the students then see."""

import json

import pytest
from playwright.async_api import expect

from tests.clients.web.classroom import MARKUP, Classroom, confirm, downloaded, lines, press
from tests.daemon.outputs.services import SECRET, Service
from tests.support import scripted
from tests.support.browser import wait_for_state

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def correct(console, line, text):
    await lines(console).nth(line).click()
    await console.locator("#corrected").fill(text)
    await console.keyboard.press("Enter")
    await expect(console.locator("#correction")).to_be_hidden()


async def test_what_is_said_while_paused_reaches_no_page_and_no_download(lesson):
    console, student = await lesson.console(), await lesson.open("about:blank")
    frames = []
    student.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    await student.goto(await lesson.link())
    await lesson.say("one")
    await expect(lines(student)).to_have_text(["one"])

    await console.get_by_role("button", name="Pause captions").dblclick()
    await wait_for_state(student, "Paused")
    await lesson.say("secret secret")
    # Far more than a pipe holds: once this is sent, the daemon has taken in the words before it.
    await lesson.daemon.send(scripted.silence(30))
    await press(console, "[video]")
    await press(console, "Resume captions")
    await expect(student.locator("#state")).not_to_have_text("Paused")
    await lesson.say("two")
    for page in (student, console):
        await expect(lines(page)).to_have_text(["one", "[video]", "two"])
    await press(student, "Download")
    _, text = await downloaded(student, ".json")
    assert "two" in text
    assert "secret" not in text + "".join(frames)


async def test_a_correction_reaches_readers_transcript_and_glossary(lesson):
    console, student = await lesson.console(), await lesson.reader()
    await lesson.say("one two three", "four", "five")
    await expect(lines(console)).to_have_count(3)
    await console.get_by_text("Glossary", exact=True).click()
    await console.locator("#glossary").fill("R2D2")

    await correct(console, 0, "One Entropy, three.")
    await expect(lines(student).first).to_have_text("One Entropy, three.")
    await expect(console.locator("#terms .primary")).to_have_text(["Add “Entropy” to the glossary"])
    await press(console, "Add “Entropy” to the glossary")
    await expect(console.locator("#glossary")).to_have_value("R2D2\nEntropy\n")
    await press(console, "Save glossary")
    await expect(console.locator("#glossary-problem")).to_contain_text("cannot spell R2D2")

    await press(console, "Correct last caption")
    await press(console, "Earlier")
    await press(console, "Withdraw")
    await lesson.say("entropy")
    expected = ["One Entropy, three.", "five", "Entropy"]
    await expect(lines(student)).to_have_text(expected)
    await expect(lines(await lesson.reader())).to_have_text(expected)
    await press(student, "Download")
    _, text = await downloaded(student, ".txt")
    assert text.split() == " ".join(expected).split()


async def test_lectures_are_named_ended_downloaded_and_deleted(room):
    console, student = await room.console(), await room.reader()
    for name, words in [("Heat", "one"), ("Work", "two"), ("Engines", "three")]:
        await press(console, "New lecture")
        await console.keyboard.insert_text(name)
        await console.keyboard.press("Enter")
        await expect(student.locator("h1")).to_have_text(name)
        await room.say(words)
        await expect(lines(student).last).to_have_text(words)
    await expect(lines(student)).to_have_text(["two", "three"])
    await press(console, "End lecture")
    await confirm(console, "End lecture")
    await wait_for_state(student, "Ended")

    await console.get_by_text("Transcripts", exact=True).click()
    await expect(console.locator("#lectures h3")).to_have_text(["Engines", "Work", "Heat"])
    _, subtitles = await downloaded(console, "Download Heat as vtt")
    assert subtitles.startswith("WEBVTT")
    assert subtitles.split()[-1] == "one"
    await press(console, "Delete Work")
    await confirm(console, "Cancel")
    await press(console, "Delete Heat")
    await confirm(console, "Delete")
    await expect(console.locator("#lectures h3")).to_have_text(["Engines", "Work"])


async def test_a_meeting_is_added_watched_and_removed(lesson):
    zoom, console = lesson.enter_context(Service("zoom")), await lesson.console()
    meeting, summary = console.locator("#outputs li"), console.locator("#outputs-state")
    await console.get_by_text("Meetings", exact=True).click()
    await console.get_by_label("Caption URL").fill(f"{lesson.daemon.url}nothing")
    await press(console, "Send captions")
    await expect(console.locator("#meeting-problem")).not_to_be_empty()

    await console.get_by_label("Caption URL").fill(zoom.url)
    await press(console, "Send captions")
    await expect(meeting).to_contain_text("Waiting")
    await expect(console.locator("#meeting-problem")).to_be_empty()
    await expect(console.get_by_label("Caption URL")).to_have_value("")
    await lesson.say("one two")
    await expect(summary).to_have_text("Sending")
    assert zoom.texts == ["one two"]

    zoom.answer = 503
    await lesson.say("three")
    await expect(summary).to_have_text("Retrying")
    assert SECRET not in await console.content()
    await meeting.get_by_role("button", name="Remove").click()
    await expect(meeting).to_have_count(0)


async def test_markup_stays_text_everywhere(browser, tmp_path):
    settings = tmp_path / "room.toml"
    settings.write_text(f"title = '{MARKUP}'")
    async with Classroom(browser, tmp_path, "--config", settings) as room:
        console, student = await room.console(), await room.reader({"mode": "screen-reader"})
        projector = await room.open(await console.locator("#join").get_attribute("href"))
        await room.command("start-lecture", name=MARKUP)
        await room.command("set-glossary", text="<u>1</u>")
        await room.say("<b>bold</b>", "one")
        await expect(lines(console)).to_have_count(2)
        await console.locator("#note").fill(MARKUP)
        await console.keyboard.press("Enter")
        await correct(console, 1, "a<i>b</i>c")
        await room.say("<b>bold</b>", finish=False)
        await console.get_by_text("Transcripts", exact=True).click()
        await press(student, "Search")
        await student.keyboard.insert_text("<script>")

        await expect(student.locator("mark")).to_have_text("<script>")
        await expect(console.locator("#terms .primary")).to_contain_text("a<i>b</i>c")
        await expect(console.locator("#glossary-problem")).to_contain_text("<u>1</u>")
        await expect(console.locator("#lectures h3")).to_have_text([MARKUP])
        for page in (student, console):
            await expect(page.locator(".caption")).to_contain_text(
                ["<b>bold</b>", "a<i>b</i>c", MARKUP, "<b>bold</b>"]
            )
        for page in (student, console, projector):
            await expect(page.locator("#title")).to_have_text(MARKUP)
            await expect(page.locator("body :is(b, i, u, script, img:not(#qr))")).to_have_count(0)

        await press(student, "Download")
        _, subtitles = await downloaded(student, ".vtt")
        assert "&lt;script" in subtitles
        assert "<" not in subtitles
        _, document = await downloaded(student, ".json")
        assert json.dumps(MARKUP) in json.dumps(json.loads(document))
