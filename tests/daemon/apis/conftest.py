import asyncio

import pytest

from tests.support import tiny
from tests.support.apis import KEY
from tests.support.daemon import Daemon, until

SETTINGS = """
api_max_sockets = 3
api_max_uploads = 2
api_upload_mb = 4
api_upload_minutes = 2
"""


@pytest.fixture(scope="package")
def shared_daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apis")
    (folder / "settings.toml").write_text(SETTINGS)
    flags = ("--config", folder / "settings.toml")
    daemon = Daemon(folder, *flags, model=tiny.RNNT, input="remote", env={"CAPTIOND_API_KEY": KEY})
    with asyncio.Runner() as runner:
        runner.run(daemon.__aenter__())
        yield daemon
        runner.run(daemon.stop())
    for secret in ("Traceback", "raised", "never retrieved", KEY, "second law"):
        assert secret not in daemon.log


@pytest.fixture
async def daemon(shared_daemon):
    """One with a real model and small limits. Every test must leave it with no work."""

    async def is_idle():
        metrics = await shared_daemon.metrics()
        return not any(metrics[f"captiond_api_{name}"] for name in ("sockets", "uploads", "upload_bytes"))

    yield shared_daemon
    await until(is_idle)
