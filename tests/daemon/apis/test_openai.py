"""OpenAI's routes, through its own package."""

import asyncio
import io
import json
from contextlib import asynccontextmanager
from pathlib import Path

import av
import numpy as np
import openai
import pysubs2
import pytest

from tests.support import tiny, whisper
from tests.support.apis import KEY, RATE, SAID, encoded, model, plain, speech
from tests.support.daemon import Daemon, until


def client_of(daemon, key=KEY):
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{daemon.url}v1", api_key=key, max_retries=0, http_client=direct)


@pytest.fixture
def transcribe(daemon):
    def transcribe(data=None, name="talk.wav", **options):
        file = (name, encoded(speech()) if data is None else data)
        return client.audio.transcriptions.create(model="whisper-1", file=file, **options)

    with client_of(daemon) as client:
        yield transcribe


def compressed(samples, format, codec):
    file = io.BytesIO()
    with av.open(file, "w", format) as container:
        track = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = RATE
        container.mux(track.encode(frame) + track.encode(None))
    return file.getvalue()


async def test_every_format_has_the_words_of_transcribe(transcribe):
    expected = model().transcribe(speech())
    assert transcribe().text == expected.text == " ".join(SAID)
    assert transcribe(response_format="text").strip() == expected.text
    for format in ("srt", "vtt"):
        cues = pysubs2.SSAFile.from_string(transcribe(response_format=format))
        assert cues.format == format and [cue.plaintext for cue in cues] == SAID
    verbose = transcribe(response_format="verbose_json", timestamp_granularities=["word"], language="en")
    type(verbose).model_validate(verbose.to_dict())  # The package itself lets fields be missing.
    assert (verbose.text, verbose.language) == (expected.text, "en")
    assert verbose.duration == pytest.approx(len(speech()) / RATE)
    assert "".join(segment.text for segment in verbose.segments).strip() == expected.text
    assert [word.word for word in verbose.words] == expected.text.split()
    times = [time for sentence in expected.sentences for time in (sentence.start, sentence.end)]
    assert [time for each in verbose.segments for time in (each.start, each.end)] == pytest.approx(
        times, abs=0.1
    )


async def test_streaming(transcribe):
    *deltas, done = transcribe(stream=True)
    assert [event.type for event in deltas] == ["transcript.text.delta"] * 2
    assert done.type == "transcript.text.done"
    assert "".join(event.delta for event in deltas) == done.text == " ".join(SAID)


@pytest.mark.parametrize(
    ("format", "codec"),
    [("mp3", "mp3"), ("mp4", "aac"), ("webm", "libopus"), ("ogg", "libopus"), ("flac", "flac")],
)
async def test_each_kind_of_file(transcribe, format, codec):
    data = compressed(tiny.samples_of(tiny.SENTENCE), format, codec)
    assert transcribe(data, "any name").text == tiny.SENTENCE_TEXT


async def test_a_prompt_or_keywords_change_what_is_heard(transcribe):
    hints = [{}, {"prompt": "Terms: entropy, waive."}, {"keywords": ["waive"]}]
    heard = [plain(transcribe(tiny.HOMOPHONE.read_bytes(), **hint).text)[1] for hint in hints]
    assert heard == ["wave", "waive", "waive"]


async def test_bad_requests_raise_the_package_s_own_errors(daemon, transcribe, tmp_path):
    (tmp_path / "own.wav").write_bytes(encoded(speech()))
    playlist = f"ffconcat version 1.0\nfile '{tmp_path}/own.wav'\n".encode()
    for reason, data, options in [
        ("talk.wav is not audio", b"These are notes.", {}),
        ("talk.wav is not audio", b"These are notes.", {"stream": True}),
        ("talk.wav is not audio", playlist, {}),
        ("talk.wav is", b"", {}),
        ("cut short", encoded(speech())[:100_000], {}),
        ("response_format", None, {"response_format": "diarized_json"}),
        ("no language 'de'", None, {"language": "de", "stream": True}),
    ]:
        with pytest.raises(openai.BadRequestError, match=reason) as refusal:
            transcribe(data, **options)
        assert refusal.value.type == "invalid_request_error"
    with pytest.raises(openai.APIError, match="cut short"):
        list(transcribe(encoded(speech())[:100_000], stream=True))
    for reason, data in [("4 MB", bytes(4_100_000)), ("2 minutes", encoded(np.zeros(121 * RATE), "FLAC"))]:
        with pytest.raises(openai.APIStatusError, match=reason) as refusal:
            transcribe(data)
        assert refusal.value.status_code == 413
    with client_of(daemon) as client, pytest.raises(openai.BadRequestError, match="cannot translate"):
        client.audio.translations.create(model="whisper-1", file=tiny.SENTENCE)
    with client_of(daemon, "wrong") as client, pytest.raises(openai.AuthenticationError) as refusal:
        client.audio.transcriptions.create(model="whisper-1", file=tiny.SENTENCE)
    assert refusal.value.code == "invalid_api_key"
    for body in ({"data": {"model": "any"}}, {"files": {"other": b"x"}}, {"content": b"--x\r\nnonsense"}):
        kind = {"Content-Type": "multipart/form-data; boundary=x"} if "content" in body else {}
        response = await daemon.get(f"v1/audio/transcriptions?token={KEY}", "POST", headers=kind, **body)
        assert response.status_code == 400 and "`file`" in response.json()["error"]["message"]


