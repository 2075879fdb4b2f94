"""A course's stored lectures: a student reads them, and the lecturer corrects them."""

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.clients.web.classroom import MARKUP, PHONE, audit, button, confirm, downloaded, lines, press
from tests.clients.web.courses import CourseLesson, TermDaemon, listed, stored
from tests.support.browser import wait_for_state

pytestmark = pytest.mark.asyncio(loop_scope="module")

LONG, DRAFT, RECORDED, ETHICS = (letter * 12 for letter in "abcd")
FILLER = [f"This is sentence {number}." for number in range(30)]
HEARD = [
    "Today we meet frenel, and his lens.",
    "Is the microphone on?",
    "Can you hear me at the back?",
    "The car no cycle is for next week, and so is the car",
    "no limit on frenels.",
]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def daemon(tmp_path_factory):
    lectures = [
        stored(LONG, [*FILLER, f"Huygens {MARKUP}", *FILLER], name=MARKUP, started="2026-10-05T08:00:00Z"),
        stored(DRAFT, HEARD, {"frenel,", "back?"}, name="Lenses", started="2026-10-06T08:00:00Z"),
        stored(
            RECORDED, ["Mirrors reflect.", "Prisms split."], name="Mirrors", started="2026-10-07T08:00:00Z"
        ),
        stored(ETHICS, ["Huygens had duties."], course="ethics", name="Duty"),
    ]
    async with TermDaemon(tmp_path_factory.mktemp("term"), lectures=lectures) as daemon:
        yield daemon


@pytest_asyncio.fixture(loop_scope="module")
async def hall(browser, daemon):
    async with CourseLesson(browser, daemon) as hall:
        yield hall


async def test_a_student_searches_reads_and_downloads_the_course(hall):
    page = await hall.student(**PHONE)
    await expect(listed(page)).to_have_text(["Mirrors", "Lenses", MARKUP])
    await audit(page, ["light"])
    _, text = await downloaded(page, ".txt")
    assert "Prisms split." in text
    assert "duties" not in text

    await page.get_by_label("Search all lectures").fill("huygens")
    results = page.get_by_role("list", name="Matches").get_by_role("link")
    await expect(results).to_have_count(1)
    await results.click()
    await wait_for_state(page, "Past lecture")
    await expect(page.locator("h1")).to_have_text(MARKUP)
    await expect(page.locator("mark")).to_have_text(f"Huygens {MARKUP}")
    await expect(page.locator("mark")).to_be_in_viewport()
    await audit(page, ["light"])

    await press(page, "Search")
    await page.keyboard.type("sentence 7.")
    await expect(page.locator("#matches")).to_contain_text("1 of 2")
    await page.keyboard.press("Enter")
    await expect(page.locator("#matches")).to_contain_text("2 of 2")
    await press(page, "Download")
    async with page.expect_download() as pending:
        await page.get_by_role("button", name=".docx").click()
    assert (await (await pending.value).path()).read_bytes().startswith(b"PK")

    await press(page, "Lectures")
    await page.get_by_role("link", name="Back to the course").click()
    await wait_for_state(page, "No class")


async def test_the_lecturer_corrects_a_lecture_and_takes_it_back(hall):
    page = await hall.editor(DRAFT)
    await expect(lines(page)).to_have_text(HEARD)
    await page.get_by_role("button", name="Next doubtful word (2)").click()
    await audit(page, ["light"])
    await page.keyboard.type("Fresnel\n")
    await expect(lines(page).first).to_have_text("Today we meet Fresnel, and his lens.")
    await expect(page.get_by_role("button", name="Next doubtful word (1)")).to_be_focused()
    await press(page, "Add “Fresnel” to the glossary")
    await expect(page.locator("#done")).to_contain_text("is in the course's glossary")

    await page.get_by_label("Find", exact=True).fill("frenel")
    await expect(page.locator("#matches")).to_have_text("No matches")
    await page.get_by_label("Find", exact=True).fill("car no")
    await expect(page.locator("#matches")).to_have_text("1 of 2")
    await page.get_by_label("Replace with").fill("Carnot")
    await press(page, "Replace all")
    ending = ["The Carnot cycle is for next week, and so is the Carnot", "limit on frenels."]
    await expect(lines(page)).to_have_text(["Today we meet Fresnel, and his lens.", *HEARD[1:3], *ending])

    await lines(page).nth(1).click()
    await press(page, "Select a passage")
    await page.get_by_text(HEARD[2]).click()
    await press(page, "Remove 2 captions")
    await expect(lines(page)).to_have_count(3)
    _, text = await downloaded(page, ".txt")
    assert "Fresnel" in text
    assert "microphone" not in text
    await press(page, "Undo")
    await expect(lines(page)).to_have_count(5)

    await lines(page).nth(1).click()
    await page.locator("#corrected").fill("Mine.")
    theirs = {"type": "correct", "seq": 2, "text": MARKUP}
    path = f"v1/courses/optics/lectures/{DRAFT}/edits"
    (await hall.daemon.get(path, "POST", json=theirs, headers=hall.daemon.as_operator)).raise_for_status()
    await page.keyboard.press("Enter")
    await expect(page.locator("#correction-problem")).to_contain_text(MARKUP)
    await page.keyboard.press("Enter")
    await expect(page.locator("#correction")).to_be_hidden()
    await page.reload()
    await expect(lines(page)).to_have_text(
        ["Today we meet Fresnel, and his lens.", "Mine.", HEARD[2], *ending]
    )

    await page.get_by_role("link", name="Lectures").click()
    await expect(page.locator("#glossary")).to_have_value("Fresnel\n")


