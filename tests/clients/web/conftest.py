import pytest_asyncio

from tests.clients.web.classroom import Classroom
from tests.support.browser import chromium


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def room(browser, tmp_path):
    async with Classroom(browser, tmp_path) as room:
        yield room
