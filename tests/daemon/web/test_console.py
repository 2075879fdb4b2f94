"""The operator's sockets: commands, the glossary, and audio sent in."""

import json
import signal
from contextlib import suppress

import numpy as np
import soxr
from hypothesis import given
from hypothesis import strategies as st

from captiond.daemon.commands import parse_command
from captiond.errors import UsageError
from tests.support.daemon import Daemon
from tests.support.scripted import RATE, silence, speech

LOUD = np.resize(np.array([32767, -32768], "<i2"), 1600).tobytes()


async def until_state(console, condition):
    while not condition(console.state):
        await console.next("console")
    return console.state


async def test_what_is_said_while_paused_reaches_nothing_even_after_a_crash(tmp_path, on_disk):
    async with Daemon(tmp_path) as daemon:
        async with daemon.viewer() as viewer, daemon.console() as console:
            await daemon.say("one", finish=False)
            await viewer.next("partial")
            await console.command("pause")
            await viewer.next("status", state="paused")
            assert viewer.text == "one"
            await daemon.send(speech("secret") + speech("secret secret", finish=False) + LOUD)
            await console.next("meter", hint="clipping")
            await console.command("resume")
            await daemon.say("two")
            assert (await viewer.next("final"))["start"] >= 1.3
            await console.command("pause")
        await daemon.stop(signal.SIGKILL)
        await daemon.start()
        async with daemon.viewer(after=0) as later, daemon.console() as console:
            assert later.seen[-1]["state"] == "paused"
            await daemon.send(speech("secret") + LOUD)
            await console.next("meter", hint="clipping")
            await console.command("resume")
            await daemon.say("three")
            await later.next("final", seq=3)
    assert later.text == "one two three"
    assert "secret" not in json.dumps(viewer.seen + later.seen) + daemon.log
    assert b"secret" not in on_disk()


async def test_the_glossary_follows_its_file_and_the_console(tmp_path):
    file = tmp_path / "my terms.txt"
    file.write_text("ENTROPY\r\nH2O\r\n", encoding="utf-16")
    async with (
        Daemon(tmp_path, "--glossary", file) as daemon,
        daemon.viewer() as viewer,
        daemon.console() as console,
    ):
        assert console.state["glossary"]["unspellable"] == ["H2O"] and "H2O" in daemon.log
        await daemon.say("entropy one", finish=False)
        await viewer.next("partial", text="ENTROPY one")
        file.write_text("Two\nCO2\n")
        await until_state(console, lambda state: state["glossary"]["unspellable"] == ["CO2"])
        await daemon.say("two entropy")
        await viewer.next("final", text="ENTROPY one Two entropy")

        assert (await console.command("add-term", term="Smith, Jo"))["ok"]
        assert console.state["glossary"]["terms"] == 3
        assert not (await console.command("set-glossary", text="= nothing"))["ok"]
        assert file.read_text() == 'Two\nCO2\n"Smith, Jo"\n'
        assert "elsewhere" in (await console.command("set-glossary", text="x", version="old"))["error"]
        version = console.state["glossary"]["version"]
        saved = (await console.command("set-glossary", text="THREE\n", version=version))["result"]
        assert "CO2" in file.with_name(saved["copy"]).read_text()
        assert file.read_text() == "THREE\n"
        file.write_text("= nothing\n")
        await until_state(console, lambda state: "line 1" in state["glossary"]["problem"])
        await daemon.say("three")
        await viewer.next("final", text="THREE")


async def test_a_glossary_made_on_the_console_survives_a_restart(tmp_path):
    async with Daemon(tmp_path) as daemon:
        async with daemon.console() as console:
            await console.command("add-term", term="Entropy")
        await daemon.stop()
        await daemon.start()
        async with daemon.viewer() as viewer:
            await daemon.say("entropy")
            assert (await viewer.next("final"))["text"] == "Entropy"


async def test_a_missing_glossary_is_one_line(tmp_path):
    status, line = await Daemon(tmp_path, "--glossary", tmp_path / "none.txt").refusal()
    assert status == 2 and "none.txt" in line


async def test_a_sender_takes_over_the_room_and_hands_it_back(tmp_path):
    at_48k = soxr.resample(np.frombuffer(silence(0.2) + speech("one two"), "<i2"), RATE, 48_000).tobytes()
    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer, daemon.console() as console:
        async with daemon.sender(rate=48_000) as first:
            await until_state(console, lambda state: state["sender"])
            for start in range(0, len(at_48k), 4801):
                await first.socket.send(at_48k[start : start + 4801])
            await viewer.next("final", text="one two")
            async with daemon.sender() as second:
                assert await first.closed() == 4409
                await second.socket.send(speech("three", finish=False))
        await viewer.next("final", text="three")
        await until_state(console, lambda state: not state["sender"])
        await daemon.say("four")
        await viewer.next("final", text="four")
    assert [final["start"] for final in viewer.finals] == sorted(final["start"] for final in viewer.finals)


async def test_a_sender_is_told_what_it_does_wrong(tmp_path):
    async with Daemon(tmp_path, input="remote") as daemon, daemon.viewer() as viewer:
        assert viewer.seen[-1]["state"] == "no-audio"
        for messages, code in [(["words"], 4400), ([bytes(2**20 + 1)], 1009), ([silence(32)] * 20, 4429)]:
            async with daemon.sender() as sender:
                with suppress(Exception):
                    for message in messages:
                        await sender.socket.send(message)
                assert await sender.closed() in (code, 1006 if code == 1009 else code)
        async with daemon.socket(
            "v1/rooms/main/audio?rate=5", additional_headers=daemon.as_operator
        ) as sender:
            assert await sender.closed() == 4400
        async with daemon.sender() as sender:
            await sender.socket.send(bytes(2 * 5 * RATE))
            while "only silence" not in (await viewer.next("status"))["reason"]:
                pass
            await sender.socket.send(silence(0.1))
            await viewer.next("status", state="listening")
            assert "stopped sending" in (await viewer.next("status", state="no-audio"))["reason"]


async def test_the_console_shows_level_and_viewers_and_survives_wrong_commands(tmp_path):
    async with Daemon(tmp_path) as daemon, daemon.viewer(), daemon.console() as console:
        await daemon.send(silence(1))
        await console.next("meter", hint="quiet", viewers=1)
        for type, fields in [
            ("dance", {}),
            ("note", {"text": " "}),
            ("note", {"text": "x" * 2001}),
            ("correct", {"seq": 10**30, "text": "x"}),
            ("set-input", {"input": __file__}),
        ]:
            reply = await console.command(type, **fields)
            assert not reply["ok"] and reply["error"]
        await console.socket.send(b"\xff[")
        await console.next("reply", ok=False)
        await console.command("set-input", input="remote")
        assert console.state["input"] == "remote"
        await until_state(console, lambda state: state["state"] == "no-audio")
    assert "Traceback" not in daemon.log


VALUES = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.lists(st.none())
)
TYPES = st.sampled_from(["pause", "note", "correct", "start-lecture", "set-glossary", "set-input", ""])
FIELDS = st.dictionaries(st.sampled_from(["text", "seq", "name", "input", "id"]), VALUES)


@given(st.binary() | st.builds(lambda type, fields: json.dumps({"type": type, **fields}), TYPES, FIELDS))
def test_any_message_is_a_command_or_a_usage_error(message):
    with suppress(UsageError):
        assert parse_command(message).__struct_config__.tag == json.loads(message)["type"]
