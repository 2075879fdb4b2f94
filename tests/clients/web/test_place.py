"""The reader's place in a long lecture: on joining, turning the phone, searching and enlarging."""

import asyncio
import json

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.clients.web.classroom import (
    PHONE,
    Classroom,
    Lesson,
    button,
    lines,
    press,
    screen,
    settle,
    uncovered,
)
from tests.support.browser import wait_for_state

pytestmark = pytest.mark.asyncio(loop_scope="module")

STORED = [
    f"{'Caption' if n % 3 else 'and caption'} {n} says that heat flows{' far' * (n % 7)}" for n in range(450)
]

TOP_LINES = """() => {
    const { top } = document.getElementById("scroller").getBoundingClientRect();
    const onTopRow = ({ top: from, bottom }) => bottom > top && from < top + 40;
    return [...document.querySelectorAll("[data-seq]")]
        .filter((line) => onTopRow(line.getBoundingClientRect()))
        .map((line) => line.dataset.seq);
}"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def long_lecture(browser, tmp_path_factory):
    async with Classroom(browser, tmp_path_factory.mktemp("long"), stored=STORED) as room:
        await room.say("one")
        yield room


@pytest_asyncio.fixture(loop_scope="module")
async def lesson(long_lecture):
    async with Lesson(long_lecture.browser, long_lecture.daemon) as lesson:
        yield lesson


async def reader_of_all(lesson, query=None, **options):
    page = await lesson.reader(query, **options)
    await expect(lines(page).first).to_have_text(STORED[0])
    return page


async def turn(page, width, height):
    await page.set_viewport_size({"width": width, "height": height})
    await settle(page)


async def test_live_text_comes_before_the_history_and_is_not_moved_by_it(lesson):
    page, released, asked = await lesson.open("about:blank", **PHONE), asyncio.Event(), []

    async def hold(route):
        asked.append(route.request.url)
        if len(asked) == 1:
            await route.abort()
            return
        response = await route.fetch()
        fetched.set()
        await released.wait()
        await route.fulfill(response=response)

    fetched = asyncio.Event()
    await page.clock.install()
    await page.route("**/finals?*", hold)
    await page.goto(await lesson.link())
    await lesson.say("two")
    await expect(lines(page).last).to_have_text("two")
    await page.clock.fast_forward(3000)
    await fetched.wait()
    await lesson.command("correct", seq=440, text="Corrected while on its way.")
    await lesson.say("three")
    await expect(lines(page).last).to_have_text("three")
    assert await lines(page).count() < 10

    released.set()
    await expect(lines(page).first).to_have_text(STORED[0])
    texts = await lines(page).all_text_contents()
    assert texts[:450] == [*STORED[:439], "Corrected while on its way.", *STORED[440:]]
    await settle(page)
    assert await uncovered(lines(page).last)


async def test_a_page_that_was_away_for_long_gets_live_text_first(lesson):
    page, sockets = await lesson.open("about:blank"), []

    def connect(socket):
        sockets.append(socket.url)
        if len(sockets) > 1:
            socket.connect_to_server()
            return
        for message in [hello | {"last_seq": 3}, *first, {"type": "status", "state": "listening"}]:
            socket.send(json.dumps(message))
        closing.append(socket)

    async with lesson.daemon.viewer(after=0, code=(await lesson.link()).rpartition("=")[2]) as viewer:
        hello, first, closing = viewer.seen[0], viewer.finals[:3], []
    await page.route_web_socket("**/captions*", connect)
    await page.goto(await lesson.link())
    await expect(lines(page)).to_have_count(3)
    await closing[0].close()
    await expect(page.locator("[data-seq]")).to_have_count(len(viewer.finals))
    assert await page.locator("[data-seq]").all_text_contents() == [final["text"] for final in viewer.finals]
    assert f"after={hello['last_seq'] - 5}&" in sockets[-1]


async def test_turning_the_phone_keeps_the_line_on_top(lesson):
    page = await reader_of_all(lesson, **screen(390, 720))
    for keys in (["PageUp"], ["PageUp"] * 9, ["Home", "PageDown", "PageDown"]):
        for key in keys:
            await page.keyboard.press(key)
        reading = set(await page.evaluate(TOP_LINES))
        for size in [(844, 340), (390, 720)]:
            await turn(page, *size)
            assert reading & set(await page.evaluate(TOP_LINES))
        await expect(button(page, "Back to live")).to_be_visible()
    assert int(min(reading, key=int)) < 30
    await page.keyboard.press("End")
    assert await uncovered(lines(page).last)


async def test_the_newest_line_shows_at_the_largest_size_with_display_open(lesson):
    page = await reader_of_all(lesson, {"size": 300, "spacing": "wide"}, **PHONE)
    assert await page.locator("h1").evaluate("(heading) => heading.scrollWidth <= heading.clientWidth")
    await press(page, "Display")
    for size in [(320, 568), (390, 664), (568, 320)]:
        await turn(page, *size)
        assert await uncovered(lines(page).last), size
        await expect(page.locator("#display.more")).to_be_visible()
    await page.locator("#overlay-link").scroll_into_view_if_needed()
    await page.locator("#display").evaluate("(panel) => panel.scrollTo(0, panel.scrollHeight)")
    await expect(page.locator("#display.more")).to_be_hidden()


async def test_a_match_is_found_as_it_arrives_and_stays_in_view(lesson):
    page = await reader_of_all(lesson, {"size": 150}, **screen(568, 320))
    await press(page, "Search")
    await page.keyboard.insert_text("entropy")
    await expect(page.locator("#matches")).to_have_text("No matches")
    await lesson.say("entropy")
    await expect(page.locator("#matches")).to_contain_text("1 of 1")
    await lesson.say(*["four five six"] * 6, "entropy")
    await expect(page.locator("#matches")).to_contain_text("1 of 2")
    await lesson.command("pause")
    await wait_for_state(page, "Paused")
    for _ in range(2):
        await settle(page)
        assert await uncovered(page.locator("mark"))
        await page.keyboard.press("Enter")
    await lesson.command("resume")
