"""Finals as a document: plain text, subtitles or JSON."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import msgspec

from captiond.lines import may_break, pieces, width
from captiond.protocol import Final, Word

Format = Literal["txt", "srt", "vtt", "json"]

_LINE = 42
_LONGEST_CUE_S = 7.0
_SHORTEST_CUE_S = 1.0
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# SubRip has no escapes. What players would read as a tag, a style, a line break or a cue's times is
# interrupted with an invisible word joiner, and everything else is left as it was typed.
_SUBRIP_MARKUP = re.compile(r"<(?=[A-Za-z/]|[^>]*>)|\{(?=\\|[A-Za-z]:)|\\(?=[Nnh])|--(?=>)")


@dataclass(frozen=True)
class _Span:
    text: str
    start: float
    end: float


def render(finals: Iterable[Final], format: Format) -> Iterator[str]:
    """Yield the document piece by piece, holding no more than a final or two."""
    if format == "txt":
        yield from (f"{_plain(final.text)}\n" for final in finals)
    elif format == "json":
        yield from _json(finals)
    else:
        yield from _subtitles(finals, format)


def _plain(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())


def _json(finals: Iterable[Final]) -> Iterator[str]:
    yield '{"version":1,"finals":['
    for index, final in enumerate(finals):
        yield ("," if index else "") + "\n" + msgspec.json.encode(final).decode()
    yield "\n]}\n"


def _subtitles(finals: Iterable[Final], format: Format) -> Iterator[str]:
    if format == "vtt":
        language, finals = _language(iter(finals))
        yield f"WEBVTT\nLanguage: {_plain(language)}\n\n" if language else "WEBVTT\n\n"
    cues = (cue for final in finals for cue in _cues(_words(final)))
    for number, cue in enumerate(_one_at_a_time(cues), 1):
        if format == "vtt":
            text = html.escape(cue.text, quote=False)
            yield f"{_clock(cue.start, '.')} --> {_clock(cue.end, '.')}\n{text}\n\n"
        else:
            text = _SUBRIP_MARKUP.sub("\\g<0>\u2060", cue.text)
            yield f"{number}\n{_clock(cue.start, ',')} --> {_clock(cue.end, ',')}\n{text}\n\n"


def _language(finals: Iterator[Final]) -> tuple[str | None, Iterator[Final]]:
    """The language of the first speech, and all the finals again."""
    read = []
    for final in finals:
        read.append(final)
        if final.kind == "speech":
            return final.language, chain(read, finals)
    return None, iter(read)


def _words(final: Final) -> list[_Span]:
    """The pieces that a line is made of, each with the space after it, and with their times."""
    text = f"{_plain(final.text)} ".lstrip()
    return _timed(text, final.words) or _spread(text, final.start, final.end)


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


def _cues(words: list[_Span]) -> Iterator[_Span]:
    """Cues of about equal length, so that none is left with a single word."""
    while words:
        rest = width(_joined(words))
        fits = _lines(words) is not None if rest <= 2 * _LINE + 1 else False
        goal = rest if fits else rest / max(2, -(-rest // (2 * _LINE - 10)))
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


def _one_at_a_time(cues: Iterable[_Span]) -> Iterator[_Span]:
    """Hold short cues long enough to read, and let none overlap the next."""
    held = None
    for cue in cues:
        if held:
            # Typed notes may share an instant with speech, and each still needs a moment on screen.
            start = max(cue.start, held.start + _SHORTEST_CUE_S / 2)
            yield replace(held, end=min(held.end, start))
            cue = replace(cue, start=start)
        held = replace(cue, end=max(cue.end, cue.start + _SHORTEST_CUE_S))
    if held:
        yield held


def _clock(seconds: float, separator: str) -> str:
    whole, milliseconds = divmod(max(0, round(seconds * 1000)), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{separator}{milliseconds:03}"