@asynccontextmanager
async def uploading(daemon, data, *, whole=False):
    """Send an upload of no stated length, and vanish on leaving."""
    _, writer = await asyncio.open_connection("127.0.0.1", daemon.port)
    head = (
        f"POST /v1/audio/transcriptions?token={KEY} HTTP/1.1\r\nHost: any.name\r\nTransfer-Encoding: chunked"
    )
    body = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n%s\r\n--x--\r\n' % data
    writer.write(f"{head}\r\nContent-Type: multipart/form-data; boundary=x\r\n\r\n".encode())
    writer.write(b"%x\r\n%s\r\n%s" % (len(body), body, b"0\r\n\r\n" * whole))
    try:
        yield
    finally:
        writer.transport.abort()


async def at_least(daemon, name, value):
    return (await daemon.metrics())[f"captiond_api_{name}"] >= value


@pytest.mark.linux
async def test_uploads_share_a_total_and_open_no_file(daemon, transcribe):
    def open_files():
        links = (str(link.resolve()) for link in Path(f"/proc/{daemon.process.pid}/fd").iterdir())
        return {name for name in links if not name.startswith("/proc/")}

    before = open_files()
    async with uploading(daemon, bytes(3_000_000)):
        await until(lambda: at_least(daemon, "upload_bytes", 3_000_000))
        assert open_files() == before
        with pytest.raises(openai.RateLimitError, match="memory"):
            transcribe(bytes(1_100_000))
        async with uploading(daemon, b"x"):
            await until(lambda: at_least(daemon, "uploads", 2))
            with pytest.raises(openai.RateLimitError, match="2 uploads"):
                transcribe()


async def test_the_work_stops_when_its_client_vanishes(daemon):
    before = (await daemon.metrics())["captiond_api_audio_seconds_total"]
    async with uploading(daemon, encoded(np.tile(speech(), 13)), whole=True):
        await until(lambda: at_least(daemon, "audio_seconds_total", before + 1))

    async def ended():
        return not await at_least(daemon, "uploads", 1)

    await until(ended)
    assert not await at_least(daemon, "audio_seconds_total", before + 110)


async def test_with_no_room_whisper_translates_and_the_key_can_be_changed(tmp_path, config):
    german = whisper.FIXTURES / "german.opus"
    flags = config('api_key = "first"\nno_room = true')
    # The tiny model cannot translate this synthetic voice.
    async with Daemon(tmp_path, *flags, model=whisper.BASE, input=None) as daemon:
        assert (await daemon.get("v1/rooms")).json() == {"rooms": []}
        with client_of(daemon, "first") as client:
            assert [each.id for each in client.models.list()] == [whisper.BASE]
            heard = client.audio.transcriptions.create(
                model="any", file=german, response_format="verbose_json"
            )
            english = client.audio.translations.create(
                model="any", file=german, response_format="verbose_json"
            )
        assert (heard.language, english.language) == ("de", "en")
        assert "morgen" in plain(heard.text) and "question" in plain(english.text)
        async with daemon.socket("vosk?token=first") as open_socket:
            config('api_key = "second"\nno_room = true')
            await daemon.reload()
            await open_socket.socket.send(json.dumps({"eof": 1}))
            assert await open_socket.closed() == 1008
        statuses = [(await daemon.get(f"v1/models?token={key}")).status_code for key in ("first", "second")]
        assert statuses == [401, 200]
