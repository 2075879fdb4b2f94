"""A whole recording, by Whisper."""

from collections.abc import Iterator

from captiond.decoder.types import Floats
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.breaks import splits_term
from captiond.streaming.whisper.window import Window, samples

_WINDOW = samples(20.0)
_KEEP_AFTER = samples(1.5)
_UNREAD_FRAMES = 25


class WhisperRecording:
    """Each window begins with some of the last one's audio and words, so that its edges do not show."""

    def __init__(self, window: Window) -> None:
        self._window = window

    def feed(self, block: Floats) -> Iterator[TimedWord]:
        window = self._window
        window.push(block)
        if window.should_rest:
            yield from self._flush()
            window.rest(mid_sentence=False)
        elif not window.resting and window.end - window.start >= _WINDOW:
            words, restart = window.read(unread_frames=_UNREAD_FRAMES)
            if restart is None:
                count = sum(window.end - word.end >= _KEEP_AFTER for word in words[:-1])
                while count and splits_term(words[count - 1], words[count]) and count > len(words) // 2:
                    count -= 1
                words = words[:count]
            window.keep(words)
            yield from words
            if restart is None:
                window.shorten(_WINDOW)
            else:
                window.restart(restart)

    def finish(self, rest: Floats) -> Iterator[TimedWord]:
        if not self._window.resting:
            self._window.push(rest)
            yield from self._flush()

    def _flush(self) -> Iterator[TimedWord]:
        while True:
            words, restart = self._window.read(last=True)
            self._window.keep(words)
            yield from words
            if restart is None:
                return
            self._window.restart(restart)
