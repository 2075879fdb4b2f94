"""The audio that Whisper is reading, and the words of it that are kept."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from captiond.decoder.config import Beam
from captiond.decoder.types import Floats
from captiond.models.whisper.model import Whisper
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog
from captiond.streaming.text.casing import ends_sentence
from captiond.streaming.text.respelling import Respeller
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.derailment import find_repeat, find_skip, find_soundless
from captiond.streaming.whisper.dereverberation import Dereverberator
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.whisper.reading import Reading, token_ids
from captiond.streaming.word_reader import SearchSetup

_REST_AFTER, _REST_AFTER_HINTS = sample_count(2.0), sample_count(3.0)
_PRE_ROLL_BLOCKS = 20
# When the window moves on, it keeps at least this much of the kept words, to hear and to read on from.
_CONTEXT, _MOST_CONTEXT = sample_count(3.0), sample_count(6.0)
_MOST_KEPT_TOKENS = 200
_UNFINISHED = sample_count(
    0.7
)  # At the edge, this much may lack words only because they are still being said.
_READ_ALONE = sample_count(8)
_NEAR_SPEECH = sample_count(0.4)
_UNSURE = 0.5


def hear(block: Floats, speech: SpeechLog, dereverberator: Dereverberator) -> Floats:
    """Tell `speech` of a block, or of the shorter one at the end, and return it without echo."""
    whole = block if len(block) == BLOCK_SAMPLES else np.pad(block, (0, BLOCK_SAMPLES - len(block)))
    speech.push(whole)
    return dereverberator.feed(whole, speaking=speech.speaking)[: len(block)]


class Window:
    """Times are samples of the stream's clock.

    Attributes:
        setup: May be replaced between readings.
        narrowed: Search as cheaply as possible.
        resting: Nobody is speaking, and the window takes no audio.
    """

    def __init__(
        self,
        model: Whisper,
        setup: SearchSetup,
        detector: LanguageDetector,
        first_sample: int,
        *,
        speech_only: bool = True,
    ) -> None:
        self.setup, self.narrowed, self.resting = setup, False, speech_only
        self.speech = SpeechLog(first_sample)
        self._model, self._detector, self._speech_only = model, detector, speech_only
        self._unheard: deque[Floats] = deque(maxlen=_PRE_ROLL_BLOCKS)
        self._audio: list[Floats] = [np.zeros(0, np.float32)]
        self._encoder = model.encoder()
        self._kept: list[TimedWord] = []
        self._mid_sentence = False
        self.start = self.end = first_sample
        self._kept_until = self._classified_until = first_sample

    @property
    def quiet(self) -> int:
        """How long ago the last speech was."""
        return self.speech.heard - self.speech.last_speech

    @property
    def should_rest(self) -> bool:
        if self.resting or not self._speech_only or self.speech.speaking:
            return False
        # Music keeps the detector twitching, though nothing in it proves to be speech.
        since = self.end - _REST_AFTER_HINTS
        return self.quiet >= _REST_AFTER or (
            since >= self.start and not self.speech.any_between(since, self.end)
        )

    def push(self, block: Floats) -> None:
        """Take a block, or the shorter one at the end, which `speech` has just taken."""
        if not self.resting:
            self._audio.append(block)
            self.end += len(block)
            return
        self._unheard.append(block)
        if self.speech.speaking:
            self._wake(self.speech.heard - BLOCK_SAMPLES + len(block))

    def rest(self, *, mid_sentence: bool) -> None:
        """Every word has been kept. The next speech begins a new window."""
        self.restart(self.end)
        self.resting, self._mid_sentence = True, mid_sentence

    def read(
        self,
        draft: Sequence[TimedWord] = (),
        *,
        unread_frames: int | None = None,
        open_frames: int | None = None,
        last: bool = False,
    ) -> tuple[list[TimedWord], int | None]:
        """The words after those kept; and, if the decoder lost its way after them, where to `restart`.

        Args:
            draft: What the last reading made of them.
            unread_frames: Stop so far before the end of the audio, where a word may be half spoken.
            open_frames: Those that the next reading encodes again; by default all.
            last: No more audio will follow these words.
        """
        if self._speech_only and not self.speech.any_between(self._kept_until, self.end):
            return [], None
        if self.end - self._kept_until < BLOCK_SAMPLES:
            return [], None
        reading = Reading(
            self._model, self._encoder.encode(self._joined(), open_frames), self.start, self._kept
        )
        words = self._words(reading, draft, unread_frames, last=last)
        edge = self.end - (0 if last else _UNFINISHED)
        while (soundless := find_soundless(words)) == 0 and not self._kept:
            del words[0]  # Starting afresh cannot cure a fresh start.
        if soundless is not None and words[soundless].start >= self.end - _UNFINISHED:
            words, soundless = words[:soundless], None  # It has only run on past the end of the audio.
        skip = find_skip(words, self._kept_until, edge, self._speech_between)
        counts = [skip and skip[0], soundless, find_repeat(self._kept, words)]
        if last and not words and self._kept:
            counts.append(0)  # After a finished sentence, the decoder is apt to ignore a short answer.
        count = min((each for each in counts if each is not None), default=None)
        if count is None:
            return words, None
        if count or self._kept:
            until = words[count - 1].end if count else self._kept_until
            return words[:count], self._quietest(until, until + sample_count(0.2))
        assert skip  # Nothing else can go wrong before the first word of a fresh window.
        return self._read_alone(skip[1])

    def keep(self, words: Sequence[TimedWord]) -> None:
        """These words, the first of the last reading, will not change. Later readings go on from them."""
        self._kept += words
        self._mid_sentence = not ends_sentence(words[-1]) if words else self._mid_sentence
        self._kept_until = max([self._kept_until, *(word.end for word in words)])

    def restart(self, start: int) -> None:
        """Read on from here with no words before, which is what makes the decoder stop early or loop."""
        self._kept = []
        self._move_to(start)

    def shorten(self, longest: int) -> None:
        """If the window is longer than this, begin it at a late kept word: best a sentence's first."""
        if self.end - self.start < longest and len(token_ids(self._kept)) < _MOST_KEPT_TOKENS:
            return
        kept, until = self._kept, self._kept_until
        places = [at for at in range(1, len(kept)) if until - kept[at].start <= _MOST_CONTEXT]
        if not places or self.end - until > longest // 2:
            # Nothing has been said for long, or nothing that became words.
            self.restart(max(until, self.end - longest // 2))
            return

        def merit(at: int) -> tuple[bool, bool, float]:
            context, gap = until - kept[at].start, kept[at].start - kept[at - 1].end
            return context >= _CONTEXT, ends_sentence(kept[at - 1]), gap - abs(context - _CONTEXT) / 10

        first = max(places, key=merit)
        self._kept = kept[first:]
        start = kept[first].start
        self._move_to(
            self._quietest(max(kept[first - 1].end - sample_count(0.04), start - sample_count(0.4)), start)
        )

    def _read_alone(self, end: int) -> tuple[list[TimedWord], int]:
        """A fresh window has skipped the speech up to `end`. Reading it again would only do the same."""
        end = min(end, self._kept_until + _READ_ALONE)
        end = self._quietest(end - sample_count(0.5), end)
        audio = self._model.encoder().encode(self._joined()[: end - self.start])
        words = self._words(Reading(self._model, audio, self.start, ()), (), None, last=True)
        return words[: find_soundless(words)], end

    def _words(
        self, reading: Reading, draft: Sequence[TimedWord], unread_frames: int | None, *, last: bool
    ) -> list[TimedWord]:
        setup, detector = self.setup, self._detector
        reading.guess(detector.language or "en", draft)
        languages = reading.languages()
        new_speech, self._classified_until = self._speech_between(self._classified_until, self.end), self.end
        language = detector.push(languages, new_speech, last=last)
        decoding = Beam(1) if self.narrowed else setup.decoding
        words = reading.words(language, decoding, setup.scoring, unread_frames=unread_frames)
        if self._speech_only:
            words = [word for word in words if self._was_spoken(word)]
        if words and self._mid_sentence and not self._kept:
            # Whisper takes the start of a window for the start of a sentence.
            first = words[0]
            if first.text.istitle() and self._model.tokenizer.is_usually_lower(first.tokens[0].id):
                words[0] = replace(first, text=first.text.lower())
        ordered, until = [], self._kept_until
        for word in Respeller(setup.term_index).peek(words):
            start = max(word.start, until)
            ordered.append(replace(word, start=start, end=(until := max(word.end, start))))
        return ordered

    def _was_spoken(self, word: TimedWord) -> bool:
        lateness = _NEAR_SPEECH if word.confidence >= _UNSURE else 0
        return self.speech.any_between(word.start - lateness, word.end + _NEAR_SPEECH)

    def _speech_between(self, start: int, end: int) -> int:
        blocks = range(max(start, self.start), end, BLOCK_SAMPLES)
        return BLOCK_SAMPLES * sum(self.speech.any_between(at, at + 1) for at in blocks)

    def _wake(self, now: int) -> None:
        self._audio = [np.concatenate(self._unheard)]
        self._unheard.clear()
        self.start, self.end, self.resting = now - len(self._audio[0]), now, False
        self._move_to(self.start)

    def _move_to(self, start: int) -> None:
        start = min(max(start, self.start), self.end)
        self._audio = [self._joined()[start - self.start :]]
        self.start, self._kept_until = start, max(self._kept_until, start)
        self._encoder = self._model.encoder()
        self.speech.forget_before(start - _NEAR_SPEECH)

    def _joined(self) -> Floats:
        self._audio = [np.concatenate(self._audio)]
        return self._audio[0]

    def _quietest(self, start: int, end: int) -> int:
        """A good place between these to cut the audio."""
        size = self._model.frame_samples
        start = max(start, self.start)
        audio = self._joined()[start - self.start : max(start, end) - self.start]
        if len(audio) < size:
            return start
        frames = audio[: len(audio) // size * size].reshape(-1, size)
        return start + size * int(frames.var(axis=1).argmin()) + size // 2
