"""What a reader can do besides read: mark, download, float, embed, and say that they cannot follow."""

import json
import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.async_api import expect

from tests.clients.web.classroom import PHONE, Classroom, button, downloaded, lines, press, screen
from tests.support.browser import wait_for_state
from tests.support.daemon import until

pytestmark = pytest.mark.asyncio(loop_scope="module")

NOTE = (
    "Read chapter four before Thursday, do the first five exercises at its end, and bring your questions " * 2
)

# How much of the floating video is not its background.
INK = """() => {
    const video = document.pictureInPictureElement;
    const pen = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    pen.drawImage(video, 0, 0);
    const { data } = pen.getImageData(0, video.videoHeight / 2, video.videoWidth, video.videoHeight / 2);
    return data.filter((value, index) => index % 4 === 0 && value < 100).length;
}"""


async def test_marks_and_notes_stay_in_the_browser_and_in_its_downloads(lesson):
    page, sent = await lesson.open("about:blank", has_touch=True, **PHONE), []
    page.on("request", lambda request: sent.append(f"{request.url} {request.post_data}"))
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    await page.goto(await lesson.link())
    for text in ("First.", "Second.", "p < 0.05"):
        await lesson.command("note", text=text)
    await page.get_by_text("First.", exact=True).tap()
    await press(page, "Unmark")
    await page.get_by_text("Second.", exact=True).tap()
    await page.get_by_label("Private note").fill("<b>ask</b> Sadi")
    await lesson.command("correct", seq=int(await lines(page).nth(1).get_attribute("data-seq")), text="2nd.")
    await page.reload()
    await expect(page.locator(".marked")).to_have_text(["2nd."])

    await lesson.command("start-lecture", name="Engines")
    await expect(page.locator("h1")).to_have_text("Engines")
    await press(page, "Download")
    _, text = await downloaded(page, "Text")
    assert re.fullmatch(r"First\.\n★ \[0:\d\d\] 2nd\.\n    My note: <b>ask</b> Sadi\np < 0\.05\n", text)
    finals = json.loads((await downloaded(page, ".json"))[1])["finals"]
    assert [final.get("note") for final in finals] == [None, "<b>ask</b> Sadi", None]
    assert re.search(r"\n3\n00:00:\d\d,\d{3} --> .*\np < 0\.05\n\n", (await downloaded(page, ".srt"))[1])
    assert (await downloaded(page, ".vtt"))[1].endswith("\np &lt; 0.05\n\n")
    await lesson.say("one")
    await expect(lines(page)).to_have_count(4)
    assert re.search(r"First.*\nEngines, .*\none\n", (await downloaded(page, "Text"))[1], re.DOTALL)

    await page.reload()
    await press(page, "Download")
    _, text = await downloaded(page, "Marked lines")
    assert "2nd.\n    My note: <b>ask</b> Sadi" in text and "First" not in text
    assert "Sadi" not in "".join(sent)


async def test_with_no_connection_the_text_on_screen_can_still_be_saved(lesson):
    page = await lesson.reader()
    await page.route("**/transcript.*", lambda route: route.abort())
    await press(page, "Download")
    await page.get_by_role("button", name="Text").click()
    await expect(page.locator("#download-problem")).to_contain_text("no connection")
    await lesson.command("note", text="On screen.")
    await expect(lines(page)).to_have_count(1)
    assert (await downloaded(page, "Text"))[1] == "On screen.\n"


async def test_doubtful_words_are_underlined_on_request(lesson):
    page, sockets = await lesson.open("about:blank"), []
    await page.route_web_socket(
        "**/captions*", lambda socket: sockets.append(socket) or socket.connect_to_server()
    )
    await page.goto(await lesson.link())
    await expect(page.locator("body[data-state]")).to_be_attached()
    words = [
        {"text": "the", "confidence": 0.9},
        {"text": "sell", "confidence": 0.2},
        {"text": "sell", "confidence": 0.8},
    ]
    final = {
        "seq": 9999,
        "text": "the sell sell",
        "start": 1,
        "kind": "speech",
        "revision": 0,
        "words": words,
    }
    sockets[0].send(json.dumps({"type": "final", **final}))
    await expect(page.locator(".doubtful")).to_have_css("text-decoration-line", "none")
    await press(page, "Display")
    await page.get_by_label("Underline doubtful words").check()
    await expect(page.locator(".doubtful")).to_have_css("text-decoration-style", "wavy")
    await press(page, "Search")
    await page.keyboard.insert_text("ll se")
    await expect(page.locator("mark")).to_have_text("ll se")
    await expect(page.locator(".doubtful")).to_have_text(["se", "ll"])
    sockets[0].send(json.dumps({"type": "correction", "seq": 9999, "text": "the cell", "revision": 1}))
    await expect(page.locator(".doubtful")).to_have_count(0)


