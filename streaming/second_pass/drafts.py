"""A lecture's recent captions, on their way through the second pass. Times are the lecture's."""

from collections import deque
from collections.abc import Collection, Sequence

from captiond.protocol import Final, Word
from captiond.streaming.second_pass.merging import merge
from captiond.streaming.second_pass.stretches import Stretch, next_stretch
from captiond.streaming.text.words import TimedWord

_EARLIER_CAPTIONS = 12
_NEXT_WORDS, _WORD_S = 3, 0.35


class Drafts:
    """It keeps the models' own words, which still show where a caption lies once a person has changed it."""

    def __init__(self) -> None:
        self.waiting: list[Final] = []
        self._earlier: deque[Final] = deque(maxlen=_EARLIER_CAPTIONS)

    @property
    def seqs(self) -> list[int]:
        """Of all the captions that a reading may cover."""
        return [final.seq for final in (*self._earlier, *self.waiting)]

    def add(self, final: Final) -> None:
        if final.kind == "speech":
            self.waiting.append(final)

    def due(self, heard: float, *, speaking: bool, ending: bool) -> Stretch | None:
        return next_stretch(self._earlier, self.waiting, heard, speaking=speaking, ending=ending)

    def give_up(self, before: float) -> int:
        """Leave as they are the captions that begin before this time, and return how many."""
        return self.finish({final.seq for final in self.waiting if final.start < before})

    def finish(self, seqs: Collection[int], corrected: Sequence[Final] = ()) -> int:
        """These captions wait no longer. Return how many did."""
        newer = {final.seq: final for final in corrected}
        finished = [newer.get(final.seq, final) for final in self.waiting if final.seq in seqs]
        self._earlier += finished
        self.waiting = [final for final in self.waiting if final.seq not in seqs]
        return len(finished)

    def correct(
        self, stretch: Stretch, reading: Sequence[TimedWord], partial: str, *, locked: Collection[int] = ()
    ) -> list[Final]:
        """Take the reading of a stretch, and return the captions that it changes, but for the `locked`."""
        known = [*self._earlier, *self.waiting]
        known.append(
            _still_to_come(max(stretch.quiet_until, *(final.end for final in known)), partial, stretch.end)
        )
        heard = [final for final in known if final.end >= stretch.start and final.start <= stretch.end]
        corrected = merge(heard, stretch.seqs, reading, locked)
        self.finish(stretch.seqs, corrected)
        return corrected


def _still_to_come(start: float, partial: str, end: float) -> Final:
    """Stands for the caption under way, whose words have no times yet."""
    words = tuple(
        Word(text, start + at * _WORD_S, start + (at + 1) * _WORD_S, 1.0)
        for at, text in enumerate(partial.split()[:_NEXT_WORDS])
    )
    return Final(0, partial, start if words else start + _WORD_S, max(end, start + _WORD_S), 1.0, words)
