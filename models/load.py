"""From a model's name to a model that runs."""

from dataclasses import dataclass
from typing import get_args

from captiond.errors import ModelError, UsageError
from captiond.models import parakeet, wav2vec2
from captiond.models.backends.runtime import Runtime, open_runtime, plan_runtime
from captiond.models.checkpoint import Checkpoint
from captiond.models.hub import open_checkpoint
from captiond.models.translation.config import MODEL_TYPES as TEXT_MODEL_TYPES
from captiond.models.types import AcousticModel, Backend, Head, Precision
from captiond.models.whisper.model import Whisper

SpeechModel = AcousticModel | Whisper

_MOST_LANES = 4


@dataclass(frozen=True)
class LoadedModel:
    name: str
    model: SpeechModel
    description: str
    lanes: int = 1  # how many sections of a recording to read at once


def open_model(name: str, *, backend: Backend, precision: Precision, head: Head, live: bool) -> LoadedModel:
    """Fetch, convert and load the model, as far as each is needed."""
    if head not in get_args(Head):
        raise UsageError(f"unknown head {head!r}; use one of {', '.join(get_args(Head))}")
    checkpoint = open_checkpoint(name)
    # Whisper's decoder gains little from more threads, so it shares the cores among sections, as among rooms.
    in_sections = not live and checkpoint.config.get("model_type") == "whisper"
    lanes = plan_runtime(backend, precision, live=True).lanes if in_sections else 1
    runtime = open_runtime(checkpoint, backend, precision, live=live or in_sections)
    model = load_model(checkpoint, runtime, head)
    return LoadedModel(
        name, model, f"{name} on {runtime.backend}, {runtime.precision}", min(lanes, _MOST_LANES)
    )


def load_model(checkpoint: Checkpoint, runtime: Runtime, head: Head) -> SpeechModel:
    if checkpoint.config.get("model_type") == "whisper":
        if head != "auto":
            raise UsageError(f"model {checkpoint.name} has no {head} head; leave out --head")
        return Whisper(checkpoint, runtime)
    if checkpoint.config.get("model_type") == "wav2vec2":
        if head == "transducer":
            raise UsageError(f"model {checkpoint.name} has no transducer head; leave out --head")
        return wav2vec2.Wav2Vec2(checkpoint, runtime)
    if parakeet.recognises(checkpoint.config):
        return parakeet.load(checkpoint, runtime, head=head)
    if checkpoint.config.get("model_type") in TEXT_MODEL_TYPES:
        raise ModelError(f"model {checkpoint.name} translates text; give it as --translation-model instead")
    raise ModelError(
        f"model {checkpoint.name} is of type {checkpoint.config.get('model_type')!r}, which is not read; "
        "use a Parakeet, Nemotron, Whisper or wav2vec2 CTC model"
    )
