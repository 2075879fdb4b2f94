"""Live recognition of one unbroken run of audio."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from captiond.decoder.types import Floats
from captiond.models.types import AcousticModel, Encoded, Latency, StepSize
from captiond.protocol import Final, Partial
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog
from captiond.streaming.text.captions import CaptionBuilder
from captiond.streaming.text.casing import Casing
from captiond.streaming.text.words import TimedWord
from captiond.streaming.word_reader import SearchSetup, WordReader

Events = list[Partial | Final]


_REST_AFTER = sample_count(2.0)
# On waking, the encoder first hears this much of the past, so a detector that was slow clips nothing.
_PRE_ROLL = 24 * BLOCK_SAMPLES
_KEPT_BLOCKS = 64  # leaves room to lengthen the pre-roll by a step
_MEMORY = sample_count(30)

# A transducer may emit a token well after it was spoken, so it is given longer.
_CTC_PAUSE, _TRANSDUCER_PAUSE = sample_count(0.4), sample_count(0.8)
# At the very edge of the audio a model ends words that are only half spoken, so that much is not read.
_UNREAD_EDGE = sample_count(0.06)
# A word that is unsure, or whose end the model has not marked, is shown once this much follows it.
_AFTER_OPEN_WORD = sample_count(0.32)
# A caption that is due ends early, with words from the look-ahead, only if they are this sure.
_SURE = 0.9
# It uses no more of the look-ahead than this after its last word, since the next may be starting unnoticed.
_AFTER_LAST_WORD = sample_count(0.06)
# A model that is run with more look-ahead than this needs it.
_SHORT_LOOKAHEAD = sample_count(1.6)


class LiveSegment:
    def __init__(
        self,
        model: AcousticModel,
        setup: SearchSetup,
        latency: Latency,
        captions: CaptionBuilder,
        first_sample: int,
    ) -> None:
        self.encoder = model.encoder(latency, setup.language)
        self.beat: int | None = None  # a sample at which a shared step should end
        self._pause = _CTC_PAUSE if model.transducer is None else _TRANSDUCER_PAUSE
        self._wait_for_mark = _REST_AFTER if model.transducer and Casing(model.alphabet).punctuated else 0
        self.speech = SpeechLog(first_sample)
        self.reader = WordReader(model, setup, self.speech, margin=self._pause)
        self._frame_samples = model.frame_samples
        self._captions = captions
        self._unheard: deque[Floats] = deque(maxlen=_KEPT_BLOCKS)
        self.resting = True
        self._speech_is_open = False  # There is speech that no pause has closed yet.
        self._encoded_samples = 0
        self._settled_frames = 0
        self._longest_lookahead = 0
        self._shown_until = 0  # the end of the last word that was shown tentatively

    @property
    def awaited_samples(self) -> int:
        return -(-self.encoder.awaited_samples // BLOCK_SAMPLES) * BLOCK_SAMPLES

    def control(self, setup: SearchSetup, *, narrowed: bool, step_size: StepSize, beat: int | None) -> None:
        self.reader.follow(setup)
        self.reader.narrow(narrowed)
        self.encoder.set_step_size(step_size)
        self.beat = beat

    def feed(self, block: Floats) -> Events:
        speech = self.speech
        speech.push(block)
        self._speech_is_open |= speech.speaking
        if self.resting:
            self._unheard.append(block)
            if not speech.speaking:
                return []
            block = self._pre_roll()
            self.reader.timeline.splice(encoded=self._encoded_samples, sample=speech.heard - len(block))

        steps = self.encoder.feed(block)
        self._encoded_samples += len(block)
        quiet = speech.heard - speech.last_speech
        if 0 <= quiet - self._pause < BLOCK_SAMPLES:
            steps += self.encoder.settle()
        events = [event for step in steps for event in self._read(step)]
        self.resting = quiet >= _REST_AFTER and not self._speech_is_open
        if steps:
            speech.forget_before(self.reader.timeline.sample(self.reader.frames_read) - _MEMORY)
            self.reader.timeline.forget_before(self._encoded_samples - _MEMORY)
        return events

    def finish(self, rest: Floats) -> Events:
        """Take the last samples, fewer than a block, and flush every word."""
        events: Events = []
        if not self.resting:
            self.reader.timeline.end_at(self._encoded_samples + len(rest))
            for step in self.encoder.feed(rest) + self.encoder.finish():
                events += self._settle(step)[0]
        events += self._captions.add(self.reader.commit()) + self._captions.close(sentence=True)
        return events + self._captions.show([])

    def _pre_roll(self) -> Floats:
        """The audio to wake with. Its length sets when the steps to come will fall."""
        unheard = np.concatenate(self._unheard)
        self._unheard.clear()
        length = min(len(unheard), _PRE_ROLL)
        if self.beat is not None and (period := self.encoder.shared_step_samples):
            step_end = self.speech.heard - length + self.encoder.awaited_samples
            length += (step_end - self.beat) % period
        return np.pad(unheard, (max(0, length - len(unheard)), 0))[-length:]

    def _read(self, step: Encoded) -> Events:
        self._longest_lookahead = max(self._longest_lookahead, len(step.tentative) * self._frame_samples)
        events = self._close_if_due(step)
        settled, lookahead = self._settle(step)
        events += settled
        edge = self.reader.timeline.sample(self.reader.frames_read + len(lookahead))
        whole, unfinished = self._peek(lookahead)
        shown = whole + [word for word in unfinished if edge - word.end >= _AFTER_OPEN_WORD]

        if self._has_paused(edge, whole + unfinished):
            events += self._settle_until(shown[-1].end + _AFTER_LAST_WORD if shown else 0, lookahead)
            # A final cannot take a late full stop, so without one the words wait, stable, in the partial.
            if not self._captions.words or edge - self.speech.last_speech >= self._wait_for_mark:
                self._speech_is_open = False
                events += self._captions.close(sentence=True)
            shown = []
        while shown and shown[-1].confidence < _SURE and edge - shown[-1].end < _AFTER_OPEN_WORD:
            shown.pop()
        self._shown_until = shown[-1].end if shown else 0
        return events + self._captions.show(shown)

    def _peek(self, frames: Floats) -> tuple[list[TimedWord], list[TimedWord]]:
        unread = -(-_UNREAD_EDGE // self._frame_samples)
        return self.reader.peek(frames[: max(0, len(frames) - unread)])

    def _settle(self, step: Encoded) -> tuple[Events, Floats]:
        """Search the settled frames, and return the look-ahead; both without what a caption's end used."""
        used = self.reader.frames_read - self._settled_frames
        self._settled_frames += len(step.settled)
        events: Events = [*self._captions.add(self.reader.advance(step.settled[used:]))]
        return events, step.tentative[max(0, used - len(step.settled)) :]

    def _has_paused(self, edge: int, guessed: Sequence[TimedWord]) -> bool:
        if edge - self.speech.last_speech < self._pause:
            return False
        return not guessed or edge - guessed[-1].end >= _AFTER_OPEN_WORD

    def _close_if_due(self, step: Encoded) -> Events:
        """End a long caption after the words that the last step showed, as this step hears them.

        A final that holds every word on the screen takes none of them back, even for an instant.
        """
        if not self._shown_until or not 0 < self._longest_lookahead <= _SHORT_LOOKAHEAD:
            return []
        used = self.reader.frames_read - self._settled_frames
        frames = np.concatenate([step.settled, step.tentative])[used:]
        whole, unfinished = self._peek(frames)
        words = [word for word in whole if word.start < self._shown_until]
        if not words or not self._captions.is_due(words) or any(word.confidence < _SURE for word in words):
            return []
        middles = [(words[-1].end + word.start) // 2 for word in (whole + unfinished)[len(words) :]]
        cut = min([words[-1].end + _AFTER_LAST_WORD, *middles])
        if cut < self.reader.timeline.sample(self.reader.frames_read):
            return []
        return [*self._settle_until(cut, frames), *self._captions.close(sentence=False)]

    def _settle_until(self, sample: int, lookahead: Floats) -> Events:
        """Take the look-ahead up to `sample` as settled, and end the last word there."""
        first = self.reader.frames_read
        frames = sum(self.reader.timeline.sample(first + i) < sample for i in range(len(lookahead)))
        return [*self._captions.add(self.reader.advance(lookahead[:frames]) + self.reader.commit())]
