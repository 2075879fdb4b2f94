"""What `streaming` needs of an acoustic model, whatever its architecture."""

from dataclasses import dataclass
from typing import Literal, Protocol

from captiond.decoder.types import Alphabet, Floats, Transducer

SAMPLE_RATE = 16_000

Backend = Literal["auto", "mlx", "onnx"]
Precision = Literal["auto", "float32", "bfloat16", "int8"]
Head = Literal["auto", "ctc", "transducer"]
Latency = Literal["low", "balanced", "accurate"]
# "file" has no reader waiting, so it takes whatever context is most accurate and cheapest.
Pace = Latency | Literal["file"]
# How often a live encoder steps, from most to least: longer steps cost less, and words wait longer for them.
StepSize = Literal["normal", "easy", "hurried"]


@dataclass(frozen=True)
class Encoded:
    """The frames of one encoder step, each `[n, columns]` as `Search` takes them; either may be empty."""

    settled: Floats
    tentative: Floats


class Encoder(Protocol):
    """One stream's encoder state. Settled frame `i` starts at sample `i * frame_samples`.

    Any split of the same samples gives the same steps.
    """

    @property
    def awaited_samples(self) -> int:
        """How many more samples complete the next step."""

    @property
    def shared_step_samples(self) -> int:
        """The length of a step, if streams whose steps coincide share the work; otherwise 0."""

    def feed(self, samples: Floats) -> list[Encoded]:
        """Take 16 kHz mono samples, and run every step that they complete."""

    def settle(self) -> list[Encoded]:
        """The speaker has paused: settle frames that wait only for more right context, if that is safe."""

    def finish(self) -> list[Encoded]:
        """Settle everything that is left, and for a transducer some silence. It takes no more samples."""

    def set_step_size(self, step_size: StepSize) -> None:
        """Change the length of the steps to come."""


class AcousticModel(Protocol):
    """Weights, shared by every stream and safe to use from several threads."""

    @property
    def alphabet(self) -> Alphabet: ...

    @property
    def frame_samples(self) -> int: ...

    @property
    def transducer(self) -> Transducer | None:
        """The head to search with, or None where the encoder's frames are CTC logits."""

    @property
    def languages(self) -> frozenset[str]:
        """The codes, without a region, of the languages that it was trained for."""

    def encoder(self, pace: Pace, language: str | None = None) -> Encoder:
        """`language` is one of `languages`, perhaps with a region. None leaves it to the model."""
