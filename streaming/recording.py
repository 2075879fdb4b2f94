"""Recognises a whole recording, of any length, in flat memory."""

from collections.abc import Iterable, Iterator

from captiond.decoder.types import Floats
from captiond.errors import AudioError
from captiond.models.types import SAMPLE_RATE, AcousticModel
from captiond.models.whisper.model import Whisper
from captiond.streaming.audio.silence import near_speech
from captiond.streaming.audio.voice import SpeechLog
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.dereverberation import Dereverberator
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.whisper.recording import read_sections
from captiond.streaming.whisper.sections import split_sections
from captiond.streaming.word_reader import SearchSetup, WordReader

_MARGIN = SAMPLE_RATE
_MEMORY = 30 * SAMPLE_RATE


def read_words(
    setup: SearchSetup,
    audio: Iterable[Floats],
    *,
    speech_only: bool = True,
    detector: LanguageDetector | None = None,
    dereverberator: Dereverberator | None = None,
    lanes: int = 1,
) -> Iterator[TimedWord]:
    """Yield the words of 16 kHz mono audio. `detector` learns its language, if the model can tell.

    A `dereverberator` carries what it has learnt of the room from one call to the next. Whisper reads
    long audio in sections, `lanes` at a time.

    Raises:
        AudioError: Reading the audio failed. The words before the failure are yielded first.
    """
    if isinstance(model := setup.model, Whisper):
        detector = detector or LanguageDetector(setup.language)
        sections = split_sections(audio, dereverberator or Dereverberator())
        return read_sections(model, setup, sections, detector, speech_only=speech_only, lanes=lanes)
    return _read_frames(model, setup, audio, SpeechLog() if speech_only else None)


def _read_frames(
    model: AcousticModel, setup: SearchSetup, audio: Iterable[Floats], speech: SpeechLog | None
) -> Iterator[TimedWord]:
    encoder = model.encoder("file", setup.language)
    reader = WordReader(model, setup, speech, _MARGIN)
    failure, encoded, clock = None, 0, 0
    try:
        for start, block in near_speech(audio, speech):
            if start != clock:
                reader.timeline.splice(encoded=encoded, sample=start)
            encoded, clock = encoded + len(block), start + len(block)
            for step in encoder.feed(block):
                yield from reader.advance(step.settled)
                reader.timeline.forget_before(reader.frames_read * model.frame_samples - _MEMORY)
                if speech:
                    speech.forget_before(reader.timeline.sample(reader.frames_read) - _MEMORY)
    except AudioError as error:
        failure = error
    reader.timeline.end_at(encoded)
    for step in encoder.finish():
        yield from reader.advance(step.settled)
    yield from reader.commit()
    if failure:
        raise failure
