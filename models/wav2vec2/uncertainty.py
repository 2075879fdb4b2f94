"""Finds the CTC frames whose spelling is still open."""

from itertools import groupby

import numpy as np

from captiond.decoder.types import Floats

_CLOSE_CALL = 3.0  # in log-probability: the runner-up has at least a twentieth of the winner's


def first_uncertain_frame(logits: Floats, blank: int) -> int:
    """The first frame whose runner-up is close and would change the text; or else the number of frames.

    Most close calls only move a symbol by a frame, and those do not count.
    """
    if not len(logits) or logits.shape[1] < 2:
        return len(logits)
    frames = np.arange(len(logits))
    second, best = np.argpartition(logits, -2, axis=1)[:, -2:].T
    close = logits[frames, best] - logits[frames, second] < _CLOSE_CALL
    around = [blank, *best.tolist(), blank]
    for frame in np.flatnonzero(close).tolist():
        before, winner, after = around[frame : frame + 3]
        if _spell([before, winner, after], blank) != _spell([before, int(second[frame]), after], blank):
            return int(frame)
    return len(logits)


def _spell(path: list[int], blank: int) -> list[int]:
    return [symbol for symbol, _ in groupby(path) if symbol != blank]
