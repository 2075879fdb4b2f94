"""Listens for sounds in the mix of a room's microphones, so that each is captioned once."""

from captiond.streaming.annotation import Annotator
from captiond.streaming.audio.samples import BlockBuffer, sample_count
from captiond.streaming.audio.voice import SpeechLog
from captiond.streaming.microphones.gate import GatedBlock

_MEMORY = sample_count(5)


class MixListener:
    def __init__(self, annotator: Annotator) -> None:
        self.annotator = annotator
        self._blocks = BlockBuffer()
        self._speech: SpeechLog | None = None

    def hear(self, gated: GatedBlock) -> None:
        speech = self._speech = self._speech or SpeechLog(gated.start)
        for block in self._blocks.feed(gated.mix):
            speech.push(block)
            speech.forget_before(speech.heard - _MEMORY)
            self.annotator.hear(block, speech)

    def interrupt(self) -> None:
        self._blocks, self._speech = BlockBuffer(), None
        self.annotator.interrupt()
