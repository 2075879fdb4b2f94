import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import numpy as np
import pytest
from prometheus_client import CollectorRegistry

from captiond.daemon.apis import session
from captiond.daemon.apis.decoders import BareDecoder
from captiond.daemon.apis.recognition import Recognition
from captiond.daemon.settings.serve import Settings
from tests.support.apis import KEY, RATE, SAID, messages, model, room_finals, speech
from tests.support.daemon import Daemon


async def test_api_work_waits_for_a_room_that_is_behind_but_not_for_one_that_has_hung():
    captioner = SimpleNamespace(queued_samples=5 * RATE, done_s=3.0, hung=False, given_up=False)
    recognition = Recognition(Settings, {"main": SimpleNamespace(captioner=captioner)}, CollectorRegistry())

    async def step(live):
        async with recognition.turn(live=live):
            return captioner.done_s, captioner.hung

    for live, relief in [(True, (4.5, False)), (False, (4.5, False)), (True, (3.0, True))]:
        captioner.done_s, captioner.hung = 3.0, False
        waiting = asyncio.create_task(step(live))
        await asyncio.sleep(0)
        captioner.done_s, captioner.hung = relief
        assert await waiting == relief


async def test_a_live_socket_that_is_kept_waiting_skips_audio_and_keeps_its_clock(monkeypatch):
    captioner = SimpleNamespace(queued_samples=5 * RATE, done_s=0.0, hung=False, given_up=False)
    registry, clock, finals = CollectorRegistry(), SimpleNamespace(now=0.0), []
    monkeypatch.setattr(session, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(session, "connection_of", lambda _: None)
    recognition = Recognition(Settings, {"main": SimpleNamespace(captioner=captioner)}, registry)
    await recognition.start(model()._recogniser)
    sent = iter([*messages(np.tile(speech(), 2), RATE, 0.5), None])

    async def receive():
        await asyncio.sleep(0)
        while clock.now >= 8 and live.heard_s < clock.now - 1:  # The room has recovered.
            captioner.done_s = 5.0
            await asyncio.sleep(0.001)
        clock.now += 0.5
        data = next(sent)
        return (
            {"type": "websocket.receive", "bytes": data}
            if data
            else {"type": "websocket.disconnect", "code": 1000}
        )

    async def tell(new):
        finals.extend(new)

    socket = AsyncMock(path_params={}, receive=receive, state=Mock())
    live = session.Session(recognition, socket, BareDecoder(RATE), language=None, terms=(), lock_step=True)
    await live.run(SimpleNamespace(take=live.hear, tell=tell))
    assert registry.get_sample_value("captiond_api_dropped_audio_seconds_total") >= 6
    assert [final.text for final in finals[-2:]] == SAID
    assert finals[-1].end == pytest.approx(len(speech()) / RATE + room_finals()[-1].end, abs=0.2)


async def test_the_apis_are_off_without_a_key_and_wait_for_the_model(tmp_path, config):
    (tmp_path / "hold").touch()
    async with Daemon(tmp_path, *config(""), env={"SCRIPTED_HOLD": tmp_path / "hold"}, ready=False) as daemon:

        async def refusal():
            response = await daemon.get(f"v1/audio/transcriptions?token={KEY}", "POST")
            return response.status_code, response.json()["error"]["message"]

        assert await refusal() == (404, "The speech APIs are off; set CAPTIOND_API_KEY to turn them on.")
    async with Daemon(tmp_path, "--api-key", KEY, env=daemon.env, ready=False) as daemon:
        assert (await refusal())[0] == 503
