import os
import time

import pytest

from captiond.daemon.rooms import room
from captiond.daemon.storage import clock as storage_clock
from captiond.daemon.storage import store as store_module
from captiond.daemon.storage.async_store import AsyncStore
from tests.support.term import Clock


@pytest.fixture
def clock(monkeypatch):
    """The wall clock, which only the test moves. Nothing waits for a microphone or for the disk."""
    clock = Clock(0.0)
    monkeypatch.setattr(time, "time", clock)
    monkeypatch.setattr(storage_clock, "latest", clock)
    monkeypatch.setattr(room, "_IN_FLIGHT_S", 0)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(store_module, "_PRAGMAS", "PRAGMA synchronous=OFF; PRAGMA secure_delete=ON")
    return clock


@pytest.fixture
async def store(tmp_path):
    (tmp_path / "data").mkdir()
    opened = AsyncStore(tmp_path / "data")
    await opened.open()
    yield opened
    await opened.close(60)
