"""Which corrections a terminal gives a line of their own."""

import re

from captiond.protocol import Correction, Final
from captiond.speakers import label

_REMEMBERED_FINALS = 1000
# English, German, Spanish, French, Italian, Portuguese and Dutch.
_NEGATION = re.compile(
    r"n['\u2019]t\b|\b(?:no|not|never|none|nor|neither|nothing|nobody|cannot|without"
    r"|nicht|nichts|nie|niemals|kein\w{0,2}|ohne|nunca|jamás|nada|nadie|ni|ningun[oa]|ningún|tampoco|sin"
    r"|pas|jamais|rien|aucune?|sans|non|mai|senza|não|nem|sem|niet|geen|nooit|zonder)\b"
)
_UNITS = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = dict(zip(f"{_UNITS} {_TENS}".split(), [*range(20), *range(20, 100, 10)], strict=True))
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}


class CorrectionLines:
    """A person's new text always gets a line. A model's does if `by_model`, or if `of_meaning` allows it."""

    def __init__(self, *, by_model: bool, of_meaning: bool) -> None:
        self._by_model, self._of_meaning = by_model, of_meaning
        self._finals: dict[int, Final] = {}

    def line(self, event: Final | Correction) -> str:
        """Take every final and correction, and return what to say of it, if anything."""
        old = self._finals.get(event.seq)
        if isinstance(event, Final):
            self._finals.pop(event.seq, None)
            self._finals[event.seq] = event
            if len(self._finals) > _REMEMBERED_FINALS:
                del self._finals[next(iter(self._finals))]
            return ""
        if old:
            self._finals[event.seq] = event.apply(old)
        if not self._is_news(old, event):
            return ""
        who = label(event.speaker) if event.speaker else ""
        return f"[correction] {who}{event.text}" if event.text else "[a caption was withdrawn]"

    def _is_news(self, old: Final | None, new: Correction) -> bool:
        if old and old.text == new.text:
            return self._by_model and bool(new.text) and new.apply(old).speaker != old.speaker
        # No model changes a person's text, so that is the person taking it back.
        if self._by_model or new.by != "model" or (old and old.corrected_by_person):
            return True
        return bool(old and self._of_meaning and _meaning(old.text) != _meaning(new.text))


def _meaning(text: str) -> tuple[int, list[int]]:
    """What a reader must not miss a change in: the negations, and the numbers."""
    text = text.lower()
    return len(_NEGATION.findall(text)), _numbers(text)


def _numbers(text: str) -> list[int]:
    """One model writes "twenty five" and another "25", which is no change."""
    numbers: list[int] = []
    room = 0  # A word for less than this adds to the last number.
    for word in re.findall(r"\d{1,18}|[^\W\d]+", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)):
        if word.isdecimal():
            numbers.append(int(word))
            room = 1
        elif scale := _SCALES.get(word):
            higher, lower = divmod(numbers.pop() if room else 1, scale)
            numbers.append(higher * scale + lower * scale)
            room = scale
        elif (value := _NUMBERS.get(word)) is not None:
            numbers.append(value + (numbers.pop() if 0 < value < room else 0))
            room = 10 if value >= 20 else 1
        elif word != "and" or room < 100:
            room = 0
    return numbers
