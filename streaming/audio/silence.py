"""Leaves the long quiet spells out of a recording.

A model judges its level and its context from all that it hears, so minutes of room noise garble the words
that follow.
"""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from captiond.decoder.types import Floats
from captiond.errors import AudioError
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.audio.samples import in_blocks
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog

# What is kept around speech. A transducer needs some time after a word to emit it.
_BEFORE_SPEECH = 3 * SAMPLE_RATE // 4
_AFTER_SPEECH = 3 * SAMPLE_RATE // 2
# The detector may take most of a second to be sure that speech has begun.
_DELAY_BLOCKS = (_BEFORE_SPEECH + SAMPLE_RATE) // BLOCK_SAMPLES


def near_speech(audio: Iterable[Floats], speech: SpeechLog | None) -> Iterator[tuple[int, Floats]]:
    """Fill in `speech`, and yield the blocks that are near any, each with its first sample; or else all.

    Raises:
        AudioError: Reading the audio failed. What was read before is yielded first.
    """
    held: deque[tuple[int, Floats]] = deque()

    def release(keep: int) -> Iterator[tuple[int, Floats]]:
        while len(held) > keep:
            start, block = held.popleft()
            if speech is None or speech.any_between(start - _AFTER_SPEECH, start + _BEFORE_SPEECH):
                yield start, block

    try:
        for index, block in enumerate(in_blocks(audio)):
            if speech:
                speech.push(np.resize(block, BLOCK_SAMPLES))
            held.append((index * BLOCK_SAMPLES, block))
            yield from release(keep=_DELAY_BLOCKS)
    except AudioError:
        yield from release(keep=0)
        raise
    yield from release(keep=0)
