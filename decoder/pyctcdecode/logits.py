"""Checks and normalises a caller's logits."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from captiond.decoder.types import Floats
from captiond.errors import UsageError

LOWEST_PROBABILITY = 1e-15
# Blocks of this many scores stay in the processor's cache between passes.
BLOCK_SCORES = 1 << 15

Scores = NDArray[np.floating[Any]]


def as_scores(logits: ArrayLike, columns: int) -> Scores:
    scores = np.asarray(logits)
    if scores.ndim != 2 or scores.shape[1] != columns:
        raise UsageError(
            f"logits have shape {scores.shape}; give (frames, {columns}): each label and the blank"
        )
    if scores.dtype.kind not in "fiu":
        raise UsageError(f"logits have dtype {scores.dtype}; give floating-point numbers")
    return np.ascontiguousarray(scores, np.promote_types(scores.dtype, np.float32))


def frame_peaks(scores: Scores) -> Scores:
    """The highest score of each frame, `[n, 1]`."""
    peaks: Scores = scores.max(axis=1, keepdims=True)
    if not (peaks < np.inf).all():
        frame = np.argmin(peaks < np.inf)
        raise UsageError(f"logits have NaN or infinity at frame {frame}; check the model that made them")
    return peaks


def blocks_of(scores: Scores, peaks: Scores) -> Iterator[tuple[Floats, Floats]]:
    """Log-probabilities as scores `[n, columns]` less totals `[n]`. Each block is overwritten by the next.

    NumPy does the sums, to round as pyctcdecode does: the last bit can decide what is pruned.
    """
    if _are_probabilities(scores, peaks):
        yield (
            np.log(np.clip(scores, LOWEST_PROBABILITY, 1)).astype(np.float32),
            np.zeros(len(scores), np.float32),
        )
        return
    rows = max(1, BLOCK_SCORES // scores.shape[1])
    shifted, powers = np.empty_like(scores[:rows]), np.empty_like(scores[:rows])
    for start in range(0, len(scores), rows):
        count = min(rows, len(scores) - start)
        block = np.subtract(scores[start : start + rows], peaks[start : start + rows], out=shifted[:count])
        totals = np.log(np.exp(block, out=powers[:count]).sum(axis=1))
        yield block.astype(np.float32, copy=False), totals.astype(np.float32, copy=False)


def _are_probabilities(scores: Scores, peaks: Scores) -> bool:
    if len(scores) == 0 or not 0 < peaks[0, 0] <= 1:  # Most logits are told apart at a glance.
        return False
    return bool((scores >= 0).all() and (np.abs(scores.sum(axis=1) - 1) < 1e-3).all())