async def test_holding_back_renaming_and_subtitles(hall):
    page = await hall.editor(RECORDED, **PHONE)
    await press(page, "Hold back")
    await expect(page.locator("#visibility")).to_have_text("Held back")
    student = await hall.student()
    await expect(listed(student)).to_have_text(["Lenses", MARKUP])

    await page.get_by_role("heading", name="Subtitles").click()
    await page.get_by_label("Shift, in seconds").fill("60")
    await press(page, "Shift subtitles")
    await expect(page.locator("#shifted")).to_have_text("+60 s")
    _, subtitles = await downloaded(page, ".srt")
    assert "00:01:05,000 -->" in subtitles

    async def upload(text):
        file = {"name": "edited.srt", "mimeType": "text/plain", "buffer": text.encode()}
        await page.get_by_label("Import edited subtitles").set_input_files(file)

    await upload("These are my notes.")
    await expect(page.locator("#subtitles-problem")).to_contain_text("Nothing was changed")
    await audit(page, ["dark"])
    await upload(subtitles.replace("split", "disperse"))
    await expect(lines(page)).to_have_text(["Mirrors reflect.", "Prisms disperse."])
    await expect(page.locator("#subtitles-problem")).to_be_empty()

    await press(page, "Rename")
    await page.keyboard.type("Prisms\n")
    await expect(page.locator("h1")).to_have_text("Prisms")
    await press(page, "Undo")
    await expect(page.locator("h1")).to_have_text("Mirrors")
    await press(page, "Release to students")
    await expect(button(page, "Hold back")).to_be_visible()
    await student.reload()
    await student.get_by_role("link", name="Mirrors").click()
    await expect(lines(student)).to_have_text(["Mirrors reflect.", "Prisms disperse."])


async def test_the_lecturer_runs_the_course(hall):
    student, page = await hall.student("ethics"), await hall.lecturer("ethics", **PHONE)
    assert "token" not in page.url
    await page.locator("#glossary").fill("Kant\n")
    await press(page, "Save glossary")
    await expect(page.locator("#glossary-size")).to_have_text("1 term")
    await page.get_by_text("Settings", exact=True).click()
    await page.get_by_label("Hold back each new lecture").check()
    await page.get_by_label("Language of the lectures").fill("not a language")
    await press(page, "Save settings")
    await expect(page.locator("#settings-problem")).to_contain_text("language")
    await page.get_by_label("Language of the lectures").fill("de")
    await press(page, "Save settings")
    await expect(page.locator("#settings-state")).to_have_text("Saved")
    await audit(page, ["contrast"])

    old = await page.locator("#code").text_content()
    await press(page, "Renew code")
    await confirm(page, "Renew code")
    await expect(page.locator("#code")).not_to_have_text(old)
    await expect(student.get_by_role("dialog")).to_contain_text("has been replaced")
    await student.goto(await page.locator("#link").get_attribute("href"))
    await expect(student.get_by_role("dialog")).to_have_count(0)
    await expect(listed(student)).to_have_text(["Duty"])
    await student.goto(await page.locator("#join").get_attribute("href"))
    await expect(student.locator("#code")).to_have_text(await page.locator("#code").text_content())
    await expect(student.locator("#qr")).not_to_have_js_property("naturalWidth", 0)

    await press(page, "Renew the lecturer's link")
    await confirm(page, "Renew link")
    await expect(page.get_by_role("dialog", name="Keep this link")).to_be_visible()
    await expect(page.get_by_role("dialog")).to_contain_text((await hall.course("ethics")).token)
    await page.reload()
    await expect(page.locator("#hold")).to_be_checked()
    await expect(page.locator("#language")).to_have_value("de")
    await page.get_by_role("link", name="Duty").click()
    await press(page, "Delete this lecture")
    await confirm(page, "Delete")
    await expect(page.get_by_text("There are no lectures to read yet.")).to_be_visible()
