import pytest
from playwright.async_api import expect

from tests.clients.web.classroom import Classroom, lines

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_open_pages_follow_a_detected_language(browser, tmp_path):
    async with Classroom(browser, tmp_path, "--language", "auto") as room:
        reader, overlay = await room.reader(), await room.reader({"mode": "overlay"})
        console = await room.console()
        await room.say("مرحبا")
        for page in (reader, overlay, console):
            await expect(page.locator("#captions:lang(ar) .caption[data-seq]:lang(ar)")).to_have_css(
                "direction", "rtl"
            )
            await expect(page.locator("#state:lang(en)")).to_have_css("direction", "ltr")

        await room.say("熵 熵", "增。", "熵")
        await expect(lines(reader)).to_have_count(4)
        assert await reader.locator(".batch .passage:lang(zh)").all_text_contents() == ["熵熵增。", "熵"]
        await expect(lines(reader).first).to_have_css("direction", "rtl")
        await reader.get_by_role("button", name="Search").click()
        await reader.locator("#sought").fill("熵增")
        await expect(reader.locator("mark")).to_have_text(["熵", "增"])
