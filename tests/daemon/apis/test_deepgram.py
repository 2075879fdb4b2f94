"""Deepgram's live socket, through its own package."""

import hashlib
from contextlib import ExitStack, contextmanager

import pytest
from deepgram import DeepgramClient, DeepgramClientEnvironment
from deepgram.core.api_error import ApiError
from deepgram.listen.v1.types import ListenV1Configure
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from tests.support import tiny
from tests.support.apis import KEY, RATE, SAID, encoded, messages, pcm, plain, room_finals, speech

PCM = {"encoding": "linear16", "sample_rate": RATE}


@pytest.fixture
def listen(daemon, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    @contextmanager
    def listen(key=KEY, **options):
        url = f"ws://127.0.0.1:{daemon.port}"
        own = DeepgramClientEnvironment(base=daemon.url, production=url, agent=url, agent_rest=daemon.url)
        with DeepgramClient(api_key=key, environment=own).listen.v1.connect(
            model="nova-3", **options
        ) as socket:
            yield socket

    return listen


def text_of(result):
    return result.channel.alternatives[0].transcript


def final_texts(replies):
    return [text_of(each) for each in replies if each.type == "Results" and each.is_final and text_of(each)]


def until_finalized(socket):
    socket.send_finalize()
    replies = [socket.recv()]
    while not getattr(replies[-1], "from_finalize", False):
        replies.append(socket.recv())
    return replies


async def test_a_whole_exchange(listen):
    options = {"interim_results": True, "vad_events": True, "utterance_end_ms": 1000, "language": "en-US"}
    with listen(**PCM, **options) as socket:
        socket.send_keep_alive()
        for message in messages(speech(), RATE, 0.05):
            socket.send_media(message)
        socket.send_close_stream()
        replies = list(socket)
    for reply in replies:
        type(reply).model_validate(reply.model_dump())  # The package itself lets fields be missing.
    assert final_texts(replies) == SAID
    results = [reply for reply in replies if reply.type == "Results"]
    assert all({type(each.is_final), type(each.speech_final)} == {bool} for each in results)
    assert any(text_of(each) and not each.is_final for each in results)
    finals = [each for each in results if each.is_final]
    assert [each.start for each in finals[1:]] == pytest.approx(
        [each.start + each.duration for each in finals[:-1]], abs=0.002
    )
    assert finals[-2].speech_final  # The pause did that, before the stream was closed.
    words = [word for each in finals for word in each.channel.alternatives[0].words]
    assert [word.word for word in words] == plain(" ".join(SAID))
    assert [(word.punctuated_word, word.start) for word in words] == [
        (word.text, pytest.approx(word.start, abs=0.1)) for final in room_finals() for word in final.words
    ]
    assert replies[0].type == "SpeechStarted" and replies[0].timestamp == pytest.approx(0.5, abs=0.3)
    assert [each.last_word_end for each in replies if each.type == "UtteranceEnd"][-1] == words[-1].end
    assert replies[-1].sha256 == hashlib.sha256(pcm(speech())).hexdigest()
    assert replies[-1].duration == pytest.approx(len(speech()) / RATE)


async def test_key_terms_hold_until_they_are_replaced_and_finalize_leaves_the_socket_open(listen):
    def second_word(socket):
        socket.send_media(pcm(tiny.samples_of(tiny.HOMOPHONE)))
        replies = until_finalized(socket)
        assert all(reply.is_final for reply in replies)
        return plain(" ".join(final_texts(replies)))[1]

    with listen(**PCM, keywords="waive:2") as socket:
        assert second_word(socket) == "waive"
    with listen(**PCM, keyterm=["entropy", "waive"]) as socket:
        assert second_word(socket) == "waive"
        socket.send_configure(ListenV1Configure(keyterms=[]))
        assert socket.recv().type == "ConfigureSuccess"
        assert second_word(socket) == "wave"
        assert final_texts(until_finalized(socket)) == []


@pytest.mark.parametrize(
    ("options", "file"),
    [
        ({}, {"format": "WAV", "rate": 44_100}),
        ({}, {"format": "OGG", "subtype": "OPUS"}),
        ({"encoding": "mulaw", "sample_rate": RATE}, {"format": "RAW", "subtype": "ULAW"}),
        ({"encoding": "linear32", "sample_rate": RATE}, {"format": "RAW", "subtype": "FLOAT"}),
    ],
)
async def test_other_audio_is_captioned_as_it_arrives(listen, options, file):
    data = encoded(speech(), **file)
    with listen(**options) as socket:
        for start in range(0, len(data), 4001):
            socket.send_media(data[start : start + 4001])
        replies = [socket.recv()]
        socket.send_close_stream()
        replies += socket
    assert final_texts(replies[:1]) == SAID[:1] and final_texts(replies) == SAID


async def test_refusals(listen):
    def status(**options):
        with pytest.raises((ApiError, InvalidStatus)) as refusal, listen(**options):
            pass
        # The package means to raise its own error, but misses the one that newer websockets raises.
        return getattr(refusal.value, "response", refusal.value).status_code

    assert status(key="wrong") == 401
    for options in (
        {"encoding": "speex"},
        {"encoding": "linear16"},
        {"language": "de"},
        PCM | {"channels": 99},
    ):
        assert status(**options) == 400
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(listen())
        assert status() == 429


async def test_bad_audio_gets_an_error_and_a_close(listen):
    with listen() as socket:
        socket.send_media(b"These are notes. " * 2000)
        assert "not WAV" in socket.recv().description
        with pytest.raises(ConnectionClosedError) as closed:
            socket.recv()
    assert closed.value.rcvd.code == 1008


async def test_a_browser_offers_its_key_as_a_subprotocol(daemon):
    async with daemon.socket("v1/listen", subprotocols=["token", KEY], origin="https://a.example") as page:
        assert page.socket.subprotocol == "token"
