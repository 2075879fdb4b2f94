"""A room's live captions in one language, for a terminal or a meeting, which shows each sentence once."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice, takewhile

from captiond.lines import joined
from captiond.protocol import Correction, Event, Final, Hello, Status, Translation
from captiond.translations import as_final, same_language, translated

# A sentence that runs on is cut within 8 s, and then has to be translated.
PATIENCE_S = 12.0
# A pause ends the sentence at once.
PAUSE_PATIENCE_S = 1.0
_REMEMBERED_FINALS = 1000


@dataclass
class _Waiting:
    final: Final
    due: float
    translation: Translation | None = None


@dataclass
class _Sentence:
    """What was `shown` for some finals, and who last changed one of them."""

    finals: dict[int, Final]
    shown: Final
    by: str = "model"


class LiveTranslation:
    """Takes a room's events, and delivers its finals and corrections as if they were in `language`.

    A final waits for its sentence's translation, and is delivered as it was said if none comes. A new
    revision of a translation becomes a correction. With no `language`, nothing waits.
    """

    def __init__(self, language: str | None, deliver: Callable[[Final | Correction], None]) -> None:
        self._language, self._deliver = language, deliver
        self._waiting: dict[int, _Waiting] = {}
        self._sentences: dict[int, _Sentence] = {}
        self._delivered_to = self._replayed_to = 0
        self._spoken: str | None = None
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_translating(self) -> bool:
        return bool(self._language) and not self._is_wanted(self._spoken)

    def send(self, event: Event) -> None:
        match event:
            case Final():
                waits = self._language and event.kind != "gap" and not self._is_wanted(event.language)
                self._waiting[event.seq] = _Waiting(event, time.monotonic() + (PATIENCE_S if waits else 0))
            case Correction():
                self._correct(event)
            case Translation() if self._is_wanted(event.language):
                self._translate(event)
            case Hello():
                self._replayed_to, self._spoken = event.last_seq, event.language
            case Status("paused" | "ended"):
                for seq, one in self._waiting.items():
                    if seq > self._replayed_to:
                        one.due = min(one.due, time.monotonic() + PAUSE_PATIENCE_S)
            case _:
                return
        self._deliver_ready()

    def newest(self, count: int) -> list[Final]:
        """Return the last of what is waiting, translated as far as it is."""
        last = list(islice(reversed(self._waiting.values()), count))[::-1]
        return translated((one.final for one in last), (one.translation for one in last if one.translation))

    def flush(self) -> None:
        """Deliver all that is waiting."""
        for one in self._waiting.values():
            one.due = 0.0
        self._deliver_ready()

    def clear(self) -> None:
        """Forget the lecture, with whatever is waiting."""
        self._waiting, self._sentences = {}, {}
        self._delivered_to = self._replayed_to = 0

    def _is_wanted(self, language: str | None) -> bool:
        return same_language(language, self._language)

    def _correct(self, correction: Correction) -> None:
        if waiting := self._waiting.get(correction.seq):
            waiting.final = correction.apply(waiting.final)
        elif sentence := self._sentences.get(correction.seq):
            old = sentence.finals[correction.seq]
            new = sentence.finals[correction.seq] = correction.apply(old)
            if new.text != old.text and (new.corrected_by_person or old.corrected_by_person):
                sentence.by = "person"
            if new.seq == sentence.shown.seq and new.speaker != old.speaker:
                self._revise(sentence, sentence.shown.text, "model", new.speaker or "")
        else:
            self._deliver(correction)

    def _translate(self, translation: Translation) -> None:
        if sentence := self._sentences.get(translation.seq):
            said = joined(final.text for final in sentence.finals.values())
            self._revise(sentence, translation.text or said, sentence.by)
            if translation.text:
                sentence.by = "model"
        # A sentence that has begun to go out as it was said must not be said again.
        elif translation.seq in self._waiting and translation.first_seq > self._delivered_to:
            for seq, one in self._waiting.items():
                if translation.first_seq <= seq <= translation.seq:
                    one.translation = translation if translation.text else None
                # What was said before we came is translated newest first, so it waits while that goes on.
                elif seq < translation.seq <= self._replayed_to and one.due > time.monotonic():
                    one.due = time.monotonic() + PATIENCE_S

    def _revise(self, sentence: _Sentence, text: str, by: str, speaker: str | None = None) -> None:
        correction = Correction(sentence.shown.seq, text, sentence.shown.revision + 1, by, speaker=speaker)
        sentence.shown = correction.apply(sentence.shown)
        self._deliver(correction)

    def _deliver_ready(self) -> None:
        if self._timer:
            self._timer.cancel()
        while first := next(iter(self._waiting.values()), None):
            if first.translation and first.final.text:
                self._deliver_sentence(first.translation)
            elif first.final.text and (left_s := first.due - time.monotonic()) > 0:
                self._timer = asyncio.get_running_loop().call_later(left_s, self._deliver_ready)
                return
            else:
                del self._waiting[first.final.seq]
                if first.final.text:
                    self._delivered_to = first.final.seq
                self._deliver(first.final)

    def _deliver_sentence(self, translation: Translation) -> None:
        numbers = list(takewhile(lambda seq: seq <= translation.seq, self._waiting))
        finals = {seq: self._waiting.pop(seq).final for seq in numbers}
        sentence = _Sentence(finals, as_final(translation, list(finals.values())))
        self._sentences |= dict.fromkeys(finals, sentence)
        while len(self._sentences) > _REMEMBERED_FINALS:
            del self._sentences[next(iter(self._sentences))]
        self._delivered_to = translation.seq
        self._deliver(sentence.shown)
