import pytest

import captiond
from tests.support import whisper


@pytest.fixture(scope="session")
def base():
    return captiond.from_pretrained(whisper.BASE, language="en")


@pytest.fixture(scope="session")
def sentence(lecture):
    return lecture[int(11.1 * 16_000) : 14 * 16_000]
