"""The console does only what was meant, loses no edit, and shows how things stand."""

import signal
import wave

import pytest
from playwright.async_api import expect

from tests.clients.web.classroom import PHONE, Classroom, button, downloaded, lines, press, uncovered
from tests.support import scripted
from tests.support.browser import wait_for_state

pytestmark = pytest.mark.asyncio(loop_scope="module")

LEAVING_IS_QUESTIONED = """() => !dispatchEvent(new Event("beforeunload", { cancelable: true }))"""


async def open_card(page, name):
    await page.get_by_text(name, exact=True).click()


async def test_a_double_press_is_one_press(lesson):
    console = await lesson.console(has_touch=True)
    await lesson.say("one", "two", "three")
    await expect(lines(console)).to_have_count(3)

    async def press_twice(name):
        """The second click comes when the form has gone, as it does from a hand."""
        box = await button(console, name).bounding_box()
        await console.mouse.click(box["x"] + 20, box["y"] + 20)
        await expect(console.locator("#correction")).to_be_hidden()
        await console.mouse.down(click_count=2)
        await console.mouse.up(click_count=2)

    await lines(console).first.click()
    await console.locator("#corrected").fill("1")
    await press_twice("Save correction")
    await lines(console).nth(1).click()
    await press_twice("Withdraw")
    await lines(console).last.click()
    await console.locator("#corrected").fill("Carnot")
    await console.keyboard.press("Enter")
    await expect(button(console, "Add “Carnot” to the glossary")).to_be_visible()
    await console.keyboard.press("Enter")
    await button(console, "[video]").dblclick()
    await button(console, "[lecturer]").evaluate("(marker) => [marker.click(), marker.click()]")
    await console.locator("#note").fill("That is all.")
    await console.keyboard.press("Enter")

    await expect(lines(console)).to_have_text(["1", "Carnot", "[video]", "[lecturer]", "That is all."])
    await expect(console.locator("#glossary-size")).to_have_text("0 terms")


async def test_an_edit_is_never_dropped_or_overwritten(lesson):
    console = await lesson.console(**PHONE)
    field, problem = console.locator("#corrected"), console.locator("#correction-problem")
    await lesson.say("one", "two")
    await lines(console).nth(1).click()
    for control in (field, button(console, "Save correction"), button(console, "Withdraw")):
        assert await uncovered(control)

    await field.fill("   ")
    await console.keyboard.press("Enter")
    await expect(problem).to_contain_text("choose Withdraw")
    await field.fill("mine")
    await press(console, "Earlier")
    await expect(problem).to_contain_text("Save or cancel")
    assert await console.evaluate(LEAVING_IS_QUESTIONED)

    await lesson.command(
        "correct", seq=int(await lines(console).last.get_attribute("data-seq")), text="theirs"
    )
    await expect(lines(console)).to_have_text(["one", "theirs"])
    await field.press("Enter")
    await expect(problem).to_contain_text("theirs")
    await expect(field).to_have_value("mine")
    await field.press("Enter")
    await expect(lines(console)).to_have_text(["one", "mine"])

    await open_card(console, "Meetings")
    await console.get_by_label("Caption URL").fill(f"{lesson.daemon.url}nothing")
    await console.keyboard.press("Enter")
    await expect(console.locator("#meeting-problem")).to_contain_text("not a link for captions")
    for part in ("#meeting-url", "#meeting-problem"):
        assert await uncovered(console.locator(part))

    await expect(lines(console).first).to_have_css("cursor", "pointer")
    await lesson.command("start-lecture")
    await expect(lines(console).first).to_have_css("cursor", "auto")


