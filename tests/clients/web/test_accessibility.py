"""Every page in every theme, by keyboard alone, and on the narrowest screen."""

import pytest
from playwright.async_api import expect

from tests.clients.web.classroom import audit, lines
from tests.daemon.outputs.services import Service

pytestmark = pytest.mark.asyncio(loop_scope="module")

NARROW = {"viewport": {"width": 320, "height": 568}}
LONG = "Pneumonoultramicroscopicsilicovolcanoconiosis"
CONTROLS = ":is(a[href], button, input, select, textarea, summary, [tabindex='0']):visible:not(:disabled)"


async def tab_to(page, control):
    for _ in range(50):
        if await control.evaluate("(node) => node === document.activeElement"):
            await expect(control).to_be_in_viewport()
            await expect(control).not_to_have_css("outline-style", "none")
            return
        await page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {control}")


async def use(page, name):
    await tab_to(page, page.get_by_role("button", name=name, exact=True))
    await page.keyboard.press("Enter")


async def give_a_lecture(room):
    await room.command("start-lecture", name=f"{LONG} and its causes")
    await room.command("note", text=f"[{LONG}]")
    await room.command("correct", seq=1, text=LONG)
    await room.command("note", text="[question from the room]")
    await room.say("one two", "three four")


async def test_the_readers_page(room):
    await give_a_lecture(room)
    page = await room.reader(**NARROW)
    await room.say("five six", finish=False)
    await expect(page.locator(".tentative")).to_have_text("six")
    await audit(page)

    await use(page, "Search")
    await page.keyboard.type("three")
    await expect(page.locator("mark")).to_have_text("three")
    await audit(page)
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("button", name="Search")).to_be_focused()

    await use(page, "Mark this line")
    await page.keyboard.type("Ask about this")
    await expect(page.locator(".marked.noted")).to_have_count(1)
    await use(page, "I can't follow the captions")
    await use(page, "Download")
    await audit(page)
    await page.keyboard.press("Escape")

    await use(page, "Display")
    await use(page, "Larger text")
    await page.keyboard.type("   ")
    await expect(page.locator("#size")).to_have_text("175%")
    await tab_to(page, page.get_by_role("radio", name="Legible"))
    await page.keyboard.press("ArrowRight")
    await expect(page.locator("html")).to_have_attribute("data-typeface", "system")
    await audit(page)

    await tab_to(page, page.get_by_role("region", name="Captions"))
    await expect(page.locator("#display")).to_be_hidden()
    await page.keyboard.press("End")
    await page.keyboard.press("PageUp")
    await use(page, "Back to live")
    await expect(page.get_by_text("three four")).to_be_in_viewport()

    overlay = await room.reader({"mode": "overlay"}, **NARROW)
    await audit(overlay)


async def test_the_console(room):
    await give_a_lecture(room)
    await room.command("add-meeting", url=room.enter_context(Service("teams")).url)
    page = await room.console(**NARROW)
    await expect(lines(page)).to_have_count(4)
    for summary in await page.locator("summary").all():
        await tab_to(page, summary)
        await page.keyboard.press("Enter")
    await expect(page.locator("#lectures h3")).to_have_count(1)
    for control in await page.locator(CONTROLS).all():
        await tab_to(page, control)
    await audit(page)

    await use(page, "Correct last caption")
    await audit(page, ["dark"])
    await page.keyboard.type(" Carnot\n")
    await expect(page.locator("#notes")).to_be_focused()
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("button", name="Add “Carnot” to the glossary")).to_be_focused()
    await use(page, "End lecture")
    await audit(page)
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("button", name="End lecture")).to_be_focused()

    await page.set_viewport_size({"width": 1280, "height": 720})
    await use(page, "Pause captions")
    await expect(page.locator("#pause")).to_have_text("Resume captions")
    await audit(page, ["light"])


async def test_the_join_page_and_the_question_before_it(lesson):
    page = await lesson.open(f"{lesson.daemon.url}join", **NARROW)
    await expect(page.get_by_label("Access code")).to_be_focused()
    await audit(page)
    await page.keyboard.type(f"{(await lesson.link()).rpartition('=')[2]}\n")
    await expect(page.locator("#qr")).to_be_visible()
    await audit(page)
