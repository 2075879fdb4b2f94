"""Divides a recording into overlapping sections, which can be read at the same time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from captiond.decoder.types import Floats
from captiond.errors import AudioError
from captiond.streaming.audio.samples import in_blocks, sample_count
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog
from captiond.streaming.whisper.dereverberation import Dereverberator
from captiond.streaming.whisper.window import hear

# A section ends at the first pause after the shorter length. The others may wait for the first.
_FIRST, _SHORTEST, _LONGEST = sample_count(16), sample_count(42), sample_count(72)
_PAUSE = sample_count(0.25)
# So much is heard on either side of a section's own audio, so that its edges do not show in the text.
_BEFORE, _AFTER = sample_count(2.5), sample_count(1.5)


class Section(NamedTuple):
    """Blocks without echo from the sample `start`, each with its probability of speech.

    The words that begin from `until` on are the next section's.
    """

    start: int
    blocks: list[tuple[Floats, float]]
    until: float


def split_sections(audio: Iterable[Floats], dereverberator: Dereverberator) -> Iterator[Section]:
    """Raises AudioError if reading the audio does, after yielding what was read."""
    speech, start, shortest = SpeechLog(), 0, _FIRST
    blocks: list[tuple[Floats, float]] = []
    cut: int | None = None
    failure = None
    try:
        for block in in_blocks(audio):
            # A short end of the recording stays with the section before it.
            if cut is not None and speech.heard >= cut + _AFTER + _BEFORE:
                yield Section(start, blocks[: (cut + _AFTER - start) // BLOCK_SAMPLES], cut)
                passed = (cut - _BEFORE - start) // BLOCK_SAMPLES
                start, blocks, cut, shortest = (
                    start + passed * BLOCK_SAMPLES,
                    blocks[passed:],
                    None,
                    _SHORTEST,
                )
                speech.forget_before(start)
            blocks.append((hear(block, speech, dereverberator), speech.probability))
            paused = speech.heard - speech.last_speech >= _PAUSE
            if cut is None and speech.heard - start >= (shortest if paused else _LONGEST):
                cut = speech.heard - _PAUSE // 2
    except AudioError as error:
        failure = error
    yield Section(start, blocks, float("inf"))
    if failure:
        raise failure
