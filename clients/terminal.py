"""Captions in a terminal: a live view on a screen, and one plain line per caption in a pipe."""

from collections.abc import AsyncIterable
from contextlib import closing

from rich.console import Console

from captiond.clients.corrections import CorrectionLines
from captiond.clients.screen import Screen, harmless, state_line
from captiond.live_translation import LiveTranslation
from captiond.protocol import Correction, Event, Final, Hello, Lecture, State, Status
from captiond.speakers import SpeakerChanges


async def show(
    events: AsyncIterable[Event],
    *,
    console: Console | None = None,
    language: str | None = None,
    model_corrections: bool = False,
) -> None:
    """Draw `events` until they end or the task is cancelled. For a `language`, they need its translations."""
    console = console or Console()
    on_screen = console.is_terminal and not console.is_dumb_terminal
    corrections = CorrectionLines(by_model=model_corrections, of_meaning=on_screen)
    view = (Screen if on_screen else _Pipe)(console, corrections)
    captions, lecture = LiveTranslation(language, view.write), None
    with closing(view):
        try:
            async for event in events:
                current = event.lecture if isinstance(event, Hello) else event
                if isinstance(current, Lecture) and current.id != lecture:
                    lecture = current.id
                    captions.flush()
                    captions.clear()
                    view.begin_lecture()
                captions.send(event)
                view.follow(event, captions)
        finally:
            captions.flush()


class _Pipe:
    """Keeps standard output for captions, and tells standard error of each change of state."""

    def __init__(self, console: Console, corrections: CorrectionLines) -> None:
        self._file, self._errors, self._corrections = console.file, Console(stderr=True), corrections
        self._speakers = SpeakerChanges()
        self._state: State | None = None

    def begin_lecture(self) -> None:
        self._speakers = SpeakerChanges()

    def follow(self, event: Event, captions: LiveTranslation) -> None:
        if isinstance(event, Hello | Status) and event.state != self._state:
            self._state = event.state
            self._errors.print(state_line(event, captions.is_translating), soft_wrap=True)

    def write(self, event: Final | Correction) -> None:
        line = self._corrections.line(event)
        if isinstance(event, Final):
            line = self._speakers.label(event) + event.text
        if line:
            print(harmless(line), file=self._file, flush=True)

    def close(self) -> None:
        pass
