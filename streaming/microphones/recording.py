"""A recording with a channel for each speaker, as finals."""

import dataclasses
import math
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, groupby

from msgspec.structs import replace

from captiond.decoder.types import Floats
from captiond.errors import AudioError
from captiond.models.types import SAMPLE_RATE
from captiond.protocol import Final
from captiond.streaming.annotation import Annotator
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.finals import TranslatedFinals
from captiond.streaming.microphones.bleed import Bleed
from captiond.streaming.microphones.gate import BleedGate, GatedBlock
from captiond.streaming.microphones.names import Microphone
from captiond.streaming.microphones.sounds import MixListener
from captiond.streaming.recording import read_words
from captiond.streaming.text.captions import make_final
from captiond.streaming.text.casing import Casing
from captiond.streaming.text.sentences import SentenceConfig, split_sentences
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.word_reader import SearchSetup

_PRE_ROLL_BLOCKS = 16
_USUAL_WORD = sample_count(0.3)
_LEARNT_FROM = sample_count(60)
# A turn ends when its microphone has been silent while others spoke for the first time, or for the second.
_OTHERS_SPOKE, _SILENT = sample_count(0.6), sample_count(5)
# To bound the memory, a long turn is cut at any pause after the first length, and regardless at the second.
_LONG, _LONGEST = sample_count(120), sample_count(180)


@dataclasses.dataclass
class _Turn:
    channel: int
    start: int
    blocks: list[Floats]
    silent: int = 0
    others_spoke: int = 0

    @property
    def length(self) -> int:
        return sum(map(len, self.blocks))

    def add(self, block: GatedBlock) -> bool:
        """Return whether the turn is over."""
        self.blocks.append(block.samples[self.channel].copy())
        if block.active[self.channel]:
            self.silent = self.others_spoke = 0
        else:
            self.silent += len(block.mix)
            self.others_spoke += len(block.mix) * bool(block.active.any())
        too_long = block.end - self.start >= (_LONG if self.silent else _LONGEST)
        return too_long or self.others_spoke >= _OTHERS_SPOKE or self.silent >= _SILENT


def transcribe_microphones(
    setup: SearchSetup,
    audio: Iterable[Floats],
    microphones: Sequence[Microphone],
    *,
    translate: bool = False,
    sounds: bool = False,
) -> Iterator[Final]:
    """Yield the sentences of (samples, microphones) audio, in the order in which they began.

    Raises:
        AudioError: Reading the audio failed. The sentences before the failure are yielded first.
    """
    detector, annotator = LanguageDetector(setup.language), Annotator(sounds=sounds)
    turns = _turns(_gated(audio, microphones, MixListener(annotator) if sounds else None))
    read = partial(_translate if translate else _read, setup, detector)

    def language() -> str | None:
        return "en" if translate else detector.language

    def finals() -> Iterator[Final]:
        last = None
        try:
            for final, channel in _in_order(turns, read):
                yield from annotator.sounds(language(), final.start)
                named = replace(final, speaker=microphones[channel].speaker, turn=channel != last)
                yield from annotator.speech(named)
                last = channel
        except AudioError:
            yield from annotator.sounds(language())
            raise
        yield from annotator.sounds(language())

    return (replace(final, seq=seq, language=language()) for seq, final in enumerate(finals(), 1))


def _in_order(
    turns: Iterable[tuple[_Turn, float]], read: Callable[[Sequence[_Turn]], Iterable[Final]]
) -> Iterator[tuple[Final, int]]:
    """Yield each sentence with its channel. `read` is given several turns of one channel at a time."""
    waiting: list[tuple[Final, int]] = []
    for batch, settled in _batches(turns):
        for channel in dict.fromkeys(turn.channel for turn in batch):
            own = [turn for turn in batch if turn.channel == channel]
            waiting += [(final, channel) for final in read(own)]
        waiting.sort(key=lambda entry: entry[0].start)
        while waiting and waiting[0][0].start <= settled / SAMPLE_RATE:
            yield waiting.pop(0)


