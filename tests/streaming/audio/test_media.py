import os
import socket
import threading

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.errors import AudioError, UsageError
from captiond.streaming.audio.media import duration_seconds, read_audio

SECONDS = 8
FORMATS = {
    "wav": "pcm_s24le",
    "aiff": "pcm_s16be",
    "flac": "flac",
    "mp3": "libmp3lame",
    "m4a": "aac",
    "opus": "libopus",
    "webm": "libopus",
}


def tone(rate, seconds=SECONDS, hertz=440):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(rate * seconds) / rate)).astype(np.float32)


def encode(path, codec, rate=48_000, video_seconds=0, delay_seconds=0):
    options = {"movflags": "faststart"} if path.suffix == ".m4a" else {}
    with av.open(str(path), "w", options=options) as container:
        track = container.add_stream(codec, rate=rate, layout="mono")
        if video_seconds:
            video = container.add_stream("mpeg4", rate=1, width=16, height=16)
            for _ in range(video_seconds):
                container.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")))
            container.mux(video.encode())
        for index, block in enumerate(np.split(tone(rate), SECONDS * 10)):
            frame = av.AudioFrame.from_ndarray(block[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = rate, index * len(block) + delay_seconds * rate
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return path


def read(path, channel=None):
    return np.concatenate(list(read_audio(path, channel)))


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * 16_000 / len(samples)


def read_until_error(path, match):
    blocks = []
    with pytest.raises(AudioError, match=match) as caught:
        for block in read_audio(path):
            blocks.append(block)
    assert path.name in str(caught.value) and "\n" not in str(caught.value)
    return sum(map(len, blocks)) / 16_000


@pytest.mark.parametrize("suffix", FORMATS)
def test_common_formats_come_out_whole(tmp_path, suffix):
    path = encode(tmp_path / f"talk.{suffix}", FORMATS[suffix])
    samples = read(path)
    assert samples.dtype == np.float32
    assert len(samples) / 16_000 == pytest.approx(SECONDS, abs=0.03)
    assert pitch(samples) == pytest.approx(440, abs=1)
    assert duration_seconds(path) == pytest.approx(SECONDS, abs=0.1)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_truncated_file_gives_what_it_has_and_then_says_so(tmp_path, suffix):
    path = encode(tmp_path / f"talk.{suffix}", FORMATS[suffix])
    os.truncate(path, int(path.stat().st_size * 0.6))
    assert 3 < read_until_error(path, "cut short") < 5.5


def overwrite(path, start, end, fill=bytes):
    """Replace a share of the file, as a failing card or an unfinished download does."""
    data = bytearray(path.read_bytes())
    start, end = int(start * len(data)), int(end * len(data))
    data[start:end] = fill(end - start)
    path.write_bytes(data)
    return path


COMPRESSED = {name: codec for name, codec in FORMATS.items() if "pcm" not in codec}
COMPRESSED |= {"mp2": "mp2", "ac3": "ac3", "ts": "mp2"}


@pytest.mark.parametrize("fill", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize("suffix", COMPRESSED)
def test_damage_in_the_middle_costs_only_that_part_and_moves_no_time(tmp_path, suffix, fill):
    path = overwrite(encode(tmp_path / f"talk.{suffix}", COMPRESSED[suffix]), 0.4, 0.6, fill)
    assert read_until_error(path, r"damaged: [1-3]\.\d s at [23]\.\d s") == pytest.approx(SECONDS, abs=0.2)


def test_damage_that_cannot_be_placed_is_said_to_move_the_times(tmp_path):
    path = overwrite(encode(tmp_path / "talk.aac", "aac"), 0.4, 0.6)
    assert read_until_error(path, "later times are early") == pytest.approx(0.8 * SECONDS, abs=0.3)


@pytest.mark.parametrize("suffix", COMPRESSED)
def test_an_end_that_was_never_written_is_noticed(tmp_path, suffix):
    path = overwrite(encode(tmp_path / f"talk.{suffix}", COMPRESSED[suffix]), 0.6, 1)
    assert 3 < read_until_error(path, "cut short") < 5.5


@pytest.mark.parametrize("suffix", ["opus", "wav", "aiff", "m4a"])
def test_joined_files_are_all_read_whatever_their_rates(tmp_path, suffix):
    parts = [encode(tmp_path / f"{rate}.{suffix}", FORMATS[suffix], rate) for rate in (16_000, 48_000)]
    (path := tmp_path / f"joined.{suffix}").write_bytes(b"".join(part.read_bytes() for part in parts))
    np.testing.assert_array_equal(read(path), np.concatenate([read(part) for part in parts]))


def test_chained_vorbis_may_change_its_rate(tmp_path):
    for rate in (16_000, 44_100):
        soundfile.write(tmp_path / f"{rate}.ogg", tone(rate, 2, rate / 100), rate)
    data = (tmp_path / "16000.ogg").read_bytes() + (tmp_path / "44100.ogg").read_bytes()
    (path := tmp_path / "chain.ogg").write_bytes(data)
    assert [round(pitch(half)) for half in np.array_split(read(path), 2)] == [160, 441]
    path.write_bytes(data[:-100])
    assert read_until_error(path, "cut short") > 1.9


def test_a_wav_whose_header_was_not_brought_up_to_date_is_read_to_its_end(tmp_path):
    soundfile.write(path := tmp_path / "talk.wav", tone(16_000, 1), 16_000)
    path.write_bytes(path.read_bytes() + (tone(16_000) * 32_767).astype("<i2").tobytes())
    assert len(read(path)) == (1 + SECONDS) * 16_000


def test_tags_and_padding_are_not_damage(tmp_path):
    sound = encode(tmp_path / "talk.mp3", "libmp3lame").read_bytes()
    picture = b"ID3\x03\0\0\0\x02\0\0" + bytes(2 << 14)
    for data, seconds in [(picture + sound + picture + sound, 2 * SECONDS), (sound + bytes(3000), SECONDS)]:
        (path := tmp_path / "tagged.mp3").write_bytes(data)
        assert len(read(path)) / 16_000 == pytest.approx(seconds, abs=0.2)


def write_tracks(path, *tracks):
    """Each track is a list of a second of a tone: its start, and its pitch."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("pcm_s16le", rate=16_000, layout="mono") for _ in tracks]
        for stream, tones in zip(streams, tracks, strict=True):
            for start, hertz in tones:
                frame = av.AudioFrame.from_ndarray(tone(16_000, 1, hertz)[None], format="flt", layout="mono")
                frame.sample_rate, frame.pts = 16_000, start * 16_000
                container.mux(stream.encode(frame))
    return path


def test_other_tracks_are_announced_and_can_be_chosen(tmp_path, caplog):
    path = write_tracks(tmp_path / "talk.mkv", [(0, 300)], [(0, 500)])
    assert pitch(np.concatenate(list(read_audio(path, track=2)))) == 500 and not caplog.text
    assert pitch(read(path)) == 300 and "2 sound tracks" in caplog.text and "--track" in caplog.text
    with pytest.raises(UsageError, match="--track 1 to 2"):
        list(read_audio(path, track=3))


@pytest.mark.parametrize(
    ("resumes", "seconds", "message"), [(4, 5, "no sound for 3.0 s at 1.0 s"), (901, 2, "jumps by 900.0 s")]
)
def test_a_gap_that_the_recorder_left_is_said_but_is_no_error(tmp_path, caplog, resumes, seconds, message):
    assert len(read(write_tracks(tmp_path / "call.mkv", [(0, 300), (resumes, 300)]))) == seconds * 16_000
    assert message in caplog.text


@settings(max_examples=40)
@given(
    st.sampled_from(["wav", "opus", "m4a", "mp3"]), st.integers(0, 400), st.binary(max_size=8), st.booleans()
)
def test_a_mangled_header_gives_sound_or_one_line(tmp_path_factory, suffix, at, junk, cut):
    whole = tmp_path_factory.getbasetemp() / f"whole.{suffix}"
    data = (whole if whole.exists() else encode(whole, FORMATS[suffix], 8000)).read_bytes()
    (path := whole.with_stem("mangled")).write_bytes(
        data[:at] + junk + (b"" if cut else data[at + len(junk) :])
    )
    try:
        assert np.isfinite(read(path)).all()
    except AudioError as error:
        assert path.name in str(error) and "\n" not in str(error)


def test_a_video_that_outlasts_its_sound_is_not_truncated_and_keeps_its_clock(tmp_path):
    samples = read(encode(tmp_path / "talk.mkv", "flac", video_seconds=20, delay_seconds=2))
    assert np.flatnonzero(samples)[0] / 16_000 == pytest.approx(2, abs=0.01)
    assert len(samples) / 16_000 == pytest.approx(SECONDS + 2, abs=0.01)


def test_a_wav_that_was_written_to_a_pipe_is_not_truncated(tmp_path):
    path = tmp_path / "piped.wav"
    soundfile.write(path, tone(16_000), 16_000)
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    path.write_bytes(data)
    assert len(read(path)) == SECONDS * 16_000


def test_joined_mp3_files_are_not_truncated(tmp_path):
    soundfile.write(path := tmp_path / "talk.mp3", tone(44_100), 44_100, bitrate_mode="VARIABLE")
    path.write_bytes(path.read_bytes() + encode(tmp_path / "more.mp3", "libmp3lame", 44_100).read_bytes())
    assert len(read(path)) / 16_000 == pytest.approx(2 * SECONDS, abs=0.2)


def test_the_rate_may_change_in_the_middle(tmp_path):
    parts = [encode(tmp_path / f"{rate}.mp2", "mp2", rate).read_bytes() for rate in (48_000, 32_000)]
    (tmp_path / "joined.mp2").write_bytes(b"".join(parts))
    samples = read(tmp_path / "joined.mp2")
    assert len(samples) / 16_000 == pytest.approx(2 * SECONDS, abs=0.2)
    assert pitch(samples[-32_000:]) == pytest.approx(440, abs=1)


def test_a_named_pipe_is_read_once(tmp_path):
    data = encode(tmp_path / "talk.flac", "flac").read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert duration_seconds(pipe) is None
    assert len(read(pipe)) == SECONDS * 16_000


@pytest.mark.parametrize("name", ["week 1: heat.wav", "concat:a.wav", "-", "cours d'été %d.wav"])
def test_any_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    soundfile.write(tmp_path / name, tone(16_000), 16_000, format="WAV")
    assert len(read(name)) == SECONDS * 16_000


def test_a_playlist_cannot_reach_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        path = tmp_path / "talk.m3u8"
        path.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
        assert read_until_error(path, "not audio") == 0
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_channel_of_many_can_be_named(tmp_path):
    path = tmp_path / "desk.wav"
    soundfile.write(path, np.stack([tone(44_100, 1, 100 * n) for n in range(1, 11)], axis=1), 44_100)
    assert pitch(read(path, channel=9)) == pytest.approx(900, abs=1)
    with pytest.raises(UsageError, match="--channel 1 to 10"):
        read(path, channel=11)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("Week 1: heat\n" * 100), "not audio"),
        (lambda path: soundfile.write(path, np.zeros(0), 16_000), "no sound"),
        (lambda path: soundfile.write(path, np.full(99, np.nan), 16_000, "FLOAT"), "NaN"),
        (lambda path: soundfile.write(path, np.full(99, np.inf), 48_000, "FLOAT"), "infinite"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, make, message):
    make(path := tmp_path / "talk.wav")
    assert read_until_error(path, message) == 0


def test_tags_in_an_old_encoding_do_not_matter(tmp_path):
    path = tmp_path / "tagged.wav"
    with soundfile.SoundFile(path, "w", 16_000, 1) as file:
        file.title = "Caf? lecture"
        file.write(np.full(16_000, 0.1))
    path.write_bytes(path.read_bytes().replace(b"Caf?", b"Caf\xe9"))
    assert sum(map(len, read_audio(path))) == 16_000
