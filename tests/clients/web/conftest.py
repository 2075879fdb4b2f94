import pytest_asyncio

from tests.clients.web.classroom import Classroom, Lesson
from tests.support.browser import TEST_HOSTS, chromium


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium(*TEST_HOSTS) as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def room(browser, tmp_path):
    async with Classroom(browser, tmp_path) as room:
        yield room


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared_room(browser, tmp_path_factory):
    async with Classroom(browser, tmp_path_factory.mktemp("shared")) as room:
        yield room


@pytest_asyncio.fixture(loop_scope="module")
async def lesson(shared_room):
    """A new lecture on the module's one daemon, which is quicker than a `room`."""
    await shared_room.command("start-lecture")
    async with Lesson(shared_room.browser, shared_room.daemon) as lesson:
        yield lesson
