"""A whole recording, by Whisper."""

from collections.abc import Iterable, Iterator

from captiond.decoder.types import Floats
from captiond.errors import AudioError
from captiond.streaming.audio.samples import in_blocks, sample_count
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.breaks import splits_term
from captiond.streaming.whisper.window import Window

_WINDOW = sample_count(20.0)
_KEEP_AFTER = sample_count(1.5)
_UNREAD_FRAMES = 25


def read_windows(window: Window, audio: Iterable[Floats]) -> Iterator[TimedWord]:
    """Each window begins with some of the last one's audio and words, so that its edges do not show."""
    try:
        for block in in_blocks(audio):
            window.push(block)
            if window.should_rest:
                yield from _read_all(window)
                window.rest(mid_sentence=False)
            elif window.end - window.start >= _WINDOW:
                yield from _read_most(window)
    except AudioError:
        yield from _read_all(window)
        raise
    yield from _read_all(window)


def _read_most(window: Window) -> list[TimedWord]:
    """The last words are left to the next window, which hears what follows them."""
    words, restart = window.read(unread_frames=_UNREAD_FRAMES)
    if restart is not None:
        window.keep(words)
        window.restart(restart)
        return words
    count = sum(window.end - word.end >= _KEEP_AFTER for word in words[:-1])
    while count > len(words) // 2 and splits_term(words[count - 1], words[count]):
        count -= 1
    window.keep(words[:count])
    window.shorten(_WINDOW)
    return words[:count]


def _read_all(window: Window) -> Iterator[TimedWord]:
    while True:
        words, restart = window.read(last=True)
        window.keep(words)
        yield from words
        if restart is None:
            return
        window.restart(restart)
