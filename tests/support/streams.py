"""Runs live streams, and makes sounds that are not speech."""

import numpy as np

from captiond.protocol import Final

RATE = 16_000


def run(model, packets, **options):
    stream = model.stream(**options)
    return [event for packet in packets for event in stream.feed(packet)] + stream.finish()


def finals(events):
    return [event for event in events if isinstance(event, Final)]


def heard(events):
    return " ".join(final.text for final in finals(events)).lower()


def not_speech(kind, seconds=6):
    time, random = np.arange(seconds * RATE) / RATE, np.random.default_rng(0)
    if kind == "music":
        pitches = np.repeat(220 * 2 ** (random.integers(0, 24, seconds * 4) / 12), RATE // 4)
        notes = sum(np.sin(2 * np.pi * overtone * pitches * time) / overtone for overtone in (1, 2, 3, 4))
        return 0.2 * notes * np.exp(-12 * (time % 0.25))
    if kind == "applause":
        claps = (random.random(len(time)) < 60 / RATE) * random.random(len(time))
        return 0.2 * np.convolve(claps, np.exp(-np.arange(400) / 80), "same") * random.normal(size=len(time))
    hum = 0.1 * np.sin(2 * np.pi * 50 * time) + 0.03 * np.sin(2 * np.pi * 150 * time)
    return {"zeros": 0 * time, "hum": hum, "noise": random.normal(0, 0.05, len(time))}[kind]
