"""Shares out a new reading among the captions, whose numbers and times stay as they are.

Each new word goes to exactly one caption: that of the word which it replaces, or else the nearest in time.
The captions around a stretch take their share too, which is thrown away, so its edges double no word.
"""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, permutations

import msgspec

from captiond.protocol import Final
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.second_pass.alignment import OldWord, align, letters, middle
from captiond.streaming.second_pass.plausibility import is_plausible
from captiond.streaming.text.captions import make_final
from captiond.streaming.text.casing import ends_sentence
from captiond.streaming.text.words import TimedWord, geometric_mean

# Fewer words that the new reading lacks are a false start or a mishearing; so many, it has skipped.
_SKIPPED_WORDS = 3
# Words further than this from their caption were missed by the live model, or are made of noise.
_NEAR, _SURE = sample_count(0.5), 0.6
_OVERLAP = sample_count(0.1)
# Two readings may put the same word this much nearer to one caption than to the next.
_DOUBT = sample_count(0.4)


@dataclass(eq=False)
class _Caption:
    """Times are samples. A `fixed` one stays as it is; a `locked` one is also a person's."""

    final: Final
    start: int
    end: int
    old: list[TimedWord]
    fixed: bool
    locked: bool
    turn: range = range(sys.maxsize)
    new: list[TimedWord] = field(default_factory=list)

    def distance(self, word: TimedWord) -> int:
        """It is negative inside the caption."""
        return max(self.start - middle(word), middle(word) - self.end)

    def reluctance(self, word: TimedWord) -> tuple[bool, int]:
        """To take a word that replaces none. One that the last stretch left for this one must not be lost."""
        distance = self.distance(word)
        if self.locked:
            distance -= _DOUBT
        elif self.fixed and middle(word) > self.end:
            distance += _DOUBT
        return middle(word) not in self.turn, distance


def merge(
    finals: Sequence[Final], seqs: Collection[int], reading: Sequence[TimedWord], locked: Collection[int] = ()
) -> list[Final]:
    """Return the captions of `seqs` whose text the reading changes, with their new text and words.

    `finals` are all the captions of speech in the audio that was read, on the reading's clock. Those that
    are `locked` stay as they are, and what was said in them goes to no other.
    """
    captions = [_caption(final, seqs, locked) for final in sorted(finals, key=lambda final: final.start)]
    for one, other in permutations(captions, 2):
        if min(one.end, other.end) - max(one.start, other.start) > _OVERLAP:
            one.fixed = True  # Two people spoke at once, and the model has heard them mixed.
    _divide_turns(captions)
    while not all(caption.fixed for caption in captions):
        _share_out(captions, reading)
        refused = [each for each in captions if not (each.fixed or is_plausible(each.old, each.new))]
        if not refused:
            break
        for caption in refused:  # It keeps its words, so its neighbours must not have them too.
            caption.fixed = True
    for before, caption in pairwise(captions):
        if before.fixed and before.old and not caption.fixed:
            _continue_from(before, caption)
    return [final for caption in captions if not caption.fixed and (final := _rewritten(caption))]


def _caption(final: Final, seqs: Collection[int], locked: Collection[int]) -> _Caption:
    words, rest = [], f" {final.text}"
    for word in final.words:
        before, _, rest = rest.partition(word.text)
        times = sample_count(word.start), sample_count(word.end)
        words.append(TimedWord(word.text, *times, word.confidence, spaced=bool(before)))
    # Text without words, which was saved from a failure, may hold anything that was said in its time.
    untouchable = final.seq in locked or bool(final.text and not words)
    fixed = untouchable or final.seq not in seqs
    return _Caption(final, sample_count(final.start), sample_count(final.end), words, fixed, untouchable)


def _divide_turns(captions: Sequence[_Caption]) -> None:
    start, first = 0, 0
    for at, (before, after) in enumerate(pairwise(captions), 1):
        if after.final.turn or after.final.speaker != before.final.speaker:
            change = (before.end + after.start) // 2
            for caption in captions[first:at]:
                caption.turn = range(start, change)
            start, first = change, at
    for caption in captions[first:]:
        caption.turn = range(start, sys.maxsize)


def _share_out(captions: Sequence[_Caption], reading: Sequence[TimedWord]) -> None:
    old = [OldWord(word, caption.fixed, caption.turn) for caption in captions for word in caption.old]
    owners = [at for at, caption in enumerate(captions) for _ in caption.old]
    pairs = align(old, reading)
    paired = [(was, now) for was, now in pairs if was is not None and now is not None]
    unused = [reading[now] for was, now in paired if old[was].fixed]
    for caption in captions:
        caption.new = []
    done = owner = 0
    for (has_old, has_new), run in groupby(pairs, lambda pair: (pair[0] is not None, pair[1] is not None)):
        olds, news = ([at for at in side if at is not None] for side in zip(*run, strict=True))
        if has_old and has_new:
            for was, now in zip(olds, news, strict=True):
                owner, done = owners[was], done + 1
                captions[owner].new.append(reading[now])
        elif has_old:
            # One new word, such as a year, may stand for several old ones.
            skipped = [was for was in olds if not _covers(reading, old[was].word)]
            for was in olds:
                if (len(skipped) >= _SKIPPED_WORDS and was in skipped) or _covers(unused, old[was].word):
                    captions[owners[was]].new.append(old[was].word)
        else:
            last = owners[paired[done][0]] if done < len(paired) else len(captions) - 1
            sure = geometric_mean(reading[now].confidence for now in news) >= _SURE
            for word in (reading[now] for now in news):
                _, owner = min((captions[at].reluctance(word), at) for at in range(owner, last + 1))
                if sure or captions[owner].distance(word) <= _NEAR:
                    captions[owner].new.append(word)


def _covers(words: Sequence[TimedWord], other: TimedWord) -> bool:
    return any(word.start <= middle(other) <= word.end for word in words)


def _continue_from(before: _Caption, caption: _Caption) -> None:
    """The caption before keeps its own punctuation, which decides whether this one has a capital."""
    if before.locked or not before.new or ends_sentence(before.old[-1]) == ends_sentence(before.new[-1]):
        return
    first = caption.new[0]
    if ends_sentence(before.old[-1]):
        if first.text.islower():
            caption.new[0] = replace(first, text=first.text.capitalize())
    elif (
        first.text.istitle()
        and (was := caption.old[0].text).islower()
        and letters(was) == letters(first.text)
    ):
        caption.new[0] = replace(first, text=first.text.lower())


def _rewritten(caption: _Caption) -> Final | None:
    """Its words stay in order and within its times, as subtitles need."""
    words, until = [], caption.start
    for word in caption.new:
        start = min(max(word.start, until), caption.end)
        until = min(max(word.end, start), caption.end)
        words.append(replace(word, start=start, end=until))
    made = make_final(caption.final.seq, words)
    if made.text == caption.final.text:
        return None
    return msgspec.structs.replace(caption.final, text=made.text, words=made.words)
