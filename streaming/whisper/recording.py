"""A whole recording, by Whisper."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile

from captiond.models.whisper.model import Whisper
from captiond.parallel import parallel_map
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.breaks import splits_term
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.whisper.sections import Section
from captiond.streaming.whisper.window import Window
from captiond.streaming.word_reader import SearchSetup

_WINDOW = sample_count(20.0)
_KEEP_AFTER = sample_count(1.5)
_UNREAD_FRAMES = 25
_SPARE_BLOCKS = 90  # A window takes in so much more, if that ends its section.


def read_sections(
    model: Whisper,
    setup: SearchSetup,
    sections: Iterable[Section],
    detector: LanguageDetector,
    *,
    speech_only: bool,
    lanes: int,
) -> Iterator[TimedWord]:
    """The words are the same however many `lanes` read the sections side by side."""
    sections, until, wanted = iter(sections), 0, True

    def read(first: LanguageDetector, section: Section) -> tuple[list[TimedWord], str | None]:
        own = first.branch()
        words = _read_section(Window(model, setup, own, section.start, speech_only=speech_only), section)
        return [*takewhile(lambda word: wanted and word.start < section.until, words)], own.language

    def readings() -> Iterator[tuple[list[TimedWord], str | None]]:
        while detector.language is None and (section := next(sections, None)):
            yield read(detector, section)
        yield from parallel_map(lanes, partial(read, detector.branch()), sections)

    try:
        for words, detector.language in readings():
            # A word whose middle lies before the end of the last section's words is one of those.
            for word in words[sum(word.start + word.end < 2 * until for word in words) :]:
                start = max(word.start, until)
                yield replace(word, start=start, end=(until := max(word.end, start)))
    finally:
        wanted = False  # An interrupted command should not wait for whole sections.


def _read_section(window: Window, section: Section) -> Iterator[TimedWord]:
    """Each window begins with some of the last one's audio and words, so that its edges do not show."""
    for index, (block, probability) in enumerate(section.blocks, 1):
        window.speech.add(probability)
        window.push(block)
        if window.should_rest:
            yield from _read_all(window)
            window.rest(mid_sentence=False)
        elif window.end - window.start >= _WINDOW and len(section.blocks) - index > _SPARE_BLOCKS:
            yield from _read_most(window)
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
