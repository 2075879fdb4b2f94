import asyncio
from types import SimpleNamespace

from prometheus_client import CollectorRegistry

from captiond.daemon.apis.recognition import Recognition
from captiond.daemon.settings.serve import Settings
from tests.support.apis import KEY, RATE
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


async def test_the_apis_are_off_without_a_key_and_wait_for_the_model(tmp_path, config):
    (tmp_path / "hold").touch()
    async with Daemon(tmp_path, *config(""), env={"SCRIPTED_HOLD": tmp_path / "hold"}, ready=False) as daemon:

        async def refusal():
            response = await daemon.get(f"v1/audio/transcriptions?token={KEY}", "POST")
            return response.status_code, response.json()["error"]["message"]

        assert await refusal() == (404, "The speech APIs are off; set CAPTIOND_API_KEY to turn them on.")
    async with Daemon(tmp_path, "--api-key", KEY, env=daemon.env, ready=False) as daemon:
        assert (await refusal())[0] == 503
