"""Says who spoke each caption, by the voice, and divides one in which the voice changes."""

from collections import deque
from collections.abc import Sequence
from functools import reduce
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace

from captiond.decoder.types import Floats
from captiond.models.types import SAMPLE_RATE
from captiond.protocol import Final
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.speakers.chunks import Chunk, Chunker
from captiond.streaming.speakers.clustering import VoicePrint, assign
from captiond.streaming.speakers.splitting import split
from captiond.streaming.speakers.voices import Voice, Voices

if TYPE_CHECKING:
    from captiond.models.speaker import SpeakerModel

_SURE, _SURE_TO_LEARN = 0.7, 0.9
_LEAST_NEW_VOICE_S = 1.2
# How much of the speech around a caption helps to decide it.
_BEFORE, _AFTER = sample_count(8.0), sample_count(3.0)
_EDGE = sample_count(0.15)  # Word times are no better than this.
_MOST_CHUNKS = 600
_MOST_WAITING = 8


class _Guess(NamedTuple):
    """`voice` is numbered as `assign` does it. `probability` includes the others of the same name."""

    chunk: Chunk
    print: VoicePrint
    voice: int
    probability: float


class Diariser:
    """Embeddings wait for `work_ahead`, or until a caption needs them; either way the labels are the same."""

    def __init__(self, model: "SpeakerModel", voices: Voices) -> None:
        self._model, self._voices = model, voices
        self._chunker = Chunker()
        self._chunks: deque[Chunk] = deque(maxlen=_MOST_CHUNKS)  # those after the last that got a name
        self._waiting: deque[Chunk] = deque()
        self._last_named: Voice | None = None
        self._was_named = True  # whether the last caption got a name
        self._last_end = 0

    def hear(self, block: Floats, end: int, *, speaking: bool) -> None:
        """Take the block that ends at sample `end`."""
        self._keep(self._chunker.feed(block, end, speaking=speaking))

    def interrupt(self) -> None:
        """The audio breaks off here, and none of it is kept."""
        self._keep(self._chunker.finish())
        self.work_ahead()

    def work_ahead(self) -> None:
        while self._waiting:
            self._print_of(self._waiting.popleft())

    def label(self, final: Final) -> list[Final]:
        """The caption with its speaker, in several parts if it has several."""
        start, end = sample_count(final.start), sample_count(final.end)
        voices = dict(enumerate(self._voices.known))
        runs = [list(run) for _, run in groupby(self._guess(start, end), key=lambda guess: guess.voice)]
        runs = [run for run in runs if _within(run, start, end)]
        if not runs:  # Too little to tell anything from, unless it is the end of the last caption's speech.
            carries_on = self._was_named and start - self._last_end <= _EDGE
            return [_labelled(final, self._last_named if carries_on else None, turn=False)]
        cuts = [(before[-1].chunk.end, after[0].chunk.start) for before, after in pairwise(runs)]
        labelled = []
        for index, part in split(final, cuts):
            voice = self._identify(runs[index], part, voices)
            labelled.append(_labelled(part, voice, turn=self._begins_turn(runs[index], voice)))
            self._last_named = voice or self._last_named
            self._was_named, self._last_end = voice is not None, sample_count(part.end)
        return labelled

    def _keep(self, chunk: Chunk | None) -> None:
        if chunk:
            self._chunks.append(chunk)
            self._waiting.append(chunk)
        if len(self._waiting) > _MOST_WAITING:
            self._print_of(self._waiting.popleft())

    def _print_of(self, chunk: Chunk) -> VoicePrint:
        if chunk.embedding is None:
            chunk.embedding, chunk.samples = self._model.embed(chunk.samples), np.empty(0, np.float32)
        return VoicePrint(chunk.embedding, (chunk.end - chunk.start) / SAMPLE_RATE)

    def _guess(self, start: int, end: int) -> list[_Guess]:
        chunks = [each for each in self._chunks if start - _BEFORE < each.end and each.start < end + _AFTER]
        if (unfinished := self._chunker.peek()) and unfinished.start < end - _EDGE:
            chunks.append(unfinished)
        if not chunks:
            return []
        known, prints = self._voices.known, [self._print_of(chunk) for chunk in chunks]
        best, probabilities = assign(
            [(each, chunk.pause) for each, chunk in zip(prints, chunks, strict=True)],
            [voice.print for voice in known],
            known.index(self._last_named) if self._last_named in known else None,
        )
        people = [self._voices.name_of(voice.label) for voice in known]
        people += map(str, range(len(known), probabilities.shape[1]))
        same = np.equal.outer(people, people)
        first = same.argmax(axis=0)
        return [
            _Guess(chunk, each, int(first[voice]), float(row @ same[voice]))
            for chunk, each, voice, row in zip(chunks, prints, best, probabilities, strict=True)
        ]

    def _identify(self, run: Sequence[_Guess], part: Final, voices: dict[int, Voice]) -> Voice | None:
        """The voice of these words, if it is sure. Its print then learns from them."""
        end = sample_count(part.end)
        own = _within(run, sample_count(part.start), end) or run
        if (
            np.average([each.probability for each in own], weights=[each.print.seconds for each in own])
            < _SURE
        ):
            return None
        over = [each for each in run if each.chunk.end <= end + 2 * _EDGE and each.chunk in self._chunks]
        if voice := voices.get(run[0].voice):
            sure = [each.print for each in over if each.probability >= _SURE_TO_LEARN]
            voice.print = reduce(VoicePrint.plus, sure, voice.print)
        elif sum(each.print.seconds for each in run) >= _LEAST_NEW_VOICE_S:
            heard = reduce(VoicePrint.plus, [each.print for each in over or own])
            voice = voices[run[0].voice] = self._voices.add(heard)
        else:
            return None
        settled = over[-1].chunk.end if over else run[0].chunk.start
        while self._chunks and self._chunks[0].end <= settled:
            self._chunks.popleft()
        return voice

    def _begins_turn(self, run: Sequence[_Guess], voice: Voice | None) -> bool:
        """A voice that began without a name does not begin again when it gets one."""
        if not self._was_named:
            return run[0].chunk.start >= self._last_end - _EDGE
        return voice is None or voice is not self._last_named


def _within(run: Sequence[_Guess], start: int, end: int) -> list[_Guess]:
    edge = min(_EDGE, (end - start) // 3)
    return [each for each in run if each.chunk.start < end - edge and start + edge < each.chunk.end]


def _labelled(final: Final, voice: Voice | None, *, turn: bool) -> Final:
    return replace(final, speaker=voice.label if voice else None, turn=turn)
