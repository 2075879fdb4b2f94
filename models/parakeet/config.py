"""What a checkpoint's JSON files say about its network, whichever layout they came in."""

from dataclasses import dataclass
from enum import Enum, auto

from captiond.decoder.types import Alphabet
from captiond.models.parakeet.languages import Languages

HOP_SAMPLES = 160
ROWS_PER_FRAME = 8  # log-mel rows for each encoder frame
FRAME_SAMPLES = HOP_SAMPLES * ROWS_PER_FRAME


class Naming(Enum):
    """Whose names the tensors have."""

    PARAKEET = auto()  # transformers, offline
    NEMOTRON = auto()  # transformers, cache-aware
    MLX = auto()  # NeMo's names, in MLX's axis order


@dataclass(frozen=True)
class Context:
    """Attention by chunks: a frame sees its own chunk, and the whole chunks within `left` frames of it."""

    left: int
    right: int

    @property
    def chunk(self) -> int:
        return self.right + 1


@dataclass(frozen=True)
class Config:
    naming: Naming
    mels: int
    preemphasis: float
    normalised: bool
    layers: int | None  # None where only the tensors tell
    width: int | None
    heads: int | None
    scale_input: bool
    causal_subsampling: bool
    causal_convolution: bool
    convolution_layer_norm: bool
    contexts: tuple[Context, ...]  # shortest look-ahead first; empty for an offline model
    alphabet: Alphabet
    ctc: bool
    transducer: bool
    durations: tuple[int, ...]
    max_symbols: int
    languages: Languages

    @property
    def cached_frames(self) -> int:
        """How many frames of keys and values a stream carries."""
        return max((context.left for context in self.contexts), default=0)

    @property
    def frequency_padding(self) -> tuple[int, int]:
        return (2, 1) if self.causal_subsampling else (1, 1)

    def halved(self, length: int) -> int:
        """What one subsampling stage leaves of an axis. Time is padded as frequency is."""
        return (length + sum(self.frequency_padding) - 3) // 2 + 1

    def subsampled(self, length: int) -> int:
        return self.halved(self.halved(self.halved(length))) if length else 0
