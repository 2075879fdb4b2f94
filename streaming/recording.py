"""Recognises a whole recording, of any length, in flat memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from captiond.decoder.types import Floats
from captiond.errors import AudioError
from captiond.models.types import SAMPLE_RATE, AcousticModel
from captiond.models.whisper.model import Whisper
from captiond.streaming.audio.samples import BlockBuffer
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.whisper.recording import WhisperRecording
from captiond.streaming.whisper.window import Window
from captiond.streaming.word_reader import SearchSetup, WordReader

_MARGIN = SAMPLE_RATE
_MEMORY = 30 * SAMPLE_RATE


def read_words(
    setup: SearchSetup,
    audio: Iterable[Floats],
    *,
    speech_only: bool = True,
    detector: LanguageDetector | None = None,
) -> Iterator[TimedWord]:
    """Yield the words of 16 kHz mono audio. `detector` learns its language, if the model can tell.

    Raises:
        AudioError: Reading the audio failed. The words before the failure are yielded first.
    """
    model, blocks = setup.model, BlockBuffer()
    recording: WhisperRecording | _FrameRecording
    if isinstance(model, Whisper):
        detector = detector or LanguageDetector(setup.language)
        recording = WhisperRecording(Window(model, setup, detector, 0, speech_only=speech_only))
    else:
        recording = _FrameRecording(model, setup, SpeechLog() if speech_only else None)
    failure = None
    try:
        for block in (block for samples in audio for block in blocks.feed(samples)):
            yield from recording.feed(block)
    except AudioError as error:
        failure = error
    yield from recording.finish(blocks.finish())
    if failure:
        raise failure


class _FrameRecording:
    """For models whose frames are searched as they come."""

    def __init__(self, model: AcousticModel, setup: SearchSetup, speech: SpeechLog | None) -> None:
        self._encoder, self._speech = model.encoder("file", setup.language), speech
        self._reader = WordReader(model, setup, speech, _MARGIN)
        self._samples = 0

    def feed(self, block: Floats) -> Iterator[TimedWord]:
        speech, reader = self._speech, self._reader
        self._samples += len(block)
        if speech:
            speech.push(block)
        for step in self._encoder.feed(block):
            yield from reader.advance(step.settled)
            if speech:
                speech.forget_before(reader.timeline.sample(reader.frames_read) - _MEMORY)

    def finish(self, rest: Floats) -> Iterator[TimedWord]:
        if self._speech:
            self._speech.push(np.pad(rest, (0, BLOCK_SAMPLES - len(rest))))
        self._reader.timeline.end_at(self._samples + len(rest))
        for step in self._encoder.feed(rest) + self._encoder.finish():
            yield from self._reader.advance(step.settled)
        yield from self._reader.commit()