async def test_the_console_shows_that_a_reader_cannot_follow(lesson):
    console, page = await lesson.console(), await lesson.reader(**PHONE)
    await button(page, "I can't follow the captions").dblclick()
    await expect(button(page, "Lecturer told")).to_be_disabled()
    await expect(console.locator("#cannot-follow")).to_have_text("1 reader cannot follow the captions.")
    assert (await console.title()).startswith("Cannot follow")


@pytest.mark.parametrize("height", [720, 110])
async def test_the_overlay_gives_time_to_read_a_long_note(lesson, height):
    page = await lesson.open("about:blank", **screen(900, height))
    await page.clock.install()
    await page.goto(f"{await lesson.link()}&mode=overlay")
    await expect(page.locator("body[data-state]")).to_be_attached()
    note = page.locator("#long-note")
    await lesson.command("note", text=NOTE)
    await lesson.say("one two", "three")
    await expect(lines(page)).to_have_text(["one two", "three"])
    await expect(note).to_have_text(NOTE)
    await expect(note).to_be_in_viewport(ratio=0.99)
    read_to = []
    while await note.is_visible():
        read_to.append(await note.evaluate("(box) => (box.scrollTop + box.clientHeight) / box.scrollHeight"))
        await page.clock.run_for(2000)
    assert len(read_to) >= 5 and read_to[-1] > 0.95

    await lesson.command("pause")
    await page.reload()
    await wait_for_state(page, "Paused")
    await expect(lines(page)).to_have_count(0)


@pytest.mark.parametrize(
    "without",
    ["", "delete window.documentPictureInPicture; delete Document.prototype.pictureInPictureEnabled"],
)
async def test_captions_float_in_a_window_of_their_own(lesson, without):
    page = await lesson.reader({"theme": "dark"})
    await page.evaluate(without)
    async with page.context.expect_page() as opened:
        await press(page, "Floating window")
    window = await opened.value
    assert await page.evaluate("Boolean(window.documentPictureInPicture?.window)") == (not without)
    await lesson.say(*["one two three four five six"] * 30, "<b>bold</b>")
    await expect(lines(window).last).to_have_text("<b>bold</b>")
    await expect(lines(window).last).to_be_in_viewport(ratio=1)
    await expect(window.locator("body")).to_have_css("background-color", "rgb(20, 24, 27)")
    await lesson.command("pause")
    await expect(window.get_by_text("has paused captions")).to_be_visible()
    await press(page, "Floating window")
    await expect(button(page, "Floating window")).to_have_attribute("aria-pressed", "false")


@pytest.fixture
def course_site(tmp_path):
    """Another site, which serves the files in `tmp_path`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        Thread(target=site.serve_forever, args=[0.02], daemon=True).start()
        yield site.server_port
        site.shutdown()


async def test_over_plain_http_captions_float_as_a_video_and_listed_sites_embed_them(
    browser, tmp_path, course_site
):
    settings = tmp_path / "room.toml"
    settings.write_text(
        f'allowed_hosts = ["lectern.test"]\nframe_ancestors = ["http://course.test:{course_site}"]'
    )
    async with Classroom(browser, tmp_path, "--lan", "--config", settings) as room:
        base = f"http://lectern.test:{room.daemon.port}/"
        link = f"{base}?{(await room.link()).partition('?')[2]}"
        page = await room.open(link)
        assert not await page.evaluate("isSecureContext")
        await press(page, "Floating window")
        await expect(button(page, "Floating window")).to_have_attribute("aria-pressed", "true")
        assert await page.evaluate(INK) == 0
        await room.say("one two three")
        await until(lambda: page.evaluate(INK))
        await press(page, "Floating window")
        await expect(page.locator("video")).to_have_count(0)

        frames = f'<iframe src="{link}" width=600 height=400></iframe><iframe src="{base}console"></iframe>'
        (tmp_path / "course.html").write_text(frames)
        async with await browser.new_context() as context:  # Here a breach of policy is the right result.
            course = await context.new_page()
            await course.goto(f"http://course.test:{course_site}/course.html")
            reader, console = course.frames[1:]
            await expect(lines(reader)).to_have_text(["one two three"])
            await lines(reader).click()
            await expect(reader.locator(".marked")).to_have_count(1)
            assert await console.locator("#pause").count() == 0
            await course.goto(f"http://other.test:{course_site}/course.html")
            assert await course.frames[1].locator("#captions").count() == 0
