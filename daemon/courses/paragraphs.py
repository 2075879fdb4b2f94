"""A lecture as a reader would have it: captions joined into paragraphs, with marks where text is missing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from captiond.daemon.storage.rows import StoredLecture
from captiond.lines import joined, width
from captiond.protocol import Final, Translation
from captiond.speakers import SpeakerChanges, label
from captiond.translations import language_of, translated

# XML cannot hold these, and a terminal would obey some of them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_SENTENCE_END = re.compile(r"[.?!…。？！؟।][\"'”’»)\]]*\Z")  # noqa: RUF001
# A paragraph ends at a silence of this many seconds, once it is this many characters long.
_AT_A_SENTENCE = ((2.0, 150), (0.8, 400), (0.0, 700))
_ANYWHERE = ((8.0, 0), (2.0, 500), (0.6, 900), (0.0, 1500))


@dataclass
class Paragraph:
    """A "mark" is a sound, a pause or a gap. `label` says who speaks, or that this is a note."""

    kind: Literal["speech", "note", "mark"]
    start: float
    text: str
    language: str | None = None
    label: str = ""

    @property
    def clock(self) -> str:
        return str(timedelta(seconds=int(self.start)))


@dataclass(frozen=True)
class Section:
    """`translation` is the language into which a machine has put it, if any."""

    title: str
    when: str
    room: str
    paragraphs: list[Paragraph]
    translation: str | None


def printable(text: str) -> str:
    return " ".join(_UNPRINTABLE.sub(" ", text).split())


def section(stored: StoredLecture, translations: Sequence[Translation] | None = None) -> Section:
    """The date and the time of day are in this computer's zone."""
    start = datetime.fromisoformat(stored.lecture.started).astimezone()
    end = (start + timedelta(seconds=stored.seconds)).astimezone()
    when = f"{start:%A} {start.day} {start:%B %Y, %H:%M} to {end:%H:%M %Z}"
    paragraphs = list(_paragraphs(translated(stored.finals, translations or ()), list(stored.pauses)))
    language = language_of(translations or ())
    return Section(printable(stored.lecture.name) or "Lecture", when, stored.room, paragraphs, language)


def _paragraphs(finals: Sequence[Final], pauses: list[tuple[float, float]]) -> Iterator[Paragraph]:
    changes = SpeakerChanges()
    speech: Paragraph | None = None
    last_end = 0.0
    for final in finals:
        change = changes.label(final)
        if not (text := printable(final.text)):
            continue
        between = []
        while pauses and pauses[0][1] <= final.end:
            start, end = pauses.pop(0)
            between.append(Paragraph("mark", start, f"[Captions were paused for {_length(end - start)}]"))
        if final.kind == "note":
            between.append(Paragraph("note", final.start, text, final.language, "Note: "))
        elif final.kind != "speech":
            between.append(Paragraph("mark", final.start, text, final.language))
        if speech and (between or change or _ends(speech, final, final.start - last_end)):
            yield speech
            speech = None
        yield from between
        if final.kind == "speech":
            # Readers skim, so every paragraph has its speaker's name.
            who = label(printable(final.speaker)) if final.speaker else change
            speech = speech or Paragraph("speech", final.start, "", final.language, who)
            speech.text, last_end = joined([speech.text, text]), final.end
    if speech:
        yield speech


def _ends(paragraph: Paragraph, following: Final, silence_s: float) -> bool:
    rules = _ANYWHERE + (_AT_A_SENTENCE if _SENTENCE_END.search(paragraph.text[-8:]) else ())
    size = width(paragraph.text)
    return following.language != paragraph.language or any(
        max(0.0, silence_s) >= least_s and size >= least for least_s, least in rules
    )


def _length(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 90 else f"{round(seconds / 60)} min"
