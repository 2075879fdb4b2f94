"""Measures live captions of a recording as a reader would see them, without waiting for it to play."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from captiond.decoder.types import Floats
from captiond.models.types import SAMPLE_RATE
from captiond.protocol import Final, Partial
from captiond.streaming.stream import RoomStream
from captiond.streaming.text.word_errors import plain_words, word_errors

_PACKET_SAMPLES = 320


@dataclass
class Measurement:
    """Totals over any number of recordings.

    Attributes:
        delays: For each word, seconds from its end, as the model timed it, until it last changed on screen.
        erased: Words that were taken back from the screen.
    """

    seconds: float = 0.0
    cpu_seconds: float = 0.0
    words_said: int = 0
    errors: int = 0
    erased: int = 0
    delays: list[float] = field(default_factory=list)

    def add(self, stream: RoomStream, audio: Iterable[Floats], transcript: str | None) -> None:
        """Each packet arrives when it would have been spoken, or when the work before it is done."""
        screen, played, now = Screen(self), 0.0, 0.0
        packets = (
            block[at : at + _PACKET_SAMPLES]
            for block in audio
            for at in range(0, len(block), _PACKET_SAMPLES)
        )
        while True:
            packet = next(packets, None)
            played += 0 if packet is None else len(packet) / SAMPLE_RATE
            began, cpu_began = time.perf_counter(), time.process_time()
            events = stream.finish() if packet is None else stream.feed(packet)
            took = time.perf_counter() - began
            now = max(now, played) + took
            self.cpu_seconds += time.process_time() - cpu_began
            for event in events:
                screen.show(event, now)
            if packet is None:
                break
            stream.record_step_time(len(packet), took)
        self.seconds += played
        if transcript is not None:
            said = plain_words(transcript)
            self.words_said += len(said)
            self.errors += word_errors(said, screen.finished)


class Screen:
    def __init__(self, totals: Measurement) -> None:
        self.finished: list[str] = []
        self._totals = totals
        self._shown: list[tuple[str, float]] = []  # each word after the last final, and since when

    def show(self, event: Partial | Final, now: float) -> None:
        words, before = plain_words(event.text), self._shown
        kept = [index < len(before) and before[index][0] == word for index, word in enumerate(words)]
        self._totals.erased += len(before) - [*kept, False].index(False)
        self._shown = [before[index] if kept[index] else (word, now) for index, word in enumerate(words)]
        if isinstance(event, Final):
            ends = [word.end for word in event.words for _ in plain_words(word.text)]
            self._totals.delays += [since - end for (_, since), end in zip(self._shown, ends, strict=False)]
            self.finished += words
            self._shown = []
