"""Speakers and sounds in a recording."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from captiond.decoder.types import Floats
from captiond.errors import AudioError
from captiond.protocol import Final
from captiond.streaming.annotation import AnnotationSetup, Annotator
from captiond.streaming.audio.samples import in_blocks, sample_count
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog
from captiond.streaming.finals import Finals
from captiond.streaming.speakers.splitting import split
from captiond.streaming.speakers.voices import Voices

_MEMORY = sample_count(5)


class AnnotatedFinals(Iterator[Final]):
    """What `transcribe` makes of the audio, with what the annotator hears in it."""

    def __init__(
        self, transcribe: Callable[[Iterable[Floats]], Finals], audio: Iterable[Floats], annotator: Annotator
    ) -> None:
        self._annotator = annotator
        self._finals = transcribe(self._listening(audio))
        self._numbered = enumerate(self._in_order(), 1)

    def __next__(self) -> Final:
        seq, final = next(self._numbered)
        return replace(final, seq=seq)

    @property
    def language(self) -> str | None:
        return self._finals.language

    def _listening(self, audio: Iterable[Floats]) -> Iterator[Floats]:
        speech = SpeechLog()
        for block in in_blocks(audio):
            if len(block) == BLOCK_SAMPLES:
                speech.push(block)
                speech.forget_before(speech.heard - _MEMORY)
                self._annotator.hear(block, speech)
            yield block

    def _in_order(self) -> Iterator[Final]:
        try:
            for final in self._finals:
                # A sentence without a full stop runs on past any sound.
                for _, part in split(final, self._annotator.sounds_within(final)):
                    yield from self._annotator.sounds(self.language, part.start)
                    yield from self._annotator.speech(part)
        except AudioError:
            yield from self._annotator.sounds(self.language)
            raise
        yield from self._annotator.sounds(self.language)


def annotated(
    transcribe: Callable[[Iterable[Floats]], Finals], audio: Iterable[Floats], setup: AnnotationSetup
) -> Finals | AnnotatedFinals:
    """The finals of a recording, with whatever `setup` asks for. Each recording has voices of its own."""
    if not setup.sounds and not setup.speaker_model:
        return transcribe(audio)
    return AnnotatedFinals(
        transcribe, audio, Annotator(sounds=setup.sounds, diariser=setup.diariser(Voices()))
    )
