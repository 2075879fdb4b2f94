"""The reader's page, while a lecture goes on."""

import json

import pytest
from playwright.async_api import expect

from tests.clients.web.classroom import PHONE, Classroom, lines, settle
from tests.support.browser import wait_for_state
from tests.support.daemon import until

pytestmark = pytest.mark.asyncio(loop_scope="module")

THREE_HOURS = [
    f"Caption {number} says that heat flows from a hot body to a cold one." for number in range(2700)
]
THREE_HOURS[15:17] = ["The engine was thought up by Émile", "Clapeyron, after Carnot."]

RECORD_ANNOUNCEMENTS = """() => {
    window.heard = [];
    const live = '[aria-live], [role="log"], [role="status"], [role="alert"]';
    new MutationObserver((changes) => {
        for (const { target, addedNodes } of changes) {
            if (!target.closest(live) || target.closest("#state, #notice")) continue;
            heard.push(...[...addedNodes].map((node) => node.textContent));
        }
    }).observe(document.body, { subtree: true, childList: true });
}"""

WORD_PLACES = """(words) => {
    const line = [...document.querySelectorAll(".caption:not([hidden])")].at(-1);
    const text = document.createTreeWalker(line, NodeFilter.SHOW_TEXT).nextNode();
    return words.map((word) => {
        const range = new Range();
        range.setStart(text, text.data.indexOf(word));
        range.setEnd(text, text.data.indexOf(word) + word.length);
        const { x, y, width } = range.getBoundingClientRect();
        return [x, y, width].map(Math.round);
    });
}"""


async def top_of(locator):
    await settle(locator.page)
    return (await locator.bounding_box())["y"]


async def test_three_hours_can_be_read_from_the_start_and_stay_put(browser, tmp_path):
    async with Classroom(browser, tmp_path, stored=THREE_HOURS) as room:
        page = await room.reader(**PHONE)
        back = page.get_by_role("button", name="Back to live")
        await expect(lines(page)).to_have_count(len(THREE_HOURS))
        await expect(lines(page).last).to_be_in_viewport()
        await expect(back).to_be_hidden()

        await page.mouse.move(160, 300)
        await page.mouse.wheel(0, -900)
        await expect(back).to_be_visible()
        being_read = lines(page).nth(2690)
        place = await top_of(being_read)
        await room.command("correct", seq=3, text="A far longer caption than before. " * 8)
        await room.say("one two three", "four five six")
        await expect(lines(page).last).to_have_text("four five six")
        assert await top_of(being_read) == pytest.approx(place, abs=1)

        await page.locator("#scroller").press("Home")
        await expect(lines(page).first).to_be_in_viewport()
        await back.click()
        await room.say(*["seven eight"] * 12, "entropy")
        await expect(lines(page).last).to_have_text("entropy")
        await expect(lines(page).last).to_be_in_viewport(ratio=1)
        await expect(back).to_be_hidden()

        await page.get_by_role("button", name="Search").click()
        await page.keyboard.insert_text("emile clapeyron")
        await expect(page.locator("mark")).to_have_text(["Émile", "Clapeyron"])
        await expect(page.locator("mark").first).to_be_in_viewport()
        await page.locator("#sought").fill("caption 26")
        await page.keyboard.press("Enter")
        await expect(page.locator("#matches")).to_have_text(f"110 of 111: {THREE_HOURS[2698]}")
        await page.keyboard.press("Escape")
        await expect(page.locator("mark")).to_have_count(0)


@pytest.mark.parametrize(("opening", "passages"), [("The", 21), ("and", 20)])
async def test_stable_words_hold_still_while_the_guess_changes(browser, tmp_path, opening, passages):
    async with Classroom(browser, tmp_path, stored=THREE_HOURS[:20]) as room:
        page, sockets = await room.open("about:blank", **PHONE), []
        await page.route_web_socket(
            "**/captions*", lambda socket: sockets.append(socket) or socket.connect_to_server()
        )
        await page.goto(await room.link())
        await expect(lines(page)).to_have_count(20)
        stable = f"{opening} 𝛽 law of heat says"

        async def places(text, **fields):
            sockets[0].send(json.dumps({"seq": 21, "text": text, **fields}))
            await expect(page.locator(".caption:not([hidden])").last).to_have_text(text)
            await settle(page)
            return await page.evaluate(WORD_PLACES, [opening, "heat", "says"])

        guess = " that it is a very long way from one end to the other"
        first = await places(stable + guess, type="partial", stable=len(stable))
        assert await page.locator(".tentative").text_content() == guess
        assert await places(f"{stable} so", type="partial", stable=len(stable)) == first
        assert await places(f"{stable} no.", type="final", start=90, kind="speech", revision=0) == first
        await expect(page.locator(".passage:visible")).to_have_count(passages)


