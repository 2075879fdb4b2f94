"""Renaming, correcting and deleting, with two consoles and with recognition behind."""

import json

import pytest

from captiond.daemon.commands import parse_command
from captiond.errors import UsageError
from tests.support import tiny
from tests.support.daemon import Daemon
from tests.support.scripted import silence, speech


@pytest.mark.parametrize(
    ("command", "error"),
    [
        (
            {"type": "note", "text": "x" * 2001},
            "A note can have at most 2,000 characters",
        ),
        ({"type": "correct", "seq": 1, "text": "x" * 2001}, "A correction can have at most 2,000"),
        ({"type": "start-lecture", "name": "x" * 201}, "A lecture's name can have at most 200"),
        ({"type": "rename-lecture", "name": "x" * 201}, "A lecture's name can have at most 200"),
        ({"type": "add-term", "term": "x" * 201}, "A term can have at most 200"),
        ({"type": "correct", "seq": 1, "text": " \u00a0\n"}, "A correction needs some text"),
    ],
)
def test_text_that_will_not_do_gets_a_plain_message(command, error):
    with pytest.raises(UsageError, match=error):
        parse_command(json.dumps(command))


async def test_names_counts_and_corrections_from_two_consoles(tmp_path):
    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer, daemon.console() as console:

        async def listed():
            return [
                (one["name"], one["captions"]) for one in (await console.command("list-lectures"))["result"]
            ]

        first = console.state["lecture"]["id"]
        await daemon.send(speech("one") + speech("two"))
        await viewer.next("final", seq=2)
        async with daemon.console() as other:
            assert (await other.command("correct", seq=1, text="Won.", revision=0))["ok"]
        assert "“Won.”" in (await console.command("correct", seq=1, text="Wan.", revision=0))["error"]
        assert (await console.command("correct", seq=1, text="Wan.", revision=1))["ok"]
        await console.command("correct", seq=2, text="")
        assert "withdrawn" in (await console.command("correct", seq=2, text="Too.", revision=0))["error"]

        await console.command("rename-lecture", name="Heat\n")
        await viewer.next("lecture", id=first, name="Heat", ended=False)
        assert await listed() == [("Heat", 1)]
        await console.command("start-lecture", name="Work")
        await console.command("rename-lecture", name="Cold", lecture=first)
        assert await listed() == [("Work", 0), ("Cold", 1)]
        assert not (await console.command("rename-lecture", name="Cold", lecture="absent"))["ok"]

        await console.command("end-lecture")
        await console.command("delete-lecture", lecture=console.state["lecture"]["id"])
        await viewer.next("lecture", name="", ended=True)
        assert (console.state["state"], console.state["reason"]) == ("paused", "The lecture has ended.")
        await console.command("resume")
        assert not console.state["lecture"]["ended"]


async def test_deleting_a_lecture_also_deletes_the_speech_that_recognition_has_not_reached(tmp_path, on_disk):
    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer, daemon.console() as console:
        await daemon.send(speech("slow") + silence(1) + speech("secret secret fast", finish=False) * 20)
        await viewer.next("partial", text="slow")
        await console.command("delete-lecture", lecture=console.state["lecture"]["id"])
        await viewer.next("lecture")
        deleted = len(viewer.seen)
        await daemon.say("fast one")
        await viewer.next("final")
        assert viewer.seen[-1]["text"] == "fast one" and "secret" not in json.dumps(viewer.seen[deleted:])
    assert b"secret" not in on_disk()


async def test_the_file_that_the_daemon_was_given_can_be_chosen_again(tmp_path):
    async with Daemon(tmp_path, input=tiny.SENTENCE) as daemon, daemon.console() as console:
        given = console.state["input"]
        assert (await console.command("set-input", input="remote"))["ok"]
        assert (await console.command("set-input", input=given))["ok"]
        assert console.state["input"] == given
        assert not (await console.command("set-input", input="-"))["ok"]
