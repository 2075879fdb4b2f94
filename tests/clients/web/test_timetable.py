"""Classes that begin and end by the clock, as students, lecturers and the operator see them."""

import re
import time

import pytest
from playwright.async_api import expect

from tests.clients.web.classroom import PHONE, audit, button, confirm, downloaded, lines, press
from tests.clients.web.courses import CourseLesson, TermDaemon, listed, stored
from tests.support.browser import wait_for_state
from tests.support.courses import give_lecture
from tests.support.daemon import Daemon, until
from tests.support.mosquitto import Mosquitto, Relay

pytestmark = pytest.mark.asyncio(loop_scope="module")


def record(page):
    """Return a list that fills with all that the page's sockets receive from now on."""
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    return frames


async def listening(page):
    """Between the things that a test says, its pipe has no sound at all."""
    await expect(page.locator("#state")).to_have_text(re.compile("Live|No audio"))


async def test_two_classes_back_to_back_with_a_student_of_each(browser, tmp_path):
    async with TermDaemon(tmp_path) as daemon, CourseLesson(browser, daemon) as hall:
        optics, ethics = await hall.open("about:blank", **PHONE), await hall.open("about:blank")
        frames = {"optics": record(optics), "ethics": record(ethics)}
        for course, page in (("optics", optics), ("ethics", ethics)):
            await page.goto((await hall.course(course)).link)
            await wait_for_state(page, "No class")
        await expect(optics.locator("#notice")).to_contain_text("The next class begins")
        await hall.say("secret")

        began = int(time.time())
        daemon.plan(("Optics", began, began + 3000))
        lecturer = await hall.lecturer()
        await listening(optics)
        await hall.say("one two")
        await expect(lines(optics)).to_have_text(["one two"])

        await lecturer.reload()
        await lecturer.get_by_role("link", name="Open the console").click()
        await expect(lines(lecturer)).to_have_text(["one two"])
        await expect(lecturer.locator("#class-times")).to_contain_text("Until")
        await expect(lecturer.locator("#transcripts-card")).to_be_hidden()
        await expect(lecturer.locator("#renew")).to_be_hidden()
        times = await lecturer.locator("#class-times").text_content()
        await press(lecturer, "10 more minutes")
        await expect(lecturer.locator("#class-times")).not_to_have_text(times)
        await audit(lecturer, ["light"])
        await press(lecturer, "Pause captions")
        await wait_for_state(optics, "Paused")

        # Set only now, so that a slow machine cannot miss the first class. Neither the pause nor the
        # extension outlasts it.
        change = int(time.time()) + 4
        daemon.plan(("Optics", began, change), ("Ethics", change, change + 3000))
        await listening(ethics)
        assert time.time() >= change
        await wait_for_state(optics, "No class")
        await wait_for_state(lecturer, "Not your class")
        await hall.say("three four")
        await expect(lines(ethics)).to_have_text(["three four"])
        for page in (optics, lecturer):
            await expect(lines(page)).to_have_text(["one two"])
        assert "three four" not in "".join(frames["optics"])
        assert "one two" not in "".join(frames["ethics"])
        assert "secret" not in "".join(frames["optics"] + frames["ethics"])

        await press(optics, "Download")
        _, text = await downloaded(optics, ".html")
        assert "one two" in text
        assert "three four" not in text
        await press(optics, "Lectures")
        await expect(listed(optics)).to_have_text(["Optics"])
        await audit(optics, ["dark"])

        # The operator gives the room back by hand, and the pages that were left open follow.
        operator = await hall.open(f"{daemon.url}rooms#token={daemon.token}")
        await expect(operator.locator(".class")).to_contain_text("EthicsUntil")
        await expect(operator.locator("td.readers")).to_have_text("1")
        await audit(operator, ["light"])
        await operator.get_by_role("link", name="main").click()
        await expect(lines(operator)).to_have_text(["three four"])
        await press(operator, "New lecture")
        await operator.get_by_label("Name of the lecture").fill("Revision")
        await operator.get_by_role("dialog").get_by_label("Course").select_option("Optics")
        await confirm(operator, "Start lecture")
        await expect(optics.locator("h1")).to_have_text("Revision")
        await hall.say("five")
        await expect(lines(optics)).to_have_text(["one two", "five"])
        await expect(lines(lecturer)).to_have_text(["one two", "five"])
        await expect(button(lecturer, "End lecture")).to_be_visible()
        await press(lecturer, "End lecture")
        await confirm(lecturer, "End lecture")
        await wait_for_state(optics, "No class")
        assert "five" not in "".join(frames["ethics"])


async def test_a_student_chooses_between_two_rooms_of_one_course(browser, tmp_path):
    settings = tmp_path / "captiond.toml"
    settings.write_text('[courses.Optics]\n[rooms.east]\ninput = "remote"\n[rooms.west]\ninput = "remote"\n')
    async with (
        Daemon(tmp_path, "--config", settings, input=None) as daemon,
        CourseLesson(browser, daemon) as hall,
    ):
        for room in ("east", "west"):
            async with daemon.console(room) as console:
                await give_lecture(console, "optics", f"Lab {room}", f"[{room}]", end=False)
        page = await hall.student(**PHONE)
        for room in ("east", "west"):
            await page.get_by_label("Your room").select_option(room)
            await expect(page.locator("h1")).to_have_text(f"Lab {room}")
            await expect(lines(page).last).to_have_text(f"[{room}]")
        await audit(page, ["light"])


async def test_a_relay_serves_the_course_and_every_room(browser, tmp_path):
    past = stored("a" * 12, ["Light bends at a surface."], name="Refraction")
    async with Mosquitto(tmp_path) as broker:
        daemon = TermDaemon(tmp_path / "hall", "--mqtt", broker.url, lectures=[past])
        daemon.plan(("Optics", time.time() - 60, time.time() + 3000))
        relay = Relay(tmp_path / "relay", "--mqtt", broker.url, "--data-dir", tmp_path / "relay" / "data")
        async with daemon, relay, CourseLesson(browser, relay) as campus:
            await until(campus.course)
            student = await campus.student()
            await daemon.say("one two")
            await expect(lines(student)).to_have_text(["one two"])
            lecture = f"v1/courses/optics/lectures/{'a' * 12}"

            async def copied():
                return (await relay.get(lecture, headers=relay.as_operator)).is_success

            await until(copied)
            await press(student, "Lectures")
            await student.get_by_role("link", name="Refraction").click()
            await expect(lines(student)).to_have_text(["Light bends at a surface."])

            operator = await campus.open(f"{relay.url}rooms", **PHONE)
            await expect(operator.locator(".class")).to_contain_text("Optics")
            await operator.get_by_text("Courses", exact=True).click()
            await operator.get_by_label("Token", exact=True).fill(relay.token)
            await operator.keyboard.press("Enter")
            await expect(operator.get_by_role("link", name="Students' link: Optics")).to_be_visible()
            await daemon.stop()
            await expect(operator.locator("#summary")).to_have_text("1 room needs attention")
            await expect(operator.locator(".status")).to_have_text("Offline")
            await audit(operator, ["dark"])
