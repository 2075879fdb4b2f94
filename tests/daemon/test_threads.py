import asyncio
import weakref
from contextlib import closing

from captiond.daemon.threads import Worker


class Audio:
    pass


async def test_an_idle_worker_holds_nothing_of_its_last_call():
    """What it held would outlast a pause, and be reported as a leak when the daemon stops."""
    loop, freed, audio = asyncio.get_running_loop(), asyncio.Event(), Audio()
    weakref.finalize(audio, loop.call_soon_threadsafe, freed.set).atexit = False
    with closing(Worker("test")) as worker:
        assert await worker.call(lambda given: given, audio) is audio
        del audio
        await asyncio.wait_for(freed.wait(), 10)
