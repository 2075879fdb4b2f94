"""Live captions of one unbroken run of audio, by Whisper."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from captiond.decoder.types import Floats
from captiond.models.types import Latency, StepSize
from captiond.models.whisper.model import Whisper
from captiond.protocol import Final, Partial
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.audio.voice import BLOCK_SAMPLES
from captiond.streaming.text.captions import CaptionBuilder
from captiond.streaming.text.casing import ends_sentence
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.breaks import find_break, leads_on, splits_term
from captiond.streaming.whisper.dereverberation import Dereverberator
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.whisper.window import Window, hear
from captiond.streaming.word_reader import SearchSetup

Events = list[Partial | Final]


@dataclass(frozen=True)
class _Schedule:
    """
    Attributes:
        step: Samples between readings.
        open_frames: How many of the newest frames are encoded again at the next reading.
        keep_after: A sure word on which two readings agree is kept once this much audio follows it.
        show_after: Likewise for showing a word of which the model is sure.
        longest: The window is shortened at this length.
    """

    step: int
    open_frames: int
    keep_after: int
    show_after: int
    longest: int


_SCHEDULES: dict[Latency, _Schedule] = {
    "low": _Schedule(10 * BLOCK_SAMPLES, 100, sample_count(1.5), sample_count(0.1), sample_count(12)),
    "balanced": _Schedule(19 * BLOCK_SAMPLES, 100, sample_count(2.2), sample_count(0.2), sample_count(14)),
    "accurate": _Schedule(32 * BLOCK_SAMPLES, 400, sample_count(3.0), sample_count(1.0), sample_count(18)),
}
_STEP_SCALES: dict[StepSize, int] = {"normal": 1, "easy": 2, "hurried": 3}
_UNREAD_FRAMES = 6
_PAUSE = sample_count(0.16)  # After this much silence the last word is whole, so it is read at once.
_SURE = 0.6
_SHOW_UNSURE_AFTER = sample_count(0.7)
_TRAILING_MARKS = ".,;:?!-\u2026\u2014\u3001\u3002\uff01\uff0c\uff1f\u060c\u061f\u0964"


class WhisperSegment:
    def __init__(
        self,
        model: Whisper,
        setup: SearchSetup,
        latency: Latency,
        captions: CaptionBuilder,
        detector: LanguageDetector,
        first_sample: int,
    ) -> None:
        self._window = Window(model, setup, detector, first_sample)
        self.speech, self._dereverberator = self._window.speech, Dereverberator()
        self._schedule, self._captions, self._detector = _SCHEDULES[latency], captions, detector
        self._step = self._schedule.step
        self._read_until = first_sample
        self._draft: list[TimedWord] = []  # the last reading's words that are not kept
        self._shown = 0  # how many of them are on the screen

    @property
    def resting(self) -> bool:
        return self._window.resting

    @property
    def awaited_samples(self) -> int:
        return max(BLOCK_SAMPLES, self._read_until + self._step - self._window.end)

    def control(self, setup: SearchSetup, *, narrowed: bool, step_size: StepSize, beat: int | None) -> None:
        self._window.setup, self._window.narrowed = setup, narrowed
        self._step = self._schedule.step * _STEP_SCALES[step_size]

    def feed(self, block: Floats) -> Events:
        window = self._window
        window.push(hear(block, self.speech, self._dereverberator))
        if window.resting:
            self._read_until = window.speech.heard
            return []
        if window.should_rest:
            events = self._flush(last=False)
            window.rest(mid_sentence=bool(self._captions.words))
            return events
        waited = window.end - self._read_until
        has_news = window.speech.last_speech + _PAUSE > self._read_until or self._shown < len(self._draft)
        paused = window.quiet >= _PAUSE > window.quiet - waited and 2 * waited >= self._step
        return self._read() if paused or (has_news and waited >= self._step) else []

    def finish(self, rest: Floats) -> Events:
        """Take the last samples, fewer than a block, and flush every word."""
        if not self._window.resting:
            self._window.push(hear(rest, self.speech, self._dereverberator))
        return self._flush(last=True)

    @property
    def _language(self) -> str:
        return self._detector.language or ""

    def _read(self) -> Events:
        window, schedule = self._window, self._schedule
        window.shorten(schedule.longest)
        self._read_until, paused = window.end, window.quiet >= _PAUSE
        words, restart = window.read(
            self._draft, unread_frames=0 if paused else _UNREAD_FRAMES, open_frames=schedule.open_frames
        )
        if restart is not None:
            events = self._keep_all(words)
            window.restart(restart)
            return events + self._read()
        agreed = next(
            (
                at
                for at, (new, old) in enumerate(zip(words, self._draft, strict=False))
                if new.text != old.text
            ),
            min(len(words), len(self._draft)),
        )
        showing = self._count_to_show(words, agreed, paused)
        events = self._advance(words, self._count_to_keep(words, agreed, showing), showing, agreed)
        shown = self._draft[: self._shown]
        if shown and self._shown == len(self._draft):
            shown[-1] = _without_marks(shown[-1])  # Whisper ends a sentence wherever the audio ends.
        return events + self._captions.show(shown)

    def _count_to_show(self, words: Sequence[TimedWord], agreed: int, paused: bool) -> int:
        """A word near the edge of the audio may be half spoken, so it waits, and longer if it is unsure."""
        wait = self._schedule.show_after
        for at in range(min(agreed, self._shown), len(words)):
            sure = words[at].confidence >= _SURE or at < agreed
            needed = (0 if paused else wait) if sure else max(wait, _SHOW_UNSURE_AFTER)
            if self._window.end - words[at].end < needed:
                return at
        return len(words)

    def _count_to_keep(self, words: Sequence[TimedWord], agreed: int, showing: int) -> int:
        """A doubtful word waits for more of its sentence, but must not hold the window back for ever."""
        if not self._language:
            return 0
        count, wait = 0, self._schedule.keep_after
        for at, word in enumerate(words[: max(0, showing - 1)]):
            sure = at < agreed and word.confidence >= _SURE
            if self._window.end - word.end < (wait if sure else 2 * wait):
                break
            if not splits_term(word, words[at + 1]):
                count = at + 1
        return count

    def _advance(self, words: Sequence[TimedWord], keeping: int, showing: int, agreed: int) -> Events:
        """End the captions that are due, keep the first words, and make the rest the draft."""
        events: Events = []
        captions, done = self._captions, 0
        while self._language:
            stable = len(captions.words)
            opened = [*captions.words, *words[done:showing]]
            count = find_break(opened, stable, stable + self._shown, stable + agreed - done, self._language)
            if count is None:
                break
            self._keep(words[done : done + count - stable])
            done, self._shown = done + count - stable, 0
            events += captions.close(sentence=False)
        self._keep(words[done:keeping])
        done = max(done, keeping)
        self._draft, self._shown = list(words[done:]), showing - done
        return events

    def _keep_all(self, words: Sequence[TimedWord]) -> Events:
        return self._advance(words, keeping=len(words), showing=len(words), agreed=len(words))

    def _keep(self, words: Sequence[TimedWord]) -> None:
        self._window.keep(words)
        for word in words:
            self._captions.append(word)

    def _flush(self, *, last: bool) -> Events:
        """The speaker has stopped: keep every word, and end the caption unless it waits for its next word."""
        window, captions = self._window, self._captions
        events: Events = []
        while not window.resting:
            window.shorten(self._schedule.longest)
            words, restart = window.read(self._draft, open_frames=self._schedule.open_frames, last=True)
            if words and restart is None and leads_on(words[-1], self._language):
                words[-1] = _without_marks(words[-1])
            events += self._keep_all(words)
            if restart is None:
                break
            window.restart(restart)
        if last or not all(leads_on(word, self._language) for word in captions.words):
            events += captions.close(sentence=False)
        return events + captions.show([])


def _without_marks(word: TimedWord) -> TimedWord:
    if word.text.endswith(".") and not ends_sentence(word):
        return word
    tokens = list(word.tokens)
    while tokens[-1].text and not tokens[-1].text.strip(_TRAILING_MARKS):
        tokens.pop()
    return replace(word, text=word.text.rstrip(_TRAILING_MARKS), tokens=tuple(tokens))
