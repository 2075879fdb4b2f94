"""A small speaker model, and voices that it can tell apart; also music and applause.

A voice is any speech with a high tone that pulses in it, and the model finds the band that pulses.
"""

import numpy as np
import onnx

RATE = 16_000
_TONES_HZ = {"a": 5500, "b": 6500, "c": 7500}
_PULSING = """
    zero = Constant<value_ints=[0]>()
    lag = Constant<value_ints=[4]>()
    back = Constant<value_ints=[-4]>()
    end = Constant<value_ints=[100000]>()
    time = Constant<value_ints=[1]>()
    early = Slice({0}, zero, back, time)
    late = Slice({0}, lag, end, time)
    product = Mul(early, late)
    mean = ReduceMean<axes=[1], keepdims=0>(product)
    opposed = Neg(mean)
    out = Relu(opposed)
"""


def write_model(path, name="feats", shape="B, T, 80", body=_PULSING):
    """WeSpeaker calls the input "feats", and 3D-Speaker "feature"."""
    graph = f"model (float[{shape}] {name}) => (float[] out) {{ {body.format(name)} }}"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 14]> {graph}'), path)
    return path


def voiced(samples, who):
    time = np.arange(len(samples)) / RATE
    pulses = np.sin(np.pi * 12.5 * time) ** 4
    return (samples + 0.03 * pulses * np.sin(2 * np.pi * _TONES_HZ[who] * time)).astype(np.float32)


def quiet(seconds):
    return np.random.default_rng(0).normal(0, 1e-4, round(seconds * RATE)).astype(np.float32)


def tune(seconds, pitches=(0, 4, 7, 12, 9, 5, 2, 11), lowest_hz=226):
    """Plucked notes, three to the second, on a scale that is not at concert pitch."""
    time = np.arange(RATE // 3) / RATE
    hertz = lowest_hz * 2 ** (np.resize(pitches, round(3 * seconds)) / 12)
    notes = [sum(np.sin(2 * np.pi * k * each * time) / k for k in (1, 2, 3, 4)) for each in hertz]
    plucked = np.concatenate([0.1 * np.exp(-4 * time) * note for note in notes])
    return (plucked + np.random.default_rng(0).normal(0, 1e-4, len(plucked))).astype(np.float32)


def claps(seconds, per_second=150):
    """Short bursts of noise, each through a resonance of 1 to 2 kHz."""
    random, samples = np.random.default_rng(0), quiet(seconds)
    hertz, decay = np.fft.rfftfreq(512, 1 / RATE), np.exp(-np.arange(512) / 70)
    for start in random.integers(0, len(samples) - 512, round(seconds * per_second)):
        resonance = 1 / (1 + 1j * (hertz - random.uniform(1000, 2000)) / 400)
        burst = np.fft.irfft(np.fft.rfft(random.normal(size=512) * decay) * resonance)
        samples[start : start + 512] += random.uniform(0.05, 0.3) * burst
    return samples


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()
