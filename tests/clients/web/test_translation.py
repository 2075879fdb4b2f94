"""Reading in another language."""

import pytest
from playwright.async_api import expect

from captiond.protocol import Correction, Translation
from tests.clients.web.classroom import PHONE, audit, button, downloaded, lines, press
from tests.clients.web.courses import CourseLesson, TermDaemon, stored
from tests.clients.web.script import Script, announced, written_by
from tests.daemon.outputs.services import Service
from tests.support.daemon import until

pytestmark = pytest.mark.asyncio(loop_scope="module")

OFFERED = ("de", "ar")
GERMAN, ARABIC = "Wärme fließt fünfzehn Meter.", "تتدفق الحرارة خمسة عشر مترا."


async def test_a_reader_chooses_a_language_and_keeps_their_marks(lesson):
    script = Script(translations=OFFERED)
    page = await script.open(lesson, **PHONE)
    script.say("Heat flows", "fifteen metres.", speaker="Lecturer")
    script.say("And then", speaker="Lecturer")
    await lines(page).nth(1).click()
    await press(page, "Done")
    await press(page, "Language")
    await expect(page.locator("#languages label")).to_have_text(["English (original)", "Deutsch", "العربية"])
    await page.get_by_role("radio", name="العربية").check()
    await until(lambda: script.languages == [None, "ar"])
    script.send(Translation(2, "ar", ARABIC, 0, 1))
    script.begin("it stops")
    await expect(lines(page)).to_have_text([ARABIC, "And then"])
    await expect(page.locator(".partial:lang(en)")).to_have_css("direction", "ltr")
    await expect(page.locator(".marked:lang(ar)")).to_have_css("direction", "rtl")
    await expect(page.locator(".speaker:visible")).to_have_text(["Lecturer:"])
    await expect(page.locator("#translation-notice")).to_have_text("ترجمة آلية · Machine translation")
    await expect(page.locator(".original")).to_be_hidden()
    await page.get_by_label("Show the original under it").check()
    await expect(page.locator(".original:visible:lang(en)")).to_have_text("Heat flows fifteen metres.")
    await audit(page, ["light", "contrast"])

    await page.get_by_role("radio", name="Deutsch").check()
    await until(lambda: script.languages[-1] == "de")
    script.send(Translation(2, "de", GERMAN, 0, 1))
    await press(page, "Search")
    await page.keyboard.insert_text("met")
    await expect(page.locator("#matches")).to_contain_text("2 of 2")
    await press(page, "Download")
    name, text = await written_by(page, "txt")
    assert name.endswith("-de.txt") and "machine translation" in text
    assert text.endswith(f"★ [0:03] Lecturer: {GERMAN}\nAnd then\n")

    await page.reload()
    await until(lambda: script.languages[3:] == [None, "de"])
    script.hello["translations"] = ()
    await page.goto(f"{page.url}&language=fr")
    await expect(page.locator("#translation-notice")).to_have_text(
        "This room has no translation into French."
    )
    await expect(button(page, "Language")).to_be_hidden()


async def test_translations_follow_corrections_and_are_announced_once(lesson):
    script = Script(translations=OFFERED)
    page = await script.open(lesson, {"language": "de-AT", "announce": "true"})
    script.say("Heat flows", "fifteen metres.", speaker="Lecturer")
    script.send(Translation(2, "de", GERMAN, 0, 1))
    await expect(lines(page)).to_have_text([GERMAN])
    script.send(Correction(1, "The heat flows", 1, "model"), Translation(2, "de", f"Die {GERMAN}", 1, 1))
    script.send(Translation(2, "de", GERMAN, 0, 1))
    await expect(lines(page)).to_have_text([f"Die {GERMAN}"])
    await expect(announced(page)).to_have_text([f"Lecturer: {GERMAN}"])
    await expect(announced(page)).to_have_attribute("lang", "de")

    script.send(
        Correction(2, "50 metres.", 1, "model"), Translation(2, "de", "Die Wärme fließt 50 Meter.", 2, 1)
    )
    await expect(page.locator(".changed:visible")).to_have_text(["50"])
    await expect(announced(page).last).to_have_text("Correction: Die Wärme fließt 50 Meter.")
    script.send(Correction(1, "", 2), Translation(2, "de", "", 3, 1))
    await expect(page.locator(".passage:visible")).to_have_text(["Lecturer: 50 metres."], use_inner_text=True)

    script.say("Nobody translates this.", speaker="Lecturer")
    await expect(lines(page)).to_have_count(2)
    await page.clock.fast_forward(12_000)
    await expect(announced(page)).to_have_count(4)
    await expect(announced(page).last).to_have_text("Nobody translates this.")


async def test_the_overlay_keeps_a_translation_in_view_while_speech_goes_on(lesson):
    script = Script(translations=OFFERED)
    page = await script.open(lesson, {"mode": "overlay", "language": "ar"})
    script.say("Heat flows fifteen metres.", speaker="Lecturer")
    script.begin("And it goes on " * 12)
    script.send(Translation(1, "ar", ARABIC, 0, 1))
    translation = page.locator("#translated p:lang(ar)")
    await expect(translation).to_have_text(f"Lecturer: {ARABIC}")
    await expect(translation).to_be_in_viewport(ratio=1)
    await expect(translation).to_have_css("direction", "rtl")
    await expect(page.locator(".partial")).to_be_in_viewport()
    await audit(page, ["dark"])
    script.begin("")
    script.send(Translation(1, "ar", "", 1, 1))
    await expect(page.locator("#translated")).to_be_hidden()


async def test_a_class_a_past_lecture_downloads_and_meetings_take_a_language(browser, tmp_path):
    past = stored("a" * 12, ["Mirrors reflect.", "Prisms split."], name="Mirrors")
    daemon = TermDaemon(tmp_path, "--translate", "de,fr", lectures=[past])
    async with daemon, CourseLesson(browser, daemon) as hall:
        await hall.command("start-lecture", course="optics")
        await hall.say(*["one two"] * 7)
        page = await hall.student()
        await expect(lines(page)).to_have_count(7)
        await press(page, "Language")
        await page.get_by_role("radio", name="Deutsch").check()
        await expect(lines(page).first).to_contain_text("de: ONE TWO")
        await hall.command("note", text="three")
        await page.reload()
        await expect(lines(page).first).to_contain_text("de: ONE TWO")
        await expect(lines(page).last).to_have_text("de: THREE")
        await press(page, "Download")
        assert "de: THREE" in (await downloaded(page, ".srt"))[1]

        await press(page, "Lectures")
        await page.get_by_role("link", name="Mirrors").click()
        await expect(lines(page)).to_have_text(["de: MIRRORS REFLECT.", "de: PRISMS SPLIT."])
        await expect(page.locator("#notice")).to_be_hidden()
        await press(page, "Language")
        await page.get_by_role("radio", name="English (original)").check()
        await expect(lines(page)).to_have_text(["Mirrors reflect.", "Prisms split."])

        console = await hall.console()
        await console.get_by_text("Meetings", exact=True).click()
        await console.locator("#meeting-url").fill(hall.enter_context(Service("teams")).url)
        await console.locator("#meeting-language").select_option(label="French (machine translation)")
        await press(console, "Send captions")
        await expect(console.locator("#outputs h3")).to_contain_text("(fr)")
        await console.get_by_text("Transcripts", exact=True).click()
        await console.get_by_label("Language of downloads").select_option("fr")
        assert "fr: PRISMS SPLIT." in (await downloaded(console, "Download Mirrors as txt"))[1]
