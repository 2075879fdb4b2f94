"""Finals as a document: plain text, subtitles or JSON."""

import html
import re
from bisect import insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from math import ceil
from typing import Literal

import msgspec

from captiond.lines import is_right_to_left, may_break, pieces, width
from captiond.protocol import Final, Word
from captiond.speakers import SpeakerChanges
from captiond.translations import NOTICE

Format = Literal["txt", "srt", "vtt", "json"]

_LINE = 42
_LONGEST_CUE_S = 7.0
_SHORTEST_CUE_S = 1.0
# When two speak at once, their cues take turns: each stays until it is read, at this speed,
# or at up to twice that if the next would be too late.
_LETTERS_PER_S = 20
_LATEST_CUE_S = 5.0
# Microphones finish their captions in any order, but never this far out of it.
_DISORDER_S = 30.0
# Programs were reading the JSON before it had these fields, so it has them only where they are set.
_UNSET = {"language": None, "speaker": None, "turn": False, "sound": None, "by": None}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# SubRip has no escapes. What players would read as a tag, a style, a line break or a cue's times is
# interrupted with an invisible word joiner, and everything else is left as it was typed.
_SUBRIP_MARKUP = re.compile(r"<(?=[A-Za-z/]|[^>]*>)|\{(?=\\|[A-Za-z]:)|\\(?=[Nnh])|--(?=>)")


@dataclass(frozen=True)
class _Span:
    text: str
    start: float
    end: float


@dataclass(frozen=True)
class _Cue(_Span):
    final: Final

    @property
    def may_overlap(self) -> bool:
        return bool(self.final.speaker) or self.final.kind == "sound"


def render(finals: Iterable[Final], format: Format, *, translation: str | None = None) -> Iterator[str]:
    """Yield the document piece by piece, holding only a few finals. Withdrawn ones are left out.

    `translation` is the language into which a machine has put them, which vtt and JSON have a place to say.
    """
    if format == "txt":
        changes = SpeakerChanges()
        for final in finals:
            label = changes.label(final)
            if final.text:
                yield f"{_plain(label + final.text)}\n"
    elif format == "json":
        yield from _json((final for final in finals if final.text), translation)
    else:
        yield from _subtitles(finals, format, translation)


def as_subtitled(finals: Iterable[Final]) -> Iterator[tuple[str, Final]]:
    """Yield the finals in the order of their subtitles, each after its speaker's label."""
    changes = SpeakerChanges()
    return ((changes.label(final), final) for final in _by_start(finals))


def _by_start(finals: Iterable[Final]) -> Iterator[Final]:
    waiting: list[Final] = []
    for final in finals:
        if final.speaker:
            insort(waiting, final, key=lambda one: one.start)
            while waiting[0].start < final.start - _DISORDER_S:
                yield waiting.pop(0)
        else:
            yield from (*waiting, final)
            waiting.clear()
    yield from waiting


def _plain(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())


def _json(finals: Iterable[Final], translation: str | None) -> Iterator[str]:
    about = {"translation": translation, "notice": NOTICE} if translation else {}
    yield msgspec.json.encode({"version": 1, **about, "finals": []}).decode().removesuffix("]}")
    for index, final in enumerate(finals):
        fields = dict(field for field in msgspec.to_builtins(final).items() if field not in _UNSET.items())
        yield ("," if index else "") + "\n" + msgspec.json.encode(fields).decode()
    yield "\n]}\n"


def _subtitles(finals: Iterable[Final], format: Format, translation: str | None) -> Iterator[str]:
    if format == "vtt":
        language, finals = (translation, finals) if translation else _language(iter(finals))
        yield f"WEBVTT\nLanguage: {_plain(language)}\n\n" if language else "WEBVTT\n\n"
        if translation:
            yield f"NOTE {NOTICE}\n\n"
    cues = (
        _Cue(span.text, span.start, span.end, final)
        for label, final in as_subtitled(finals)
        for span in _cues(_labelled(label, _words(final)), evenly_timed=not final.words)
    )
    for number, cue in enumerate(_one_at_a_time(cues), 1):
        text = cue.text
        if translation and is_right_to_left(cue.final.text):  # Players go by each line's first letter.
            text = re.sub("(?m)^", "\N{RIGHT-TO-LEFT MARK}", text)
        if format == "vtt":
            text = _webvtt_text(text, cue.final, translation)
            yield f"{_clock(cue.start, '.')} --> {_clock(cue.end, '.')}\n{text}\n\n"
        else:
            text = _SUBRIP_MARKUP.sub("\\g<0>\u2060", text)
            yield f"{number}\n{_clock(cue.start, ',')} --> {_clock(cue.end, ',')}\n{text}\n\n"


def _webvtt_text(text: str, final: Final, translation: str | None) -> str:
    """Browsers do not show a voice's name, so it does not replace the label at a change of speaker."""
    text = html.escape(text, quote=False)
    if translation and final.language and final.language != translation:
        text = f"{_webvtt_tag('lang', final.language)}{text}</lang>"
    return _webvtt_tag("v", final.speaker) + text if final.speaker else text