async def test_two_consoles_both_keep_their_glossary_edits(lesson):
    await lesson.command("set-glossary", text="Carnot\nJoule\n")
    first, second = await lesson.console(), await lesson.console()
    for console, text in [(first, "Carnot\nKelvin\n"), (second, "Carnot\nJoule\nClausius\n")]:
        await open_card(console, "Glossary")
        assert not await console.evaluate(LEAVING_IS_QUESTIONED)
        await console.locator("#glossary").fill(text)
        assert await console.evaluate(LEAVING_IS_QUESTIONED)

    await press(first, "Save glossary")
    await expect(first.locator("#glossary-state")).to_contain_text("Saved")
    await expect(second.locator("#glossary-state")).to_contain_text("now in your draft")
    await press(second, "Save glossary")
    await expect(first.locator("#glossary")).to_have_value("Carnot\nClausius\nKelvin\n")
    await expect(first.locator("#glossary-state")).not_to_contain_text("Saved")
    assert not await second.evaluate(LEAVING_IS_QUESTIONED)
    await lesson.command("set-glossary", text="")


async def test_a_pause_shows_as_pending_until_the_daemon_answers(lesson):
    console = await lesson.console()
    lesson.daemon.process.send_signal(signal.SIGSTOP)
    try:
        await press(console, "Pause captions")
        assert await console.locator("#state").text_content() == "Pausing…"
        assert "Not paused yet" in await console.locator("#notice").text_content()
    finally:
        lesson.daemon.process.send_signal(signal.SIGCONT)
    await wait_for_state(console, "Paused")
    await press(console, "New lecture")
    await expect(console.get_by_role("dialog")).to_contain_text("resumes captions")


async def test_the_transcripts_and_the_projector_keep_up(lesson):
    console = await lesson.open("about:blank")
    await console.clock.install()
    await console.goto(f"{lesson.daemon.url}console?room=main#token={lesson.daemon.token}")
    await open_card(console, "Transcripts")
    await press(console, "Rename")
    await console.keyboard.type("Энтропия für alle\n")
    item = console.locator("#lectures li", has_text="Энтропия")
    await expect(item).to_contain_text("0 captions")
    await lesson.say("one", "two")
    await expect(lines(console)).to_have_count(2)
    await lesson.command("correct", seq=int(await lines(console).last.get_attribute("data-seq")), text="")
    shown = console.locator(".caption[data-seq]:not([hidden])")
    await expect(lines(console)).to_have_count(1)
    await button(console, "Delete Энтропия für alle").focus()
    await console.clock.fast_forward(2000)
    await expect(item).to_contain_text(f" {await shown.count()} caption")
    await expect(button(console, "Delete Энтропия für alle")).to_be_focused()
    name, _ = await downloaded(console, "Download Энтропия für alle as txt")
    assert name.endswith("-Энтропия-für-alle.txt")

    async with console.context.expect_page() as opened:
        await console.get_by_role("link", name="Show join page").click()
    projector = await opened.value
    await expect(projector.locator("#lecture-name")).to_have_text("Энтропия für alle")
    old = await projector.locator("#code").text_content()
    await lesson.command("renew-code")
    await expect(console.locator("#code")).not_to_have_text(old)
    await expect(projector.locator("#code")).to_have_text(await console.locator("#code").text_content())

    await lesson.command("end-lecture")
    await lesson.command("delete-lecture", lecture=(await lesson.command("list-lectures"))[0]["id"])
    await console.clock.fast_forward(2000)
    await expect(item).to_have_count(0)
    await wait_for_state(await lesson.reader(), "Ended")


async def test_the_input_file_stays_among_the_microphones(browser, tmp_path):
    recording = tmp_path / "lecture.wav"
    with wave.open(str(recording), "wb") as file:
        file.setparams((1, 2, scripted.RATE, 0, "NONE", ""))
        file.writeframes(scripted.speech("one"))
    async with Classroom(browser, tmp_path, input=recording) as room:
        console = await room.console()
        microphone = console.get_by_label("Microphone", exact=True)
        await microphone.select_option("remote")
        await wait_for_state(console, "No audio")
        await microphone.select_option(str(recording))
        await expect(lines(console)).to_have_text(["one", "one"])
