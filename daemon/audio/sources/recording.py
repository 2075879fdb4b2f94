"""A file, played at the pace of speech."""

import asyncio
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from captiond.daemon.audio.types import AudioSink
from captiond.daemon.threads import Worker
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.audio.conditioning import Channels
from captiond.streaming.audio.media import read_audio

_BLOCK_SAMPLES = 512


class FileSource:
    """Like a microphone, it does not wait for a room that falls behind."""

    def __init__(self, path: Path, channel: Channels = None, track: int | None = None) -> None:
        blocks = read_audio(path, channel, track)
        # A bad file fails here, before a model is loaded. A named pipe may have no writer yet.
        self._blocks = blocks if path.is_fifo() else chain(list(islice(blocks, 1)), blocks)

    async def run(self, sink: AudioSink) -> None:
        clock = asyncio.get_running_loop().time
        started, played = clock(), 0
        with closing(Worker("recording")) as reader:
            while (block := await reader.call(lambda: next(self._blocks, None))) is not None:
                for start in range(0, len(block), _BLOCK_SAMPLES):
                    samples = block[start : start + _BLOCK_SAMPLES]
                    played += len(samples)
                    await asyncio.sleep(max(started + played / SAMPLE_RATE - clock(), 0))
                    sink.audio(samples)