def _webvtt_tag(name: str, annotation: str) -> str:
    return f"<{name} {html.escape(_plain(annotation), quote=False)}>".replace("-->", "-- >")


def _language(finals: Iterator[Final]) -> tuple[str | None, Iterator[Final]]:
    """The language of the first speech, and all the finals again."""
    read = []
    for final in finals:
        read.append(final)
        if final.kind == "speech" and final.text:
            return final.language, chain(read, finals)
    return None, iter(read)


def _words(final: Final) -> list[_Span]:
    """The pieces that a line is made of, each with the space after it, and with their times."""
    text = f"{_plain(final.text)} ".lstrip()
    end = min(final.end, final.start + _LONGEST_CUE_S) if final.kind == "sound" else final.end
    return _timed(text, final.words) or _spread(text, final.start, end)


def _labelled(label: str, words: list[_Span]) -> list[_Span]:
    """A label takes no time, and stays on the line of the first word if there is room."""
    if not (label and words):
        return words
    first, *rest = words
    *name, last = _spread(f"{_plain(label)} ", first.start, first.start)
    if width(last.text + first.text) > _LINE:
        return [*name, last, *words]
    return [*name, replace(first, text=last.text + first.text), *rest]


def _timed(text: str, words: Iterable[Word]) -> list[_Span]:
    """Nothing, unless `words` spell `text` and each fits a line."""
    spans: list[_Span] = []
    for word in words:
        if not (word.text and text.startswith(word.text)):
            return []
        size = len(word.text) + text.startswith(" ", len(word.text))
        span, text = _Span(text[:size], word.start, word.end), text[size:]
        if spans and not may_break(spans[-1].text, span.text):
            before = spans.pop()
            span = _Span(before.text + span.text, before.start, span.end)
        spans.append(span)
    return [] if text or any(width(span.text) > _LINE for span in spans) else spans


def _spread(text: str, start: float, end: float) -> list[_Span]:
    """Typed or corrected text has no times of its own, so each piece gets its share by length."""
    spans, per_letter = [], (end - start) / max(1, len(text.replace(" ", "")))
    for piece in pieces(text, _LINE):
        spans.append(_Span(piece, start, start + per_letter * len(piece.replace(" ", ""))))
        start = spans[-1].end
    return spans


def _joined(words: list[_Span]) -> str:
    return "".join(word.text for word in words).rstrip()


def _cues(words: list[_Span], *, evenly_timed: bool) -> Iterator[_Span]:
    """Cues of about equal length, so that none is left with a single word."""
    while words:
        rest = width(_joined(words))
        fits = _lines(words) is not None if rest <= 2 * _LINE + 1 else False
        goal = rest if fits else rest / max(2, -(-rest // (2 * _LINE - 10)))
        if evenly_timed:  # A translated sentence may last too long for one cue, however short it is.
            goal = min(goal, rest / max(1, ceil((words[-1].end - words[0].start) / _LONGEST_CUE_S)))
        count = 1
        while count < len(words) and width(_joined(words[:count])) < goal:
            if _lines(words[: count + 1]) is None or words[count].end - words[0].start > _LONGEST_CUE_S:
                break
            count += 1
        yield _Span(_lines(words[:count]) or "", words[0].start, words[count - 1].end)
        words = words[count:]


def _lines(words: list[_Span]) -> str | None:
    """One line, or the two most equal; None if the words fit neither."""
    if len(words) == 1 or width(_joined(words)) <= _LINE:
        return _joined(words)
    pairs = [(_joined(words[:cut]), _joined(words[cut:])) for cut in range(1, len(words))]
    best = min(pairs, key=lambda pair: max(map(width, pair)))
    return "\n".join(best) if max(map(width, best)) <= _LINE else None


def _one_at_a_time(cues: Iterable[_Cue]) -> Iterator[_Cue]:
    """Hold short cues long enough to read, and let none overlap the next."""
    held, held_for_s = None, 0.0
    for cue in cues:
        reading_s = min(cue.end - cue.start, width(cue.text) / _LETTERS_PER_S)
        if held:
            # Typed notes may share an instant with speech, and each still needs a moment on screen.
            start = max(cue.start, held.start + _SHORTEST_CUE_S / 2)
            if held.may_overlap or cue.may_overlap:
                read_at = min(held.start + held_for_s, cue.start + _LATEST_CUE_S)
                start = max(start, read_at, held.start + held_for_s / 2)
                cue = replace(cue, end=max(cue.end, start + reading_s))
            yield replace(held, end=min(held.end, start))
            cue = replace(cue, start=start)
        held, held_for_s = replace(cue, end=max(cue.end, cue.start + _SHORTEST_CUE_S)), reading_s
    if held:
        yield held


def _clock(seconds: float, separator: str) -> str:
    whole, milliseconds = divmod(max(0, round(seconds * 1000)), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{separator}{milliseconds:03}"
