"""Captions in a terminal: a live view on a screen, and one plain line per caption in a pipe."""

import re
from collections.abc import AsyncIterable
from itertools import accumulate

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from captiond.lines import wrap
from captiond.protocol import Correction, Event, Final, Hello, Lecture, Partial, Status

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


async def show(events: AsyncIterable[Event], *, console: Console | None = None) -> None:
    """Draw `events` until they end or the task is cancelled."""
    console = console or Console()
    if console.is_terminal and not console.is_dumb_terminal:
        await _show_live(events, console)
    else:
        await _show_plain(events, console)


async def _show_live(events: AsyncIterable[Event], console: Console) -> None:
    partial, state = Text(), Text("Connecting", "dim")
    with Live(state, console=console, auto_refresh=False, transient=True) as live:
        async for event in events:
            match event:
                case Partial():
                    partial = Text(_harmless(event.text))
                    partial.stylize("dim", event.stable)
                case Final() | Lecture():
                    partial = Text()
                case Hello():
                    partial, state = Text(), _state(event)
                case Status():
                    state = _state(event)
            live.update(Group(_wrapped(partial, console.width), state), refresh=True)
            if line := _line(event):
                console.print(_wrapped(Text(line), console.width))


def _wrapped(text: Text, width: int) -> Text:
    """Rich breaks lines only at spaces, or else anywhere, which is wrong for Chinese, Japanese and Thai."""
    return Text("\n").join(text.divide(accumulate(map(len, wrap(text.plain, width)[:-1]))))


async def _show_plain(events: AsyncIterable[Event], console: Console) -> None:
    """Keep standard output for captions, and tell standard error of each change of state."""
    errors, state = Console(stderr=True), None
    async for event in events:
        if line := _line(event):
            print(line, file=console.file, flush=True)
        elif isinstance(event, Hello | Status) and event.state != state:
            state = event.state
            errors.print(_state(event), soft_wrap=True)


def _line(event: Event) -> str | None:
    match event:
        case Final():
            return _harmless(event.text)
        case Correction():
            return f"[correction] {_harmless(event.text)}" if event.text else "[a caption was withdrawn]"
    return None


def _state(event: Hello | Status) -> Text:
    label, colour = _STATES.get(event.state, (event.state, "yellow"))
    return Text.assemble((_harmless(f"[{label}]"), f"bold {colour}"), _harmless(f" {event.reason}".rstrip()))


def _harmless(text: str) -> str:
    """Keep the length, so that an offset into `text` still holds."""
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else "\N{REPLACEMENT CHARACTER}", text)
