"""The seeded Parakeet checkpoints, and ways to run and to alter them."""

import json
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import mlx.core as mx
import numpy as np

from captiond.decoder.config import Greedy
from captiond.decoder.factory import open_search
from captiond.models import parakeet
from captiond.models.backends.runtime import open_runtime
from captiond.models.checkpoint import Checkpoint

FIXTURES = Path(__file__).parents[1] / "fixtures" / "parakeet"
AUDIO = np.load(FIXTURES / "audio.npy").astype(np.float32) / 32768
CHECKPOINTS = sorted(path.parent.name for path in FIXTURES.glob("*/config.json"))


def load(folder, backend="mlx", precision="float32", head="auto"):
    checkpoint = Checkpoint(folder.name, folder)
    assert parakeet.recognises(checkpoint.config)
    runtime = open_runtime(checkpoint, backend, precision, live=True)
    # The libraries that it is compared with add no silence at the end.
    return replace(parakeet.load(checkpoint, runtime, head=head), tail_frames=0)


@cache
def seeded(name, backend="onnx", **options):
    return load(FIXTURES / name, backend, **options)


def expected(name):
    return np.load(FIXTURES / name / "expected.npz")


def steps_of(encoder, pieces):
    return [step for piece in pieces for step in encoder.feed(piece)] + encoder.finish()


def settled(steps):
    return np.concatenate([step.settled for step in steps])


def encode(encoder, audio=AUDIO):
    return settled(steps_of(encoder, [audio]))


def greedy_ids(model, frames):
    search = open_search(model.alphabet, Greedy(), frame_seconds=0.08, transducer=model.transducer)
    return spoken(model, [emission.id for emission in search.advance(frames) + search.commit()])


def spoken(model, ids):
    """Our searches leave out markers such as <unk>, which other libraries report."""
    return [int(token) for token in ids if model.alphabet.pieces[token]]


def copy_of(name, parent):
    return shutil.copytree(FIXTURES / name, parent / name, dirs_exist_ok=True)


def edit_json(path, change):
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))


def edit_tensors(folder, change):
    path = str(folder / "model.safetensors")
    tensors = mx.load(path)
    mx.eval(tensors)  # before the file that they are read from is replaced
    change(tensors)
    mx.save_safetensors(path, tensors)
