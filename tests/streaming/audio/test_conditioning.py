import numpy as np
import pytest
import soxr

from captiond.errors import AudioError
from captiond.streaming.audio.conditioning import Conditioner
from tests.support import tiny

RATE = 16_000


@pytest.fixture
def speech(lecture):
    """Two spells of speech, each after a pause, from a quiet microphone."""
    pause = np.zeros(2 * RATE)
    return 0.05 * np.concatenate([pause, lecture[: 3 * RATE], pause, lecture[3 * RATE : 6 * RATE]])


def hiss(count, level=1e-5, seed=0):
    return np.random.default_rng(seed).normal(0, level, count)


def hum(count):
    return sum(np.sin(2 * np.pi * 50 * n * np.arange(count) / RATE) / n for n in (1, 3, 5, 7))


def music(count):
    seconds = np.arange(RATE // 3) / RATE
    pitches = 220 * 2 ** (np.random.default_rng(0).integers(0, 24, 1 + count // len(seconds)) / 12)
    notes = [sum(np.sin(2 * np.pi * n * pitch * seconds) / n for n in range(1, 6)) for pitch in pitches]
    return (np.array(notes) * np.exp(-6 * seconds)).ravel()[:count]


def condition(columns, rate=RATE, packet=480, channel=None):
    """Return the output, and each channel that was in use, in order."""
    frames = np.stack(columns, axis=1).astype(np.float32)
    conditioner = Conditioner(rate, len(columns), channel)
    blocks, used = [], [conditioner.channel]
    for start in range(0, len(frames), packet):
        blocks.append(conditioner.feed(frames[start : start + packet]))
        if conditioner.channel != used[-1]:
            used.append(conditioner.channel)
    return np.concatenate([*blocks, conditioner.finish()]), used


def assert_carries(output, speech):
    """Every audible sample of the speech is there, in its place, the first included."""
    audible = np.abs(speech) > 0.01 * np.abs(speech).max()
    assert len(output) == len(speech)
    np.testing.assert_allclose(output[audible], speech[audible], atol=1e-4)


@pytest.mark.parametrize("rate", [8_000, 44_100, 48_000, 96_000])
def test_the_clock_does_not_drift(rate):
    clicks = np.zeros(rate * 60)
    clicks[rate * 59] = 1
    output, _ = condition([clicks], rate, packet=1021)
    assert (len(output), output.argmax()) == (RATE * 60, RATE * 59)


@pytest.mark.parametrize("rate", [44_100, 48_000, 96_000])
def test_every_rate_gives_the_same_speech_and_nothing_above_it(speech, rate):
    narrow = soxr.resample(soxr.resample(speech, RATE, 14_000), 14_000, RATE)
    wide = soxr.resample(narrow, RATE, rate)
    whistle = 0.01 * np.sin(2 * np.pi * 15_000 * np.arange(len(wide)) / rate) * np.hanning(len(wide))
    assert_carries(condition([hiss(len(wide)), wide + whistle], rate)[0], narrow)


@pytest.mark.parametrize("other", [np.zeros, hiss, hum, music, lambda count: hiss(count, 0.3)])
@pytest.mark.parametrize("speech_first", [True, False])
def test_speech_is_followed_whatever_the_other_channel_carries(speech, other, speech_first):
    columns = [speech + hiss(len(speech), seed=1), other(len(speech))]
    output, used = condition(columns if speech_first else columns[::-1])
    assert_carries(output, speech)
    assert used in ([[1], [1, 2, 1]] if speech_first else [[1, 2]])
    assert np.abs(output[:RATE]).max() < 1e-3, "loud noise must not reach the model before the first word"


def test_an_unplugged_input_is_left_even_if_nobody_speaks():
    output, _ = condition([np.zeros(12 * RATE), hum(12 * RATE)])
    assert_carries(output[-RATE:], hum(12 * RATE)[-RATE:])


def test_an_inverted_pair_does_not_cancel(speech):
    output, used = condition([speech, -speech])
    assert_carries(output, speech)
    assert used == [1]


def test_one_input_of_eight(speech):
    columns = [hiss(len(speech), 1e-3, seed) for seed in range(8)]
    columns[5] = speech
    assert_carries(condition(columns)[0], speech)


@pytest.mark.parametrize(("gain", "noise"), [(0.02, 0), (2, 3e-3)], ids=["crosstalk", "room microphone"])
def test_the_clearer_of_two_pickups_wins(speech, gain, noise):
    assert_carries(condition([gain * speech + hiss(len(speech), noise), speech])[0], speech)


def test_a_fainter_voice_is_not_let_in_during_pauses(speech, lecture):
    output, used = condition([speech[2 * RATE :], 0.005 * lecture[-len(speech) + 2 * RATE :]])
    assert_carries(output[RATE:], speech[3 * RATE :])
    assert used in ([1], [1, 2, 1])


def test_two_microphones_take_turns(speech):
    first = np.arange(len(speech)) < 6 * RATE
    output, used = condition([speech * first, speech * ~first])
    assert_carries(output, speech)
    assert used in ([1, 2], [1, 2, 1, 2])  # it may wait on the silent one until the first word is certain


@pytest.mark.parametrize("pause", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("crosstalk", [0, 0.02])
def test_a_quick_turn_loses_nothing_of_either_speaker(pause, crosstalk):
    sentence = tiny.samples_of(tiny.SENTENCE)
    audible = np.flatnonzero(np.abs(sentence) > 0.02 * np.abs(sentence).max())
    sentence = sentence[audible[0] : audible[-1]]
    gap = np.zeros(len(sentence) + round(pause * RATE))
    left, right = np.concatenate([sentence, gap]), np.concatenate([gap, sentence])
    noise = hiss(len(left))
    output, used = condition([left + crosstalk * right + noise, right + crosstalk * left + noise[::-1]])
    assert_carries(output, left + right)
    assert used[-2:] == [1, 2]


def test_packet_size_does_not_matter(speech):
    columns = [music(len(speech)), speech]
    np.testing.assert_array_equal(condition(columns, packet=77)[0], condition(columns, packet=10**6)[0])


def test_speech_is_not_held_back(lecture):
    frames = np.stack([hum(2 * RATE), lecture[: 2 * RATE]], axis=1).astype(np.float32)
    assert len(Conditioner(RATE, 2).feed(frames)) > len(frames) - 512


def test_what_is_held_back_is_counted():
    conditioner = Conditioner(48_000, 2)
    ready = conditioner.feed(hiss(96_000).astype(np.float32))
    assert conditioner.held == RATE - len(ready) > RATE // 2


def test_a_named_channel_is_kept_whatever_it_carries(speech):
    assert_carries(condition([speech, hum(len(speech))], channel=2)[0], hum(len(speech)))


def test_a_block_with_nan_is_refused_and_leaves_no_trace():
    conditioner = Conditioner(48_000, 1)
    with pytest.raises(AudioError, match="NaN"):
        conditioner.feed(np.full(4800, np.nan, np.float32))
    output = np.concatenate([conditioner.feed(np.ones(4800, np.float32)), conditioner.finish()])
    assert len(output) == 1600 and np.isfinite(output).all()
