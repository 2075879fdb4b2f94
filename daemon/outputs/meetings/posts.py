"""Captions as the lines that a meeting takes, each knowing whose turn it belongs to."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import NamedTuple

import msgspec

from captiond.daemon.commands import MAX_SPEAKER
from captiond.lines import pieces, wrap
from captiond.protocol import Final
from captiond.speakers import SpeakerChanges


class Turn(NamedTuple):
    """What one speaker says before the next begins. `seq` is that of its first caption."""

    seq: int = 0
    label: str = ""


class Turns:
    def __init__(self) -> None:
        self._changes, self._turn = SpeakerChanges(), Turn()

    def of(self, final: Final) -> Turn | None:
        """Take each final in order. Only speech belongs to a turn."""
        speaker = final.speaker and " ".join(final.speaker[:MAX_SPEAKER].split())
        if label := self._changes.label(msgspec.structs.replace(final, speaker=speaker)):
            self._turn = Turn(final.seq, label)
        return self._turn if final.kind == "speech" else None


@dataclass(eq=False)
class CaptionPost:
    """One line of a caption, and the text `before` it there.

    `spoken` is a Unix time, and `stale_at` a monotonic one. `number` and `label` are set when it is first
    posted, and kept on a retry. Any line may be dropped, so any may become the first of its `turn`.
    """

    seq: int
    before: str
    words: str
    turn: Turn | None
    spoken: float
    stale_at: float
    number: int | None = None
    label: str = ""

    @property
    def text(self) -> str:
        return self.label + self.words

    def in_lines(self, length: int) -> list["CaptionPost"]:
        lines, before = [], self.before
        for part in wrap(" ".join(self.words.split()), length - len(self.turn.label if self.turn else "")):
            lines.append(replace(self, before=before, words=part.rstrip(), number=None, label=""))
            before += part
        return lines


def corrected(waiting: list[CaptionPost], text: str) -> CaptionPost:
    """Return the part of a caption's new text that takes the place of its lines that are still `waiting`."""
    first, last, text = waiting[0], waiting[-1], " ".join(text.split())
    rest = _unsent_part(last.before + last.words, first.before, text)
    return replace(first, before=text.removesuffix(rest), words=rest)


def _unsent_part(old: str, sent: str, new: str) -> str:
    """Return what follows, in the corrected text, the words that answer to the `sent` start of the old."""
    old_words, new_words = (pieces(text, len(text) * 2) for text in (old, new))
    boundary = len(pieces(sent, len(sent) * 2))
    matcher = SequenceMatcher(a=[*map(str.strip, old_words)], b=[*map(str.strip, new_words)], autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        if boundary < end or boundary == start:
            return "".join(new_words[min(new_start + boundary - start, new_end) :])
    return ""
