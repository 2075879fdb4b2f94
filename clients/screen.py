"""Live captions on a terminal's screen. The latest few are redrawn in place when they are corrected."""

import asyncio
import re
from collections import deque
from copy import copy
from dataclasses import dataclass
from itertools import accumulate

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from captiond.clients.corrections import CorrectionLines
from captiond.lines import wrap
from captiond.live_translation import LiveTranslation
from captiond.protocol import Correction, Event, Final, Hello, Lecture, Partial, Status
from captiond.speakers import SpeakerChanges

# About half a minute of speech, by when a second pass has had its say.
_REDRAWN = 8
# What a terminal would obey rather than show: C0 and C1 controls, line separators, direction overrides.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

_STATES = {
    "loading": ("Starting", "yellow"),
    "listening": ("Live", "green"),
    "paused": ("Paused", "yellow"),
    "no-audio": ("No audio", "red"),
    "lagging": ("Behind", "yellow"),
    "ended": ("Ended", "default"),
    "offline": ("Disconnected", "red"),
}


@dataclass
class _Row:
    """A caption, or a line about one. It never gives up `height`, so that the text below it stays put."""

    content: Final | str
    height: int = 0

    def lines(self, speakers: SpeakerChanges, width: int) -> list[Text]:
        content = self.content
        lines = _wrapped(
            Text(harmless(content)) if isinstance(content, str) else _caption(content, speakers), width
        )
        self.height = max(self.height, len(lines))
        return lines + [Text()] * (self.height - len(lines))


class Screen:
    def __init__(self, console: Console, corrections: CorrectionLines) -> None:
        self._console, self._corrections = console, corrections
        self._rows: deque[_Row] = deque()
        # As it stands above the first row.
        self._speakers = SpeakerChanges()
        self._untranslated: list[Final] = []
        self._partial: Partial | None = None
        self._state = Text("Connecting", "dim")
        self._drawn: list[Text] = []
        self._drawing: asyncio.Handle | None = None
        self._live = Live(self._state, console=console, auto_refresh=False, transient=True)
        self._live.start(refresh=True)

    def begin_lecture(self) -> None:
        self._draw(keep=0)
        self._speakers = SpeakerChanges()

    def follow(self, event: Event, captions: LiveTranslation) -> None:
        if isinstance(event, Partial | Final | Lecture | Hello):
            self._partial = event if isinstance(event, Partial) else None
        if isinstance(event, Hello | Status):
            self._state = state_line(event, captions.is_translating)
        self._untranslated = captions.newest(_REDRAWN)
        self._draw_soon()

    def write(self, event: Final | Correction) -> None:
        if isinstance(event, Final):
            self._rows.append(_Row(event))
            self._untranslated = [final for final in self._untranslated if final.seq > event.seq]
        else:
            for row in self._rows:
                if isinstance(row.content, Final) and row.content.seq == event.seq:
                    row.content = event.apply(row.content)
        if line := self._corrections.line(event):
            self._rows.append(_Row(line))
        self._draw_soon()

    def close(self) -> None:
        self._draw(keep=0)
        self._live.stop()

    def _draw_soon(self) -> None:
        """A replay comes all at once, and is drawn once."""
        self._drawing = self._drawing or asyncio.get_running_loop().call_soon(self._draw)

    def _draw(self, keep: int = _REDRAWN) -> None:
        """Rows beyond `keep` are printed for good, as are any that would scroll out of reach."""
        if self._drawing:
            self._drawing.cancel()
        self._drawing, speakers = None, copy(self._speakers)
        width, height = self._console.size
        rows = deque(row.lines(speakers, width) for row in self._rows)
        below = [*self._unfinished(speakers, width)[-max(1, height // 2) :], self._state]
        room, settled = height - 1 - len(below) - self._state.cell_len // width, []
        while rows and (len(rows) > keep or sum(map(len, rows)) > room):
            settled += rows.popleft()
            if isinstance(content := self._rows.popleft().content, Final):
                self._speakers.label(content)
        lines = [*(line for row in rows for line in row), *below]
        if settled or lines != self._drawn:
            self._drawn = lines
            with self._console:  # One write, so that nothing flickers.
                self._live.update(Group(*lines), refresh=True)
                if settled:
                    self._console.print(Group(*settled))

    def _unfinished(self, speakers: SpeakerChanges, width: int) -> list[Text]:
        texts = [_caption(final, speakers) for final in self._untranslated]
        for text in texts:
            text.stylize("dim")
        if partial := self._partial:
            # With its label, so that the words stay where they are when it is finished.
            unfinished = Final(
                partial.seq, partial.text, 0, 0, 0, (), speaker=partial.speaker, turn=partial.turn
            )
            named = partial.speaker or partial.turn
            texts.append(_caption(unfinished, speakers if named else SpeakerChanges()))
            texts[-1].stylize("dim", len(texts[-1]) - len(partial.text) + partial.stable)
        return [line for text in texts for line in _wrapped(text, width)] or [Text()]


def state_line(event: Hello | Status, translating: bool) -> Text:
    label, colour = _STATES.get(event.state, (event.state, "yellow"))
    reason = f" {event.reason}".rstrip() + " (machine translation)" * translating
    return Text.assemble((harmless(f"[{label}]"), f"bold {colour}"), harmless(reason))


def harmless(text: str) -> str:
    """Keep the length, so that an offset into `text` still holds."""
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else "\N{REPLACEMENT CHARACTER}", text)


def _caption(final: Final, speakers: SpeakerChanges) -> Text:
    style = "italic" if final.kind == "sound" else ""
    return Text.assemble((harmless(speakers.label(final)), "bold"), (harmless(final.text), style))


def _wrapped(text: Text, width: int) -> list[Text]:
    """Rich breaks lines only at spaces, or else anywhere, which is wrong for Chinese, Japanese and Thai."""
    return list(text.divide(accumulate(map(len, wrap(text.plain, width)[:-1])))) if text else []
