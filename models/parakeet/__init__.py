"""Parakeet and Nemotron: a FastConformer encoder with a CTC, RNNT or TDT head."""

from dataclasses import dataclass
from typing import Any

from captiond.decoder.types import Alphabet
from captiond.errors import ModelError, UsageError
from captiond.models.backends.runtime import Runtime
from captiond.models.checkpoint import Checkpoint
from captiond.models.parakeet import mlx_layout, transformers_layout
from captiond.models.parakeet.buffered import BufferedEncoder
from captiond.models.parakeet.cache_aware import CacheAwareEncoder, choose_context
from captiond.models.parakeet.config import FRAME_SAMPLES, Config
from captiond.models.parakeet.steps import EncoderSteps, TransducerSteps
from captiond.models.parakeet.tensors import measure
from captiond.models.types import Encoder, Head, Pace

# A transducer emits a token some time after it was spoken, so silence is heard after the end of the audio.
_TRANSDUCER_TAIL_FRAMES = 10


@dataclass(frozen=True)
class Parakeet:
    name: str
    steps: EncoderSteps
    transducer: TransducerSteps | None
    alphabet: Alphabet
    tail_frames: int
    frame_samples: int = FRAME_SAMPLES

    @property
    def languages(self) -> frozenset[str]:
        return self.steps.config.languages.spoken

    def encoder(self, pace: Pace, language: str | None = None) -> Encoder:
        config = self.steps.config
        prompt = config.languages.prompt(self.name, language)
        if config.contexts:
            context = choose_context(config.contexts, pace)
            return CacheAwareEncoder(
                self.steps, context, live=pace != "file", prompt=prompt, tail_frames=self.tail_frames
            )
        return BufferedEncoder(self.steps, pace, prompt, self.tail_frames)


def recognises(config: dict[str, Any]) -> bool:
    """Whether a `config.json` is of this family. `load` says why, if it still cannot be run."""
    target = config.get("target")
    return config.get("model_type") in (*transformers_layout.MODEL_TYPES, mlx_layout.MODEL_TYPE) or (
        isinstance(target, str) and target.startswith("nemo.")
    )


def load(checkpoint: Checkpoint, runtime: Runtime, *, head: Head) -> Parakeet:
    """Raises ModelError if the checkpoint cannot be run, and UsageError if it lacks the head."""
    config = _read_config(checkpoint)
    sizes = measure(checkpoint, config)
    ctc = head == "ctc" or (head == "auto" and not config.transducer)
    if not (config.ctc if ctc else config.transducer):
        raise UsageError(
            f"model {checkpoint.name} has no {head} head; leave out --head, or use a hybrid model"
        )
    return Parakeet(
        checkpoint.name,
        EncoderSteps(checkpoint, config, sizes, runtime, ctc=ctc),
        None if ctc else TransducerSteps(checkpoint, config, sizes, runtime),
        config.alphabet,
        0 if ctc else _TRANSDUCER_TAIL_FRAMES,
    )


def _read_config(checkpoint: Checkpoint) -> Config:
    declared = any(checkpoint.config.get(key) for key in ("quantization", "quantization_config"))
    if declared or any(name.endswith(".scales") for name in checkpoint.shapes):
        raise ModelError(
            f"model {checkpoint.name} is quantised, which is not read; use its full-precision edition "
            "(without -8bit or -4bit), which --precision int8 makes as small"
        )
    if checkpoint.config.get("model_type") in transformers_layout.MODEL_TYPES:
        return transformers_layout.read_config(checkpoint)
    return mlx_layout.read_config(checkpoint)
