"""Getting in, and getting back in."""

import signal
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.async_api import expect

from tests.clients.web.classroom import Classroom, Network, lines
from tests.support.browser import wait_for_state
from tests.support.mosquitto import Mosquitto, Relay

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def enter(page, label, text):
    await page.get_by_label(label, exact=True).fill(text)
    await page.keyboard.press("Enter")


async def test_a_student_joins_by_what_the_projector_shows(lesson):
    await lesson.say("one two")
    console = await lesson.console()
    async with console.context.expect_page() as opened:
        await console.get_by_role("link", name="Show join page").click()
    projector = await opened.value
    await expect(projector.locator("#qr")).not_to_have_js_property("naturalWidth", 0)
    await expect(projector.get_by_role("alert")).to_contain_text("--lan")

    student = await lesson.open(f"http://{await projector.locator('#link').inner_text()}")
    await enter(student, "Access code", "WRONG")
    await expect(student.get_by_role("dialog")).to_contain_text("That code is wrong")
    await expect(student.locator("#answer[aria-invalid=true]")).to_have_value("WRONG")
    await expect(lines(student)).to_have_count(0)
    await enter(student, "Access code", (await projector.locator("#code").inner_text()).lower())
    await expect(lines(student)).to_have_text(["one two"])
    await expect(console.locator("#viewers")).to_have_text("1 reader")

    await student.reload()
    await expect(lines(student)).to_have_text(["one two"])


async def test_a_renewed_code_shuts_out_the_old_link_but_loses_no_text(lesson):
    student, console = await lesson.reader(), await lesson.console()
    old = await console.locator("#code").inner_text()
    await lesson.say("one")
    await expect(lines(student)).to_have_text(["one"])
    await console.get_by_role("button", name="Renew code").click()
    await console.get_by_role("dialog").get_by_role("button", name="Renew code").click()
    await expect(student.get_by_role("dialog")).to_be_visible()

    await lesson.say("two")
    await expect(lines(console)).to_have_text(["one", "two"])
    await expect(lines(student)).to_have_text(["one"])
    await expect(console.locator("#code")).not_to_have_text(old)
    await enter(student, "Access code", await console.locator("#code").inner_text())
    await expect(lines(student)).to_have_text(["one", "two"])


async def test_the_console_takes_only_the_token_and_never_shows_it(lesson):
    (code,) = parse_qs(urlsplit(await lesson.link()).query)["code"]
    page = await lesson.open(f"{lesson.daemon.url}console?code={code}#token={code}")
    await expect(page.get_by_role("dialog")).to_contain_text("That token is wrong")
    await enter(page, "Token", "not a token")
    await enter(page, "Token", lesson.daemon.token)
    await expect(page.locator("#lecture-name")).to_have_text("Unnamed lecture")

    linked = await lesson.console()
    assert lesson.daemon.token not in linked.url + await linked.content()
    await linked.reload()
    await expect(linked.locator("#lecture-name")).to_have_text("Unnamed lecture")


async def test_several_rooms_are_offered_and_a_code_opens_only_its_own(browser, tmp_path):
    settings = tmp_path / "rooms.toml"
    settings.write_text("""
        rooms.main = {code = "MAINCODE"}
        rooms.lab = {code = "LABSCODE", title = "<i>Lab</i>", input = "remote"}
    """)
    async with Classroom(browser, tmp_path, "--config", settings) as room:
        page = await room.open(f"{room.daemon.url}?code=MAINCODE")
        await page.get_by_label("Room", exact=True).select_option(label="<i>Lab</i>")
        await page.get_by_role("button", name="Continue").click()
        await enter(page, "Access code", "LABSCODE")
        await expect(page.locator("h1")).to_have_text("<i>Lab</i>")

        await page.goto(f"{room.daemon.url}?room=attic")
        await expect(page.locator("#notice")).to_contain_text("no room called “attic”")


async def test_a_dead_network_and_a_killed_daemon_leave_no_gap_and_no_repeat(room):
    network = await room.enter_async_context(Network(room.daemon))
    console, student = await room.console(), await room.open("about:blank")
    await student.clock.install()
    await student.goto(f"{network.url}?{urlsplit(await room.link()).query}")
    await room.say("one", "two")
    await expect(lines(student)).to_have_text(["one", "two"])

    network.cut = True
    await room.say("three")
    await room.command("correct", seq=1, text="One, corrected.")
    await expect(lines(console)).to_have_count(3)
    await student.clock.fast_forward(30_000)
    await wait_for_state(student, "Disconnected")

    await room.daemon.stop(signal.SIGKILL)
    await wait_for_state(console, "Disconnected")
    await console.get_by_role("button", name="Pause captions").click()
    await expect(console.locator("#problem")).to_contain_text("not done")
    await room.daemon.start()
    await expect(console.locator("#problem")).to_contain_text("connection is back")
    await room.say("four")
    network.cut = False
    for page in (student, console):
        await expect(lines(page)).to_have_text(["One, corrected.", "two", "three", "four"])
    await room.say("five")
    await expect(lines(student)).to_have_text(["One, corrected.", "two", "three", "four", "five"])


async def test_a_reader_on_a_relay_outlasts_it_and_sees_the_room_die(browser, tmp_path):
    async with (
        Mosquitto(tmp_path) as broker,
        Classroom(browser, tmp_path, *broker.flags) as room,
        Relay(tmp_path, *broker.flags) as relay,
    ):
        await room.say("one")
        student = await room.open(f"{relay.url}?{urlsplit(await room.link()).query}")
        await expect(lines(student)).to_have_text(["one"])
        await relay.stop(signal.SIGKILL)
        await room.say("two")
        await relay.start()
        await room.say("three")
        await expect(lines(student)).to_have_text(["one", "two", "three"])
        await room.daemon.stop(signal.SIGKILL)
        await wait_for_state(student, "Offline")
        await expect(lines(student)).to_have_text(["one", "two", "three"])


async def test_a_phone_that_wakes_does_not_trust_its_old_connection(lesson):
    network = await lesson.enter_async_context(Network(lesson.daemon))
    student = await lesson.open("about:blank")
    await student.clock.install(time=0)
    await student.goto(f"{network.url}?{urlsplit(await lesson.link()).query}")
    await lesson.say("one")
    await expect(lines(student)).to_have_text(["one"])
    network.cut = True
    await student.clock.set_system_time(3600)
    on_waking = await student.evaluate("""() => {
        document.dispatchEvent(new Event("visibilitychange"));
        return document.getElementById("state").textContent;
    }""")
    assert on_waking == "Disconnected"


async def test_a_restart_with_nothing_stored_keeps_what_was_read(browser, tmp_path):
    async with Classroom(browser, tmp_path, env={"CAPTIOND_STORE": "false"}) as room:
        student = await room.reader()
        await room.say("one", "two")
        await expect(lines(student)).to_have_count(2)
        await room.daemon.stop()
        await room.daemon.start()
        await room.say("three")
        await expect(lines(student)).to_have_text(["one", "two", "three"])
