"""The keys and values of settled frames, which later frames attend to.

wav2vec2 judges each frame against its whole clip, and garbles words when all that it sees is a few seconds of
unbroken speech. So the history keeps every recent frame, and a thin sample of older ones.
"""

from collections import deque
from collections.abc import Sequence

from captiond.models.backends.runtime import Array, Runtime
from captiond.models.wav2vec2.config import Config

_SLOTS = 250
_SAMPLED_SLOTS = 100
_SAMPLE_EVERY = 11  # frames, so the sample spans 22 s


class KVCache:
    """Attention has no positions, so a frame may take any slot."""

    def __init__(self, config: Config, runtime: Runtime) -> None:
        shape = (1, config.num_attention_heads, _SLOTS, config.head_size)
        self._caches = [runtime.zeros(shape) for _ in range(2 * config.num_hidden_layers)]
        self._frames = 0
        self._recent: deque[int] = deque()  # slots, oldest first
        self._sampled: deque[int] = deque()

    def read(self) -> list[Array]:
        """Each layer's keys and values, `[1, heads, filled slots, size]`."""
        if self._frames >= _SLOTS:
            return self._caches
        return [cache[:, :, : self._frames] for cache in self._caches]

    def add(self, fresh: Sequence[Array], count: int) -> None:
        """Keep the first `count` frames of a step's keys and values."""
        frame_in = {self._take_slot(): frame for frame in range(count)}
        if frame_in:
            slots, frames = list(frame_in), list(frame_in.values())
            for cache, values in zip(self._caches, fresh, strict=True):
                cache[:, :, slots] = values[:, :, frames]

    def _take_slot(self) -> int:
        slot = self._frames if self._frames < _SLOTS else self._free_slot()
        self._recent.append(slot)
        self._frames += 1
        return slot

    def _free_slot(self) -> int:
        while (self._frames - len(self._recent)) % _SAMPLE_EVERY == 0:
            self._sampled.append(self._recent.popleft())
            if len(self._sampled) > _SAMPLED_SLOTS:
                return self._sampled.popleft()
        return self._recent.popleft()
