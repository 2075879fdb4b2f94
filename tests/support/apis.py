"""Speech for the speech APIs, and what a room makes of it."""

import io
import re
from functools import cache

import numpy as np
import soundfile
import soxr

import captiond
from captiond.protocol import Final
from tests.support import tiny

KEY = "a+key-for-tests"
RATE = 16_000
SAID = [sentence["text"] for sentence in tiny.LECTURE_SENTENCES[1:3]]


@cache
def model():
    return captiond.from_pretrained(tiny.RNNT)


@cache
def speech():
    """Two sentences, and a pause that ends the second."""
    return np.pad(tiny.samples_of(tiny.LECTURE)[round(2.5 * RATE) : round(8.2 * RATE)], (0, 3 * RATE))


@cache
def room_finals():
    stream = model().stream()
    finals = [event for event in stream.feed(speech()) + stream.finish() if isinstance(event, Final)]
    assert [final.text for final in finals] == SAID
    return finals


def pcm(samples, rate=RATE):
    return (soxr.resample(samples, RATE, rate).clip(-1, 1) * 32_767).astype("<i2").tobytes()


def messages(samples, rate, seconds):
    data, size = pcm(samples, rate), 2 * round(rate * seconds)
    return [data[start : start + size] for start in range(0, len(data), size)]


def encoded(samples, format="WAV", rate=RATE, **options):
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(samples, RATE, rate), rate, format=format, **options)
    return file.getvalue()


def plain(text):
    return re.findall(r"\w+", text.lower())
