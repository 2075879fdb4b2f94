"""Music and applause get one label for each stretch, and other noise gets none."""

import numpy as np
import pytest

from captiond.streaming.audio.samples import BlockBuffer
from captiond.streaming.audio.voice import SpeechLog
from captiond.streaming.sounds.detector import SoundDetector
from captiond.streaming.sounds.labels import label
from tests.support import tiny
from tests.support.voices import RATE, claps, quiet, tune

TIME = np.arange(5 * RATE) / RATE
HISS = np.random.default_rng(0).normal(0, 0.05, len(TIME))
BUZZ = sum(0.05 * np.sin(2 * np.pi * 50 * k * TIME + k * k) / k for k in range(1, 40))
NOISES = {
    "zeros": 0 * TIME,
    "hiss": HISS,
    "rumble": np.convolve(HISS, np.hanning(40) / 20, "same"),
    "buzz behind a noise gate": BUZZ * (np.sin(5 * TIME) > 0) + HISS / 500,
    "two-tone alarm": tune(5, pitches=(12, 17)),
    "tones out of tune": tune(5, pitches=(0, 3.5, 7.25, 12.75, 9.5, 5.1, 2.7, 10.3)),
    "siren": 0.1 * np.sin(2 * np.pi * np.cumsum(900 + 300 * np.sin(2 * TIME)) / RATE) + HISS / 50,
    "typing": claps(5, per_second=8),
    "speech": tiny.samples_of(tiny.LECTURE)[: len(TIME)],
}


def heard(*parts):
    speech, detector, sounds = SpeechLog(), SoundDetector(), []
    for block in BlockBuffer().feed(np.concatenate(parts).astype(np.float32)):
        speech.push(block)
        sounds += detector.feed(block, speech)
    return sounds


@pytest.mark.parametrize("gain", [1, 0.01])
@pytest.mark.parametrize(("name", "make"), [("music", tune), ("applause", claps)])
def test_a_sound_is_labelled_once_within_four_seconds(name, make, gain):
    [sound] = heard(gain * quiet(1.2), gain * make(8))
    assert sound.name == name
    assert sound.start / RATE == pytest.approx(1.2, abs=0.7)
    assert sound.end / RATE < 1.2 + 4


@pytest.mark.parametrize("name", NOISES)
def test_other_noise_gets_no_label(name):
    assert heard(quiet(1), NOISES[name]) == []


def test_a_rest_does_not_end_a_stretch_but_a_silence_or_another_sound_does():
    sounds = heard(tune(3), quiet(1.5), tune(3), quiet(6), tune(3), claps(6), tune(3))
    assert [sound.name for sound in sounds] == ["music", "music", "applause", "music"]


@pytest.mark.parametrize(
    ("language", "text"),
    [(None, "[music]"), ("de-AT", "[Musik]"), ("zh", "[音乐]"), ("zh-TW", "[音樂]"), ("haw", "[music]")],
)
def test_a_label_is_in_the_language_of_the_room(language, text):
    assert label("music", language) == text
