"""Echo is removed, and dry speech is left alone."""

import numpy as np

from captiond.streaming.whisper.dereverberation import LATENCY_SAMPLES, Dereverberator
from tests.support.streams import RATE


def dereverberated(audio):
    stage, blocks = (
        Dereverberator(),
        np.pad(audio, (0, 1024 - len(audio) % 512)).astype(np.float32).reshape(-1, 512),
    )
    output = np.concatenate(
        [stage.feed(block, speaking=block.std() > 0.05 * audio.std()) for block in blocks]
    )
    return output[LATENCY_SAMPLES:][: len(audio)]


def error_db(audio, target):
    """Of the second half, by when the room has been learnt."""
    half = slice(len(target) // 2, None)
    return 20 * np.log10((audio - target)[half].std() / target[half].std())


def test_late_echo_is_weakened(lecture):
    time = np.arange(RATE // 2) / RATE
    response = (
        0.03 * np.random.default_rng(0).normal(size=len(time)) * 10 ** (-3 * time / 0.6) * (time > 0.04)
    )
    response[0] = 1
    size = 2 * len(lecture)
    wet = np.fft.irfft(np.fft.rfft(lecture, size) * np.fft.rfft(response, size))[: len(lecture)]
    assert error_db(dereverberated(wet), lecture) < error_db(wet, lecture) - 3


def test_dry_speech_is_not_changed(lecture):
    assert error_db(dereverberated(lecture), lecture) < -80


def test_zeros_taken_for_speech_stay_zeros():
    stage = Dereverberator()
    assert not any(stage.feed(np.zeros(512, np.float32), speaking=True).any() for _ in range(200))
