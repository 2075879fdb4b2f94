"""Inputs with clocks and delays of their own come out side by side, and lose no speech."""

import numpy as np
import pytest

from captiond.daemon.audio.synchroniser import Synchroniser, Track
from tests.support import tiny
from tests.support.microphones import RATE

PACKET = 800


@pytest.fixture(scope="module")
def speech():
    samples = tiny.samples_of(tiny.LECTURE)[: 24 * RATE]
    return samples + np.random.default_rng(0).normal(0, 1e-4, len(samples)).astype(np.float32)


def in_time(samples, pace=1.0):
    return [(at / RATE / pace, samples[at : at + PACKET]) for at in range(0, len(samples), PACKET)]


def lined_up(*inputs):
    """Each input is a list of (arrival, samples). Return the output, and the longest wait for any of it."""
    synchroniser, tracks = Synchroniser(), [Track(1) for _ in inputs]
    synchroniser.arrange(tracks)
    packets = [(now, track, part) for track, each in zip(tracks, inputs, strict=True) for now, part in each]
    output, times = [], [0]
    for now, track, samples in sorted(packets, key=lambda packet: packet[0]):
        synchroniser.push(track, samples[:, None], now)
        output.append(synchroniser.take(now))
        times += [now] * bool(len(output[-1]))
    for track in tracks:
        synchroniser.stop(track)
    return np.concatenate([*output, synchroniser.take(now)]), np.diff(times).max()


def last_offset_s(output):
    first, second = np.fft.rfft(output[-6 * RATE :].T, 16 * RATE)
    return (np.roll(np.fft.irfft(second * first.conj()), RATE * 8).argmax() - RATE * 8) / RATE


def assert_nothing_lost(output, *inputs):
    assert np.square(output, dtype=float).sum(axis=0) == pytest.approx(
        [np.square(each).sum() for each in inputs], rel=1e-4
    )


@pytest.mark.parametrize("pace", [1, 500])
def test_inputs_that_are_in_step_are_left_as_they_are(speech, pace):
    output, _ = lined_up(in_time(speech, pace), in_time(speech / 4, pace))
    assert np.array_equal(output, np.stack([speech, speech / 4], axis=1))


@pytest.mark.parametrize("order", [1, -1])
def test_a_slow_input_is_moved_to_match_the_voice_that_both_hear(speech, order):
    late = np.concatenate([speech[: round(0.3 * RATE)], speech]) / 4
    output, _ = lined_up(*[in_time(speech), in_time(late)][::order])
    assert abs(last_offset_s(output)) <= 0.04
    assert_nothing_lost(output, *[speech, late][::order])


def test_a_stall_holds_the_others_up_briefly_and_is_made_up_for(speech):
    stalled = [(7.0 if 4 < now < 7 else now, samples) for now, samples in in_time(speech / 4)]
    output, wait_s = lined_up(in_time(speech), stalled)
    assert wait_s < 1.2
    assert abs(last_offset_s(output)) < 0.07
    assert_nothing_lost(output, speech, speech / 4)


def test_a_fast_clock_builds_no_delay_even_with_nothing_to_match(speech):
    hiss = np.random.default_rng(1).normal(0, 1e-3, 30 * RATE).astype(np.float32)
    output, _ = lined_up(in_time(speech), in_time(hiss, pace=30 / 24))
    assert len(output) < 26 * RATE
    assert np.array_equal(output[: len(speech), 0], speech)
