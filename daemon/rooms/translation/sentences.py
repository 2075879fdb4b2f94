"""Groups finals into what is translated as one: a sentence, or a clause of one that runs on."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from captiond.daemon.storage.rows import StoredLecture
from captiond.protocol import Final
from captiond.streaming.text.casing import closes_sentence

# A caption lasts about 4 s, so the next would take the words past 8 s. The cut is made at once: to wait
# and see would delay them by a whole caption.
_CLAUSE_S, _RUN_ON_S = 4.0, 5.5
_SILENCE_S = 1.5
_CLAUSE_END = re.compile("[,;:\u2013\u2014\u060c\u061b\u3001\uff0c\uff1a\uff1b][\"')\\]\u00bb\u201d\u2019]*$")


class Sentence(NamedTuple):
    first_seq: int
    seq: int

    @property
    def seqs(self) -> range:
        return range(self.first_seq, self.seq + 1)


class SentenceBuilder:
    """A note or a sound is a sentence of its own, and a gap is none."""

    def __init__(self) -> None:
        self._open: list[Final] = []

    @property
    def is_open(self) -> bool:
        return bool(self._open)

    def feed(self, final: Final) -> list[Sentence]:
        done = self.finish() if self._open and not _continues(self._open[-1], final) else []
        if final.kind != "gap":
            self._open.append(final)
            if _ends(final, final.end - self._open[0].start):
                done += self.finish()
        return done

    def finish(self) -> list[Sentence]:
        finals, self._open = self._open, []
        return [Sentence(finals[0].seq, finals[-1].seq)] if finals else []


def group(finals: Iterable[Final], translated: Iterable[Sentence]) -> list[Sentence]:
    """Group a lecture. Sentences that are `translated` keep their bounds, even if their text has changed."""
    fixed = {seq: sentence for sentence in translated for seq in sentence.seqs}
    builder, found = SentenceBuilder(), []
    for final in finals:
        if final.seq not in fixed:
            found += builder.feed(final)
        elif final.seq == fixed[final.seq].seq:
            found += [*builder.finish(), fixed[final.seq]]
    return found + builder.finish()


def untranslated(stored: StoredLecture, code: str) -> list[list[Final]]:
    """Return the finals of each sentence that has no translation."""
    own = [one for one in stored.translations if one.language == code]
    done, finals = {one.seq for one in own if one.text}, {final.seq: final for final in stored.finals}
    sentences = group(stored.finals, (Sentence(one.first_seq, one.seq) for one in own))
    return [[finals[seq] for seq in one.seqs if seq in finals] for one in sentences if one.seq not in done]


def source_of(finals: Sequence[Final]) -> str:
    """Captions from before languages were recorded, or notes from before one was detected, have none."""
    return finals[0].language or "en"


def is_label(finals: Sequence[Final]) -> bool:
    """A sound needs no model, unless a person has reworded it."""
    return bool(finals[0].sound) and not finals[0].corrected_by_person


def texts_of(finals: Sequence[Final]) -> tuple[str, ...]:
    return tuple(final.text for final in finals)


def _continues(last: Final, final: Final) -> bool:
    return (
        final.kind == "speech"
        and not final.turn
        and (final.seq, final.speaker, final.language) == (last.seq + 1, last.speaker, last.language)
        and final.start - last.end < _SILENCE_S
    )


def _ends(final: Final, lasted_s: float) -> bool:
    if final.kind != "speech" or closes_sentence(final.text.rpartition(" ")[2]):
        return True
    return lasted_s >= (_CLAUSE_S if _CLAUSE_END.search(final.text) else _RUN_ON_S)
