"""How the two streaming encoders step through audio."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.models.parakeet.cache_aware import CacheAwareEncoder
from tests.support.parakeet import AUDIO, encode, expected, seeded, settled, steps_of

FRAME = 1280
LONG_AUDIO = np.concatenate([AUDIO, AUDIO[::-1] / 2] * 3)  # 56 s
STREAMS = [("nemotron", "balanced"), ("nemotron", "file"), ("tdt", "balanced"), ("ctc", "file")]


def frame_count(model, samples):
    return model.steps.config.subsampled(samples // 160)


@pytest.mark.parametrize(("name", "pace"), STREAMS)
@settings(max_examples=10, deadline=None)
@given(length=st.integers(0, 60_000), cuts=st.lists(st.integers(0, 60_000), max_size=40))
def test_any_split_gives_the_same_steps(name, pace, length, cuts):
    model, audio = seeded(name), AUDIO[:length]
    whole = steps_of(model.encoder(pace), [audio])
    split = steps_of(model.encoder(pace), np.split(audio, sorted(cuts)))
    assert sum(len(step.settled) for step in whole) == frame_count(model, length)
    for ours, theirs in zip(split, whole, strict=True):
        np.testing.assert_array_equal(ours.settled, theirs.settled)
        np.testing.assert_array_equal(ours.tentative, theirs.tentative)


@settings(max_examples=25, deadline=None)
@given(length=st.integers(160, 140_000), choice=st.integers(0, 3))
def test_chunked_equals_whole_wherever_the_audio_ends(length, choice):
    steps = seeded("nemotron-3.5").steps
    context = steps.config.contexts[choice]
    whole = steps_of(CacheAwareEncoder(steps, context, live=False, prompt=0), [AUDIO[:length]])
    chunked = encode(CacheAwareEncoder(steps, context, live=True, prompt=0), AUDIO[:length])
    assert len(whole) == 1
    np.testing.assert_allclose(chunked, whole[0].settled, atol=1e-3)


@pytest.mark.parametrize(("name", "pace"), STREAMS)
@pytest.mark.parametrize("length", [0, 1, 159, 160, 320, FRAME, 3 * FRAME + 7])
def test_very_short_and_silent_audio_gives_finite_frames(name, pace, length):
    model = seeded(name)
    steps = steps_of(model.encoder(pace), [np.zeros(length, np.float32)])
    assert sum(len(step.settled) for step in steps) == frame_count(model, length)
    assert all(np.isfinite(step.settled).all() for step in steps)


@pytest.mark.parametrize(
    ("name", "pace", "chunk"),
    [
        ("nemotron", "low", 2),
        ("nemotron", "balanced", 7),
        ("nemotron", "accurate", 14),
        ("nemotron-3.5", "low", 4),
        ("mlx-nemotron", "balanced", 7),
    ],
)
def test_a_chunk_comes_with_the_last_sample_that_it_needs(name, pace, chunk):
    encoder = seeded(name).encoder(pace)
    needed = (chunk - 1) * FRAME + 200
    assert encoder.feed(AUDIO[: needed - 1]) == []
    assert [len(step.settled) for step in encoder.feed(AUDIO[needed - 1 : needed])] == [chunk]


def test_hurrying_lengthens_cache_aware_steps_without_changing_the_frames():
    encoder = seeded("nemotron").encoder("balanced")
    first, second, third = np.array_split(AUDIO, 3)
    before = encoder.feed(first)
    encoder.set_step_size("hurried")
    hurried = encoder.feed(second) + encoder.settle()
    encoder.set_step_size("normal")
    after = encoder.feed(third)
    assert [{len(step.settled) for step in steps} for steps in (before, hurried, after)] == [{7}, {14}, {7}]
    frames = settled(before + hurried + after + encoder.finish())
    np.testing.assert_allclose(frames, expected("nemotron")["frames_6"], atol=1e-3)


def test_streams_of_one_model_do_not_disturb_each_other():
    ours, other = (seeded("nemotron").encoder("balanced") for _ in range(2))
    steps = []
    for piece in np.array_split(AUDIO, 9):
        steps += ours.feed(piece)
        other.feed(piece[::-1])
    np.testing.assert_allclose(settled(steps + ours.finish()), expected("nemotron")["frames_6"], atol=1e-3)


@pytest.mark.parametrize("pace", ["low", "balanced", "accurate"])
def test_an_offline_model_shows_the_newest_audio_but_settles_only_with_right_context(pace):
    encoder, done, shown = seeded("tdt").encoder(pace), 0, 0
    for heard, piece in enumerate(np.split(AUDIO[: 100 * FRAME], 100), 1):
        for step in encoder.feed(piece):
            done += len(step.settled)
            shown = done + len(step.tentative)
            assert done == 0 or len(step.tentative) >= 25
        assert 0 <= heard - shown <= 12
    assert done >= 40


def test_a_pause_settles_an_offline_models_tail_once():
    model = seeded("tdt")
    encoder = model.encoder("balanced")
    steps = encoder.feed(AUDIO[: 50 * FRAME + 40]) + encoder.settle()
    assert (len(settled(steps)), len(steps[-1].tentative)) == (48, 2)
    assert encoder.settle() == []
    steps += steps_of(encoder, [AUDIO[50 * FRAME + 40 :]])
    assert len(settled(steps)) == frame_count(model, len(AUDIO))


def test_hurrying_refreshes_an_offline_model_every_two_seconds():
    encoder = seeded("tdt").encoder("low")
    encoder.set_step_size("hurried")
    assert [len(step.settled) for step in encoder.feed(AUDIO)] == [0, 25, 25, 25]


def test_a_long_file_is_cut_from_windows_of_ten_ten_and_five_seconds():
    model = seeded("tdt")
    audio, start, stop = LONG_AUDIO.copy(), 250 * FRAME, 563 * FRAME
    for edge in (start, stop):
        audio[edge - 400 : edge + 400] = 0  # so that the third window is the same when it is cut out
    steps = steps_of(model.encoder("file"), [audio])
    assert [len(step.settled) for step in steps] == [250, 125, 125, 125, 72]
    alone = encode(model.encoder("file"), audio[start:stop])
    np.testing.assert_allclose(steps[2].settled, alone[125:250], atol=1e-4)


@pytest.mark.parametrize(("name", "pace"), [("nemotron", "accurate"), ("tdt", "file")])
def test_a_stream_keeps_no_old_audio(name, pace):
    encoder, held = seeded(name).encoder(pace), []
    tracemalloc.start()
    try:
        for _ in range(3):
            encoder.feed(LONG_AUDIO[: 375 * FRAME])
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[2] - held[1] < 375 * 8 * 128 * 4 / 4  # a quarter of the features of one round