def _batches(turns: Iterable[tuple[_Turn, float]]) -> Iterator[tuple[list[_Turn], float]]:
    batch: list[_Turn] = []
    try:
        for turn, settled in turns:
            batch.append(turn)
            if sum(each.length for each in batch) >= _LONG:
                yield batch, settled
                batch = []
    except AudioError:
        yield batch, math.inf
        raise
    yield batch, math.inf


def _read(setup: SearchSetup, detector: LanguageDetector, turns: Sequence[_Turn]) -> Iterator[Final]:
    """The turns are read end to end, since a short one alone gives a model too little to go by."""
    offsets = [0, *accumulate(turn.length for turn in turns)]
    words = read_words(setup, (block for turn in turns for block in turn.blocks), detector=detector)

    def turn_of(word: TimedWord) -> int:  # Whisper may stretch a word over the pause before it.
        return max(0, min(bisect(offsets, max(word.start, word.end - _USUAL_WORD)), len(turns)) - 1)

    for index, own in groupby(words, turn_of):
        first = offsets[index]
        inside = (dataclasses.replace(word, start=max(word.start, first)) for word in own)
        for sentence in split_sentences(inside, SentenceConfig(), Casing(setup.model.alphabet)):
            yield _moved(make_final(0, sentence), turns[index].start - first)


def _translate(setup: SearchSetup, detector: LanguageDetector, turns: Sequence[_Turn]) -> Iterator[Final]:
    for turn in turns:
        yield from (_moved(final, turn.start) for final in TranslatedFinals(setup, turn.blocks, detector))


def _gated(
    audio: Iterable[Floats], microphones: Sequence[Microphone], listener: MixListener | None
) -> Iterator[GatedBlock]:
    """The start is heard twice, so that the microphones' gains are known for the very first words."""
    bleed, audio, start, failure = Bleed(microphones), iter(audio), [], None
    learner = BleedGate(bleed)
    try:
        for frames in audio:
            start.append(frames)
            learner.feed(frames[: _LEARNT_FROM - learner.end])
            if learner.end == _LEARNT_FROM:
                break
    except AudioError as error:
        failure = error
    gate = BleedGate(bleed)

    def heard(blocks: list[GatedBlock]) -> Iterator[GatedBlock]:
        for block in blocks:
            if listener:
                listener.hear(block)
            yield block

    try:
        for frames in chain(start, audio):
            yield from heard(gate.feed(frames))
    except AudioError as error:
        failure = error
    yield from heard(gate.finish())
    if failure:
        raise failure


def _turns(blocks: Iterable[GatedBlock]) -> Iterator[tuple[_Turn, float]]:
    """Yield each turn as it ends, with the sample before which no other is still to come."""
    turns: dict[int, _Turn] = {}
    recent: deque[GatedBlock] = deque(maxlen=_PRE_ROLL_BLOCKS)
    ended: dict[int, int] = {}

    def end(channel: int) -> tuple[_Turn, float]:
        return turns.pop(channel), min((turn.start for turn in turns.values()), default=math.inf)

    failure = None
    try:
        for block in blocks:
            for channel, active in enumerate(block.active):
                if active and channel not in turns:
                    before = [each for each in recent if each.start >= ended.get(channel, 0)]
                    start = [*before, block][0].start
                    turns[channel] = _Turn(channel, start, [each.samples[channel] for each in before])
            recent.append(block)
            for channel in [channel for channel, turn in turns.items() if turn.add(block)]:
                ended[channel] = block.end
                yield end(channel)
    except AudioError as error:
        failure = error
    yield from map(end, list(turns))
    if failure:
        raise failure


def _moved(final: Final, samples: int) -> Final:
    def later(seconds: float) -> float:
        return round(seconds + samples / SAMPLE_RATE, 3)

    words = tuple(replace(word, start=later(word.start), end=later(word.end)) for word in final.words)
    return replace(final, start=later(final.start), end=later(final.end), words=words)
