import asyncio
import io
import signal
import sys
from asyncio.subprocess import PIPE

import pytest
from rich.console import Console

from captiond.clients.terminal import show
from captiond.protocol import Correction, Partial, Status
from tests.clients.script import final, hello, scripted


async def drawn(*events, terminal):
    async def play():
        for event in events:
            yield event

    screen = io.StringIO()
    console = Console(file=screen, force_terminal=terminal, width=40, _environ={"TERM": "xterm"})
    await show(play(), console=console)
    return screen.getvalue()


async def watch(*arguments):
    command = [sys.executable, "-m", "captiond", "watch", *arguments]
    return await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=PIPE)


async def test_a_pipe_gets_one_line_per_final(capsys):
    long = "word " * 30 + "end"
    events = [hello(), Partial(1, "wor", 0), final(1, long), Status("no-audio", "Unplugged."), final(2)]
    assert await drawn(*events, terminal=False) == f"{long}\nCaption 2.\n"
    assert capsys.readouterr().err == "[Live]\n[No audio] Unplugged.\n"


async def test_corrections_follow_as_lines_of_their_own():
    events = [final(1), final(2, "", revision=1), Correction(1, "Right.", 1), Correction(1, "", 2)]
    printed = await drawn(*events, terminal=False)
    assert printed.splitlines() == ["Caption 1.", "[correction] Right.", "[a caption was withdrawn]"]


async def test_a_screen_dims_only_the_tentative_words():
    screen = await drawn(hello(), Partial(1, "the second law", 10), terminal=True)
    assert "the second\x1b[2m law\x1b[0m" in screen
    assert "[Live]" in screen


@pytest.mark.parametrize("terminal", [True, False])
async def test_a_caption_cannot_command_the_terminal(terminal):
    text = "[red]a\x1b]0;b\x07\x9b2J\u202e\nc"
    screen = await drawn(Status("paused", text), Partial(1, text, 3), final(1, text), terminal=terminal)
    assert "[red]a\ufffd]0;b\ufffd\ufffd2J\ufffd c" in screen
    assert not any(control in screen for control in ("\x1b]", "\x07", "\x9b", "\u202e"))


async def test_watch_prints_as_captions_come_and_stops_quietly():
    async with scripted([hello(), final(1)]) as (address, requests):
        process = await watch(address, "--after", "0", "--code", "K7")
        line = await process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, errors = await process.communicate()
    assert (line, errors, process.returncode) == (b"Caption 1.\n", b"[Live]\n", 0)
    assert requests[0][1] == {"after": "0", "code": "K7"}


async def test_watch_explains_a_refusal_in_one_line():
    async with scripted([4401]) as (address, _):
        process = await watch(address)
        _, errors = await process.communicate()
    assert process.returncode == 1
    assert errors.count(b"\n") == 1
    assert b"access code" in errors
