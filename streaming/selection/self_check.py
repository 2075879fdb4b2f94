"""Has a model recognise the bundled lecture, to see that it works here and how long it takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from captiond.decoder.config import Greedy
from captiond.decoder.types import Floats
from captiond.errors import ModelError
from captiond.models.load import LoadedModel
from captiond.models.types import SAMPLE_RATE, Pace
from captiond.progress import progress
from captiond.protocol import Final
from captiond.sample import LECTURE, TRANSCRIPT
from captiond.streaming.recording import read_words
from captiond.streaming.selection.timing import Stopwatch
from captiond.streaming.stream import Stream
from captiond.streaming.text.word_errors import plain_words, word_errors
from captiond.streaming.text.words import join_words
from captiond.streaming.word_reader import SearchSetup

WORDS = len(plain_words(TRANSCRIPT))
MOST_ERRORS = WORDS // 4


@dataclass(frozen=True)
class Check:
    cost: float  # seconds of work per second of audio
    busy: bool  # Other programs were at work, so the cost may be too high.
    errors: int | None  # None if the check was given up as too slow, when the cost is a lower bound

    @property
    def wrong(self) -> bool:
        return self.errors is not None and self.errors > MOST_ERRORS

    def passes(self, limit: float) -> bool:
        return self.errors is not None and not self.wrong and self.cost <= limit


class _TooSlowError(Exception):
    pass


def self_check(loaded: LoadedModel, pace: Pace, limit: float) -> Check:
    """A slow run is repeated, since a GPU compiles during the first, and any computer stalls now and then."""
    first = _run(loaded, pace, limit)
    return first if first.cost <= limit else _run(loaded, pace, limit)


def _run(loaded: LoadedModel, pace: Pace, limit: float) -> Check:
    from captiond.streaming.audio.media import read_audio

    blocks = list(read_audio(LECTURE))
    seconds = sum(map(len, blocks)) / SAMPLE_RATE
    with progress(f"Checking {loaded.name}, once") as advance:
        watch = Stopwatch()

        def audio() -> Iterator[Floats]:
            for done, block in enumerate(blocks):
                if watch.seconds(busy=watch.busy) > limit * seconds:
                    raise _TooSlowError
                advance(done, len(blocks))
                yield block

        try:
            # The lecture is English, whatever the rooms speak.
            heard = _recognise(SearchSetup(loaded.model, Greedy(), language="en"), pace, audio())
            errors = word_errors(plain_words(TRANSCRIPT), plain_words(heard))
        except _TooSlowError:
            errors = None
        except ModelError:  # such as scores that are not numbers
            errors = WORDS
        busy = watch.busy
        return Check(watch.seconds(busy=busy) / seconds, busy, errors)


def _recognise(setup: SearchSetup, pace: Pace, audio: Iterable[Floats]) -> str:
    if pace == "file":
        return join_words(read_words(setup, audio))
    stream = Stream(setup, pace)
    events = [event for block in audio for event in stream.feed(block)] + stream.finish()
    return " ".join(event.text for event in events if isinstance(event, Final))
