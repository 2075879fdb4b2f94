"""Loads acoustic models, and runs their encoders."""

from pathlib import Path

import numpy as np

from captiond.models.backends.runtime import open_runtime
from captiond.models.hub import open_checkpoint
from captiond.models.load import load_model

WAV2VEC2_FIXTURES = Path(__file__).parents[1] / "fixtures/wav2vec2"


def load(name, backend="onnx", precision="float32"):
    checkpoint = open_checkpoint(name)
    return load_model(checkpoint, open_runtime(checkpoint, backend, precision, live=True), "auto")


def encode(model, audio, pace="file", cuts=()):
    encoder = model.encoder(pace)
    steps = [step for part in np.split(audio.astype(np.float32), sorted(cuts)) for step in encoder.feed(part)]
    return np.concatenate([step.settled for step in steps + encoder.finish()])
