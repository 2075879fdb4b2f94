"""The position convolution, which reaches 64 frames each way, as a running sum."""

import numpy as np

from captiond.decoder.types import Floats
from captiond.models.wav2vec2.config import Config


class PositionSums:
    """The convolution at each unsettled frame. It grows as later frames add their terms."""

    def __init__(self, config: Config) -> None:
        self._taps, self._run = config.num_conv_pos_embeddings, config.position_run
        groups = config.num_conv_pos_embedding_groups
        self._reach_back = (self._taps - 1) // 2
        # Row `_reach_back` is the first unsettled frame. The rows before it take terms that come too late.
        self._sums = np.zeros((groups, self._taps - 1, config.hidden_size // groups), np.float32)
        self._frames = 0

    def add(self, terms: Floats) -> None:
        """Take the terms of new frames, as `Position` gives them."""
        groups, rows, _ = terms.shape
        frames = rows - (self._run - 1)
        self._sums = np.pad(self._sums, [(0, 0), (0, frames), (0, 0)])
        by_run = terms.reshape(groups, rows, self._taps // self._run, -1)
        for run in range(by_run.shape[2]):
            self._sums[:, self._frames + run * self._run :][:, :rows] += by_run[:, :, run]
        self._frames += frames

    def read(self) -> Floats:
        return self._sums[:, self._reach_back :][:, : self._frames].swapaxes(0, 1).reshape(self._frames, -1)

    def drop(self, frames: int) -> None:
        self._sums = self._sums[:, frames:]
        self._frames -= frames
