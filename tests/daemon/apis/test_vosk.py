"""Replays of what the three meeting products send, read as each of them reads it."""

import json
from contextlib import AsyncExitStack
from itertools import pairwise

import numpy as np
import pytest
from websockets.exceptions import InvalidStatus

from tests.support import tiny
from tests.support.apis import KEY, RATE, SAID, messages, pcm, room_finals, speech
from tests.support.daemon import until

VOSK = f"vosk?token={KEY}"
EOF = '{"eof" : 1}'


def texts(replies):
    return [reply["text"] for reply in replies if reply.get("text")]


async def test_jigasi(daemon):
    sent = messages(speech(), 48_000, 0.5)
    async with daemon.socket(f"{VOSK}&language=en") as jigasi:
        for message in ('{"config" : {"sample_rate" : 48000.0 }}', *sent, EOF):
            await jigasi.socket.send(message)
        assert await jigasi.closed() == 1000
    assert len(jigasi.seen) == len(sent) + 1
    assert all(isinstance(reply.get("partial", reply.get("text")), str) for reply in jigasi.seen)
    assert any(reply.get("partial") for reply in jigasi.seen)
    assert texts(jigasi.seen) == SAID and jigasi.seen[-1] == {"text": ""}
    words = [word for reply in jigasi.seen for word in reply.get("result", ())]
    expected = [word for final in room_finals() for word in final.words]
    assert [word["word"] for word in words] == [word.text for word in expected]
    assert [word["end"] for word in words] == pytest.approx([word.end for word in expected], abs=0.2)
    assert all(word["start"] <= word["end"] and 0 < word["conf"] <= 1 for word in words)


async def test_bigbluebutton(daemon):
    # FreeSWITCH names the host that it was given, as the origin too, and without a port.
    options = {"subprotocols": ["audio.drachtio.org"], "origin": "http://captions.internal"}
    async with daemon.socket(VOSK, **options) as fork:
        assert fork.socket.subprotocol == "audio.drachtio.org"
        for message in ('{"config":{"sample_rate":"16000"}}', *messages(speech(), RATE, 0.02)):
            await fork.socket.send(message)
        await fork.next(text=SAID[-1])  # It would read nothing after its `eof`.
        await fork.socket.send('{"eof":1}')
    assert texts(fork.seen) == SAID
    shown = [reply.get("partial", "final") for reply in fork.seen]
    assert all(shown) and all(a != b or a == "final" for a, b in pairwise(shown))
    assert not any("type" in reply for reply in fork.seen)
    assert list({reply["time_begin"]: reply.get("text") for reply in fork.seen}.values()) == SAID


@pytest.mark.parametrize("version", [2, 3])
async def test_nextcloud_talk(daemon, version):
    async def switch(language):
        await talk.socket.send(json.dumps({"config": {"language": language}}))
        return await talk.next()

    async with daemon.socket(f"{VOSK}&replies=all" if version == 3 else VOSK) as talk:
        await talk.socket.send(json.dumps({"config": {"sample_rate": 48000, "language": "en"}}))
        if version == 3:
            assert await talk.next() == {"success": True}
        for number, message in enumerate(messages(speech(), 48_000, 0.4)):
            if number == 8:  # between the sentences
                assert await switch("ar_TN") == {"success": False}
                assert await switch("en_GB") == {"success": True}
            await talk.socket.send(message)
            assert {"partial", "text"} & (await talk.next()).keys()
        await talk.socket.send(EOF)
        known = len(talk.seen)
        await talk.closed()
    assert texts(talk.seen) == SAID and talk.seen[known:] == [{"text": ""}]


async def test_a_phrase_list_is_heard_and_reset_ends_the_caption(daemon):
    async with daemon.socket(VOSK) as client:
        for config, word in [({"words": False}, "wave"), ({"phrase_list": ["waive", "[unk]"]}, "waive")]:
            await client.socket.send(json.dumps({"config": config}))
            await client.socket.send(pcm(tiny.samples_of(tiny.HOMOPHONE)))
            await client.socket.send('{"reset":1}')
            replies = [await client.next(), await client.next()]
            assert f"We {word} the second law" in " ".join(texts(replies))
            assert "text" in replies[1] and not any("result" in reply for reply in replies)


async def test_a_participant_who_is_muted_in_mid_sentence_gets_a_final(daemon):
    async with daemon.socket(f"{VOSK}&replies=changes") as client:
        await client.socket.send(pcm(speech()[: round(1.5 * RATE)]))
        while "text" not in await client.next():
            pass
    assert client.seen[-1]["text"].startswith("The engine")


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ('{"config":{"sample_rate":3}}', "sample rate"),
        ('{"config":{"sample_rate":"NaN"}}', "sample rate"),
        ('{"config":{"language":"de"}}', "no language 'de'"),
        ("RIFF", "binary messages"),
        (json.dumps({"config": {"phrase_list": [f"term {n}" for n in range(1001)]}}), "at most 1000"),
    ],
    ids=lambda value: value[:30],
)
async def test_a_bad_message_closes_the_socket_with_the_reason(daemon, message, reason):
    async with daemon.socket(VOSK) as plain, daemon.socket(VOSK, subprotocols=["audio.drachtio.org"]) as fork:
        for client in (plain, fork):
            await client.socket.send(message)
            assert await client.closed() == 1008 and reason in client.socket.close_reason
    assert plain.seen == [] and reason in fork.seen[0]["errorMessage"]


async def test_refusals_come_in_the_handshake_and_a_vanished_client_frees_its_place(daemon):
    async def status(path):
        with pytest.raises(InvalidStatus) as refusal:
            async with daemon.socket(path):
                pass
        return refusal.value.response.status_code

    async def sockets():
        return (await daemon.metrics())["captiond_api_sockets"]

    paths = ["vosk", "vosk?token=wrong", f"{VOSK}&language=de", f"{VOSK}&room=main"]
    paths += [f"{VOSK}&room=nowhere&room_token={daemon.token}"]
    assert [await status(path) for path in paths] == [401, 401, 400, 403, 404]
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(daemon.socket(VOSK)) for _ in range(3)]
        assert await status(VOSK) == 429
        await clients[0].socket.send(pcm(np.tile(speech(), 3)))
        clients[0].socket.transport.abort()
        await until(lambda: equals(sockets, 2))


async def equals(read, value):
    return await read() == value


async def test_text_is_stored_only_if_the_url_names_a_room(daemon):
    async def stored():
        return (await daemon.get("v1/rooms/main/transcript.txt")).text.splitlines()

    async def say(path, samples):
        async with daemon.socket(path) as client:
            for message in (pcm(samples), EOF):
                await client.socket.send(message)
            await client.closed()
        return " ".join(texts(client.seen))

    sentence, into_room = tiny.samples_of(tiny.SENTENCE), f"{VOSK}&room=main&room_token={daemon.token}"
    async with daemon.console() as console, daemon.viewer() as viewer:
        assert await say(VOSK, sentence) == tiny.SENTENCE_TEXT
        await console.command("pause")
        assert await say(into_room, sentence) == tiny.SENTENCE_TEXT
        await console.command("resume")
        assert await say(into_room, speech()) == " ".join(SAID)
        await viewer.next("final", text=SAID[-1])
    assert [line for line in await stored() if not line.startswith("[")] == SAID
    assert not any(
        b"second wave" in file.read_bytes() for file in daemon.data_dir.rglob("*") if file.is_file()
    )
