"""Speaker embeddings, by an ONNX model as WeSpeaker and 3D-Speaker publish them."""

import os
from pathlib import Path
from typing import Any

import kaldi_native_fbank as kaldi
import numpy as np
import onnxruntime

from captiond.decoder.types import Floats
from captiond.errors import ModelError
from captiond.models.backends.onnx.runtime import session_options
from captiond.models.download import fetch_onnx
from captiond.models.hub import split_name
from captiond.models.types import SAMPLE_RATE

_EXAMPLE = "Wespeaker/wespeaker-voxceleb-resnet34-LM"
_REMEDY = f"give the .onnx file of a WeSpeaker or 3D-Speaker model, or an id such as {_EXAMPLE}"
_BANDS = range(23, 129)
_DIMENSIONS = range(32, 2049)
# With the mean removed, scale matters only to keep quiet speech above the floor of Kaldi's logarithm.
_SCALE = 32_768


class SpeakerModel:
    """Filter banks of shape (1, frames, bands) in, one embedding out. Threads may share it.

    Raises:
        ModelError: The session is not such a model.
    """

    def __init__(self, name: str, session: Any) -> None:
        inputs = session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 3 or inputs[0].shape[2] not in _BANDS:
            raise _unfit(name, "it does not take filter banks alone")
        self._session, self._input = session, inputs[0].name
        self._options = kaldi.FbankOptions()
        self._options.mel_opts.num_bins = inputs[0].shape[2]
        self._options.frame_opts.dither = 0.0
        # The files do not name their window. WeSpeaker calls its input "feats", and 3D-Speaker "feature".
        self._options.frame_opts.window_type = "hamming" if self._input == "feats" else "povey"
        self._check(name)

    def embed(self, samples: Floats) -> Floats:
        """A vector of length 1 for a fifth of a second or more of 16 kHz speech."""
        embedding = self._run(samples)[0]
        # Some exports end in a ReLU, which makes all voices alike. For the rest, this changes little.
        centred = embedding - embedding.mean()
        return np.asarray(centred / max(float(np.linalg.norm(centred)), 1e-12), np.float32)

    def _run(self, samples: Floats) -> Floats:
        bank = kaldi.OnlineFbank(self._options)
        bank.accept_waveform(SAMPLE_RATE, (samples * _SCALE).tolist())
        frames = np.stack([bank.get_frame(index) for index in range(bank.num_frames_ready)])
        output: Floats = self._session.run(None, {self._input: (frames - frames.mean(axis=0))[None]})[-1]
        return output

    def _check(self, name: str) -> None:
        noise = np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype(np.float32)
        try:
            outputs = [np.asarray(self._run(samples), np.float32) for samples in (noise, noise[:3200])]
        except Exception:  # noqa: BLE001 - ONNX Runtime's errors share no narrower base class.
            raise _unfit(name, "it fails on filter banks of speech") from None
        shape = outputs[0].shape
        if shape != outputs[1].shape or len(shape) != 2 or shape[1] not in _DIMENSIONS:
            raise _unfit(name, "it does not give one embedding for a stretch of speech")
        if not np.isfinite(outputs).all() or np.array_equal(outputs[0], outputs[1]):
            raise _unfit(name, "its embeddings do not follow the sound")


def load_speaker_model(name: str) -> SpeakerModel:
    """`name` is a file, a folder that holds one model, or a Hugging Face id.

    Raises:
        ModelError: It cannot be had, or is no speaker model.
    """
    path = _find(name)
    try:
        session = onnxruntime.InferenceSession(path, session_options(1), providers=["CPUExecutionProvider"])
    except Exception:  # noqa: BLE001
        raise _unfit(name, "it cannot be read as ONNX") from None
    return SpeakerModel(name, session)


def _find(name: str) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - Path.expanduser raises for an unknown user.
    if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long.
        return path
    if name and os.path.isdir(path):  # noqa: PTH112
        if len(files := list(path.glob("*.onnx"))) != 1:
            raise _unfit(name, f"the folder holds {len(files)} .onnx files")
        return files[0]
    missing = ModelError(f"the speaker model {name[:200]!r} does not exist; {_REMEDY}")
    if name.endswith(".onnx"):
        raise missing
    try:
        hub_id, revision = split_name(name)
    except ModelError:
        raise missing from None
    return fetch_onnx(hub_id, revision)


def _unfit(name: str, reason: str) -> ModelError:
    return ModelError(f"{name} is not a speaker model: {reason}; {_REMEDY}")
