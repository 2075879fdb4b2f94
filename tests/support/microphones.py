"""Two people who say the tiny lecture's sentences in turn, into microphones that hear both."""

import numpy as np

from tests.support import tiny

RATE = 16_000
NAMES = "Ada", "Ben"


def turns(count, gap_s=0.2):
    """Return the (samples, 2) voices, and what is said as (name, text). A negative gap is an overlap."""
    lecture, voices = tiny.samples_of(tiny.LECTURE), np.zeros((4 * count * RATE, 2), np.float32)
    start, end, said = RATE // 2, 0, []
    for number, sentence in enumerate(tiny.LECTURE_SENTENCES[1 : 1 + count]):
        speech = lecture[round(sentence["start"] * RATE) : round(sentence["end"] * RATE)]
        voices[start : start + len(speech), number % 2] += speech
        end = max(end, start + len(speech))
        start = end + round(gap_s * RATE)
        said.append((NAMES[number % 2], sentence["text"]))
    return voices[: end + RATE // 2], said


def picked_up(voices, gain_db=0, hiss_db=0, delay_s=0):
    """With bleed at -12 dB. The gain and the hiss are the second microphone's."""
    bleed = np.pad(voices[:, ::-1], ((round(delay_s * RATE), 0), (0, 0)))[: len(voices)]
    hiss = np.random.default_rng(0).normal(0, 3e-4, voices.shape) * [1, 10 ** (hiss_db / 20)]
    return ((voices + bleed / 4 + hiss) * [0.5, 0.5 * 10 ** (gain_db / 20)]).astype(np.float32)


def as_pcm(samples):
    return (samples * 32_767).astype("<i2").tobytes()
