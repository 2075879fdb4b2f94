import asyncio
import io
import signal
import sys
from asyncio.subprocess import PIPE

import pyte
import pytest
from rich.console import Console

from captiond.clients.corrections import CorrectionLines
from captiond.clients.terminal import show
from captiond.protocol import Correction, Partial, Status, Translation
from tests.clients.script import final, hello, scripted


async def drawn(*events, terminal, **options):
    async def play():
        for event in events:
            yield event
            await asyncio.sleep(0)  # Time to draw.

    screen = io.StringIO()
    console = Console(file=screen, force_terminal=terminal, width=40, _environ={"TERM": "xterm"})
    await show(play(), console=console, **options)
    return screen.getvalue()


async def screens(*events, height=24, **options):
    """Return the lines of an emulated terminal, with its scrollback, after each event and at the end."""
    screen, output, seen = pyte.HistoryScreen(40, height), io.StringIO(), []
    stream = pyte.Stream(screen)

    def look():
        stream.feed(output.getvalue().replace("\n", "\r\n"))
        output.seek(output.truncate(0))
        earlier = ["".join(line[at].data for at in range(40)) for line in screen.history.top]
        seen.append("\n".join(line.rstrip() for line in earlier + screen.display).rstrip().split("\n"))

    async def play():
        for event in events:
            yield event
            await asyncio.sleep(0)
            look()

    console = Console(file=output, force_terminal=True, width=40, height=height, _environ={"TERM": "xterm"})
    await show(play(), console=console, **options)
    look()
    return seen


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


async def test_a_pipe_gets_a_models_corrections_only_if_asked():
    events = [final(1), Correction(1, "Caption 11.", 1, "model"), Correction(7, "Unseen.", 1, "model")]
    assert await drawn(*events, terminal=False) == "Caption 1.\n"
    asked = await drawn(*events, terminal=False, model_corrections=True)
    assert asked.splitlines() == ["Caption 1.", "[correction] Caption 11.", "[correction] Unseen."]


async def test_a_pipe_is_told_of_an_undone_correction_but_not_of_a_new_name():
    mine, renamed = Correction(1, "Mine.", 1), Correction(1, "Mine.", 2, speaker="Ada")
    printed = await drawn(final(1), mine, renamed, Correction(1, "Caption 1.", 3, "model"), terminal=False)
    assert printed.splitlines() == ["Caption 1.", "[correction] Mine.", "[correction] Caption 1."]


@pytest.mark.parametrize("terminal", [True, False])
async def test_speakers_turns_and_sounds(terminal):
    events = [
        hello(),
        final(1, speaker="Ada\x1b[2J", turn=True),
        final(2, "[music]", kind="sound", sound="music"),
        final(3, speaker="Ada\x1b[2J"),
        final(4, turn=True),
        hello(lecture="second"),
        final(1),
    ]
    printed = await drawn(*events, terminal=terminal)
    lines = (await screens(*events))[-1] if terminal else printed.splitlines()
    assert lines == ["Ada\ufffd[2J: Caption 1.", "[music]", "Caption 3.", ">> Caption 4.", "Caption 1."]


async def test_a_screen_takes_a_models_correction_in_place_and_moves_no_line():
    long = "The end trophy of the whole universe is always rising."
    before, after, left = (
        await screens(hello(), final(1, long), final(2), Correction(1, "Entropy rises.", 1, "model"))
    )[-3:]
    assert before == ["The end trophy of the whole universe is", "always rising.", "Caption 2.", "", "[Live]"]
    assert after == ["Entropy rises.", "", *before[2:]]
    assert left == after[:3]


async def test_a_screen_tells_of_a_person_and_of_a_changed_meaning():
    events = [final(1, "It is safe."), final(2, "A secret."), Correction(1, "It isn't safe.", 1, "model")]
    assert (await screens(*events, Correction(2, "", 1)))[-1] == [
        "It isn't safe.",
        "",
        "[correction] It isn't safe.",
        "[a caption was withdrawn]",
    ]


async def test_a_small_screen_scrolls_every_caption_away_once():
    events = [step for seq in range(1, 31) for step in (Partial(seq, "so " * seq * 3, 0), final(seq))]
    left = (await screens(*events, Correction(1, "Captions 1.", 1, "model"), height=6))[-1]
    assert left == [f"Caption {seq}." for seq in range(1, 31)]


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("take fifteen grams", "Take 50 grams.", True),
        ("it can be done", "It can\u2019t be done.", True),
        ("das ist ein Fehler", "Das ist kein Fehler.", True),
        ("take 2.5 grams", "Take 25 grams.", True),
        ("it is not so", "It isn't so.", False),
        ("twenty five or six", "25, or 6.", False),
        ("two thousand three hundred and twenty one", "2,321", False),
        ("a hundred notes and one knot", "100 notes, and 1 knot", False),
    ],
)
def test_which_of_a_models_changes_alter_the_meaning(old, new, told):
    corrections = CorrectionLines(by_model=False, of_meaning=True)
    corrections.line(final(1, old))
    assert bool(corrections.line(Correction(1, new, 1, "model"))) == told


async def test_a_screen_shows_what_was_said_until_it_is_translated():
    events = [hello(), final(1, "Heat"), final(2, "flows."), Partial(3, "It", 0)]
    waiting, done, left = (
        await screens(*events, Translation(2, "de", "Wärme fließt.", 0, 1), language="de")
    )[-3:]
    assert waiting == ["Heat", "flows.", "It", "[Live] (machine translation)"]
    assert (done, left) == (["Wärme fließt.", *waiting[2:]], ["Wärme fließt."])


async def test_watch_prints_a_translation_and_a_persons_correction_of_it():
    events = [hello(translations=("de",)), final(1), final(2), Translation(2, "de", "Eins zwei.", 0, 1)]
    events += [Correction(1, "Mended.", 1, "model"), Translation(2, "de", "Geflickt.", 1, 1)]
    events += [Correction(2, "Right.", 1), Translation(2, "de", "Richtig.", 2, 1)]
    async with scripted(events) as (address, requests):
        process = await watch(address, "--language", "de")
        lines = [await process.stdout.readline() for _ in range(2)]
        process.send_signal(signal.SIGINT)
        rest, errors = await process.communicate()
    assert [*lines, rest] == [b"Eins zwei.\n", b"[correction] Richtig.\n", b""]
    assert (requests[0][1], errors) == ({"language": "de"}, b"[Live] (machine translation)\n")


async def test_a_screen_dims_only_the_tentative_words():
    screen = await drawn(hello(), Partial(1, "the second law", 10), terminal=True)
    assert "the second\x1b[2m law\x1b[0m" in screen
    assert "[Live]" in screen
    screen = await drawn(Partial(1, "the second law", 10, speaker="Ada"), terminal=True)
    assert "\x1b[1mAda: \x1b[0mthe second\x1b[2m law\x1b[0m" in screen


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
