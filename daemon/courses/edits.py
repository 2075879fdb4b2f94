"""What a lecturer can do to a stored lecture, and what each edit makes of its captions."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import TypeAlias

import msgspec
from msgspec import Struct

from captiond.daemon.commands import MAX_CAPTION, MAX_NAME, MAX_SPEAKER, one_line
from captiond.errors import UsageError
from captiond.lines import may_break
from captiond.protocol import Final

MAX_SHIFT_S = 86_400
_TERM_WORDS = 3
_AROUND_A_TERM = ".,;:!?\"'“”‘’«»()[]…"  # noqa: RUF001


class Correct(Struct, frozen=True, tag="correct"):
    """No text withdraws the caption. If a `revision` is named, no person may have changed it since."""

    seq: int
    text: str
    revision: int | None = None


class Replace(Struct, frozen=True, tag="replace"):
    find: str
    replacement: str
    match_case: bool = False
    whole_words: bool = True


class Remove(Struct, frozen=True, tag="remove"):
    """Withdraw the captions numbered from `first` to `last`."""

    first: int
    last: int


class SetSpeaker(Struct, frozen=True, tag="speaker"):
    """Say who spoke one caption, or those from `first` to `last`. No name means that it is not known."""

    first: int
    speaker: str
    last: int | None = None


class NameSpeaker(Struct, frozen=True, tag="name-speaker"):
    """Rename a speaker throughout the lecture. Another speaker's name merges the two."""

    speaker: str
    name: str


class Rename(Struct, frozen=True, tag="rename"):
    name: str


class Shift(Struct, frozen=True, tag="shift"):
    """Make subtitles this much later than the captions were, in place of any earlier shift."""

    seconds: float


class Hold(Struct, frozen=True, tag="hold"):
    held: bool = True


class Undo(Struct, frozen=True, tag="undo"):
    pass


Edit: TypeAlias = Correct | Replace | Remove | SetSpeaker | NameSpeaker | Rename | Shift | Hold | Undo


def parse_edit(message: str | bytes) -> Edit:
    """Raises `UsageError` for anything but an edit."""
    try:
        edit: Edit = msgspec.json.decode(message, type=Edit)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"That is not an edit: {str(error)[:200]}.") from None
    match edit:
        case Correct(seq, text, revision) if text:
            return Correct(seq, one_line(text, "A correction", MAX_CAPTION, needed=True), revision)
        case Replace(find, replacement, match_case, whole_words):
            find = one_line(find, "A search", MAX_NAME, needed=True)
            return Replace(find, one_line(replacement, "A replacement", MAX_NAME), match_case, whole_words)
        case SetSpeaker(first, speaker, last):
            return SetSpeaker(first, one_line(speaker, "A speaker's name", MAX_SPEAKER), last)
        case NameSpeaker(speaker, name):
            return NameSpeaker(speaker, one_line(name, "A speaker's name", MAX_SPEAKER, needed=True))
        case Rename(name):
            return Rename(one_line(name, "A lecture's name", MAX_NAME))
        case Shift(seconds) if abs(seconds) > MAX_SHIFT_S:
            raise UsageError("Subtitles can be shifted by at most a day. Give the shift in seconds.")
    return edit


def new_texts(edit: Correct | Replace | Remove, finals: Sequence[Final]) -> dict[int, str]:
    """Return the text that the edit gives to captions, by number."""
    if isinstance(edit, Replace):
        # Replacing the word "music" must spare the sound, so a sound is found only by its whole text.
        sounds = [one for one in finals if one.kind == "sound" and one.text.lower() == edit.find.lower()]
        words = [one for one in finals if one.text and one.kind not in ("gap", "sound")]
        return _replaced(edit, words) | _replaced(edit, sounds)
    if isinstance(edit, Remove):
        if not (passage := {final.seq: "" for final in finals if edit.first <= final.seq <= edit.last}):
            raise UsageError(f"This lecture has no captions from {edit.first} to {edit.last}.")
        return passage
    final = next((final for final in finals if final.seq == edit.seq), None)
    if final is None:
        raise UsageError(f"This lecture has no caption {edit.seq}.")
    if edit.revision not in (None, final.revision) and final.by != "model":
        raise UsageError("Someone else has just changed this caption. Check it, and save again.")
    return {edit.seq: edit.text}


def new_speakers(edit: SetSpeaker | NameSpeaker, finals: Sequence[Final]) -> dict[int, str]:
    """Return the speaker that the edit gives to captions, by number."""
    speech = [final for final in finals if final.kind == "speech"]
    if isinstance(edit, NameSpeaker):
        if not (named := {final.seq: edit.name for final in speech if final.speaker == edit.speaker}):
            raise UsageError("This lecture has no such speaker. Check whether someone has renamed them.")
        return named
    last = edit.first if edit.last is None else edit.last
    if not (passage := {final.seq: edit.speaker for final in speech if edit.first <= final.seq <= last}):
        raise UsageError(f"Only speech has a speaker, and there is none from caption {edit.first} to {last}.")
    return passage


def corrected_terms(old: str, new: str) -> Iterator[str]:
    """Yield what a correction put in the place of misheard words, if it could be a glossary's term."""
    before, after = ([word.strip(_AROUND_A_TERM) for word in text.split()] for text in (old, new))
    for kind, start, end, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        heard, term = " ".join(before[start:end]), " ".join(after[first:last]).strip()
        begins_sentence = first == 0 or new.split()[first - 1].endswith((".", "?", "!"))
        only_case = term == heard.lower() or (begins_sentence and term == heard.capitalize())
        # A short word in small letters is grammar, not vocabulary.
        notable = len(term) > 4 or (len(term) > 1 and not term.islower())
        if kind == "replace" and last - first <= _TERM_WORDS and notable and not only_case:
            yield term


def _replaced(edit: Replace, finals: Sequence[Final]) -> dict[int, str]:
    """A phrase may run on into the next caption. Its replacement then goes where it began."""
    texts = [final.text for final in finals]
    starts = [0, *accumulate(len(text) + 1 for text in texts)]
    before, after = (edit.whole_words and _is_in_a_word(letter) for letter in (edit.find[0], edit.find[-1]))
    pattern = r"(?<!\w)" * before + re.escape(edit.find) + r"(?!\w)" * after
    for found in reversed(
        list(re.finditer(pattern, " ".join(texts), 0 if edit.match_case else re.IGNORECASE))
    ):
        first, last = (bisect_right(starts, at) - 1 for at in (found.start(), found.end() - 1))
        replacement = edit.replacement
        if found[0][0].isupper() and edit.find.islower() and replacement.islower():
            replacement = replacement[0].upper() + replacement[1:]
        for at in range(first, last + 1):
            head, tail = (
                texts[at][: max(0, found.start() - starts[at])],
                texts[at][found.end() - starts[at] :],
            )
            texts[at] = head + (replacement if at == first else "") + tail
    return {final.seq: text for final, text in zip(finals, texts, strict=True) if text != final.text}


def _is_in_a_word(letter: str) -> bool:
    """Scripts that are written without spaces have no edges of words to look for."""
    return letter.isalnum() and not may_break(letter, letter)