async def test_the_page_follows_through_turning_and_resizing(browser, tmp_path):
    async with Classroom(browser, tmp_path, stored=THREE_HOURS[:80]) as room:
        page = await room.reader(**PHONE)
        for width, height in [(568, 320), (1920, 1080), (320, 568)]:
            await page.set_viewport_size({"width": width, "height": height})
            await room.command("note", text=f"At {width}.")
            await expect(page.get_by_text(f"At {width}.")).to_be_in_viewport(ratio=1)
        await room.command("correct", seq=70, text="")
        await room.command("start-lecture", name="Engines")
        await room.say("one")
        await expect(page.get_by_text("one", exact=True)).to_be_in_viewport(ratio=1)
        await expect(page.get_by_role("button", name="Back to live")).to_be_hidden()


async def test_a_screen_reader_hears_each_final_once_and_keeps_its_focus(room):
    await room.say("one")
    page = await room.reader()
    await expect(lines(page)).to_have_text(["one"])
    await page.keyboard.press("Tab")
    await expect(page.locator("#announce")).to_contain_text("Off")
    await page.keyboard.press("Enter")
    await expect(page.locator("#announce")).to_contain_text("On")
    await page.reload()
    await page.evaluate(RECORD_ANNOUNCEMENTS)
    await expect(lines(page)).to_have_text(["one"])
    await expect(page.locator("#announcer")).to_be_empty()
    await page.get_by_role("button", name="Download").focus()

    await room.say("two three", finish=False)
    await expect(page.locator(".partial")).to_have_text("two three")
    assert "three" not in await page.locator("body").aria_snapshot()
    await room.say("four")
    await expect(lines(page)).to_have_count(2)
    await room.command("correct", seq=2, text="Two, three, four.")
    await expect(lines(page).last).to_have_text("Two, three, four.")
    await room.daemon.stop()
    await room.daemon.start()
    await room.say("five")
    await expect(lines(page)).to_have_count(3)
    said, corrected, gap, last = await page.evaluate("heard")
    assert (said, corrected, last) == ("two three four", "Correction: Two, three, four.", "five")
    assert "not captioned" in gap
    await expect(page.get_by_role("button", name="Download")).to_be_focused()


async def test_choices_apply_and_are_remembered(lesson):
    await lesson.say("one")
    page = await lesson.reader(color_scheme="dark")

    async def look():
        return await lines(page).first.evaluate("""(line) => {
            const { color, fontSize, fontFamily, letterSpacing } = getComputedStyle(line);
            return [color, fontSize, fontFamily, letterSpacing];
        }""")

    await expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    before = await look()
    await page.get_by_role("button", name="Display").click()
    await page.get_by_role("button", name="Larger text").click()
    for choice in ("Contrast", "Serif", "Wide"):
        await page.get_by_role("radio", name=choice).check()
    chosen = await look()
    assert all(old != new for old, new in zip(before, chosen, strict=True))
    await page.reload()
    assert await look() == chosen

    await page.evaluate("""localStorage["captiond.preferences.1"] = '{"size": -1, "theme": 7'""")
    await page.reload()
    assert await look() == before


async def test_the_overlay_is_two_lines_on_nothing_and_clears_in_silence(lesson):
    page = await lesson.open("about:blank", color_scheme="dark")
    await page.clock.install()
    await page.goto(f"{await lesson.link()}&mode=overlay")
    for text in ("one", "two", "three"):
        await lesson.command("note", text=text)
    await expect(lines(page).last).to_have_text("three")
    for line in (1, 2):
        await expect(lines(page).nth(line)).to_be_in_viewport(ratio=0.9)
    await expect(lines(page).first).not_to_be_in_viewport(ratio=0.1)
    for part in ("html", "body"):
        await expect(page.locator(part)).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    await expect(page.locator("html")).to_have_css("color-scheme", "normal")
    await page.clock.fast_forward(10_000)
    await expect(lines(page)).to_have_count(0)


@pytest.fixture
def impatient_pipe(monkeypatch):
    monkeypatch.setenv("SCRIPTED_STALL_S", "1")


async def test_every_fault_is_put_in_words_and_the_screen_stays_on(impatient_pipe, room):
    page = await room.open("about:blank")
    # As in Safari, the first request must come during a tap.
    await page.add_init_script("""addEventListener("pointerdown", () => (window.tapped = true));
        navigator.wakeLock.request = async () => {
            if (!window.tapped) throw new DOMException("No gesture", "NotAllowedError");
            return (window.lock = { released: false, async release() { this.released = true; } });
        };""")
    await page.goto(await room.link())
    await room.say("one")
    await wait_for_state(page, "No audio")
    await expect(page.locator("#notice")).to_contain_text("Tell the lecturer")
    await page.locator("h1").click()
    await until(lambda: page.evaluate("window.lock?.released === false"))

    await room.command("end-lecture")
    await wait_for_state(page, "Ended")
    await until(lambda: page.evaluate("lock.released"))
    await room.command("resume")
    room.keep_humming()
    await wait_for_state(page, "Live")
    await expect(page.locator("#notice")).to_be_hidden()
    await room.say("hang")
    await wait_for_state(page, "Behind")
    await room.daemon.stop()
    await wait_for_state(page, "Disconnected")
