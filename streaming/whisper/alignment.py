"""Gives Whisper's tokens their times, from where the decoder looked while it wrote them."""

from collections.abc import Sequence

import numpy as np

from captiond.decoder.attention.warping import first_frames
from captiond.models.whisper.decoder import DecoderTree

# In frames of 20 ms.
_LEAD = 2  # Attention runs this far ahead of the sound.
# Warping hands every frame to some token, so a pause must be taken back from its neighbours.
_BEFORE_FOCUS, _AFTER_FOCUS = 12, 35


def token_spans(tree: DecoderTree, nodes: Sequence[int], first: int) -> list[tuple[int, int]]:
    """The frames of the token that each node chose, none before `first`. The last node chose the end."""
    attention = tree.attention(nodes)
    frames = attention.shape[1]
    starts = [first + start for start in first_frames(np.ascontiguousarray(attention[:, first:]))]
    spans = []
    for node, start, stop in zip(nodes, starts, starts[1:], strict=False):
        if start <= (focus := tree.focus(node)) < stop:
            start, stop = max(start, focus - _BEFORE_FOCUS), min(stop, focus + _AFTER_FOCUS)
        else:
            stop = min(stop, start + _BEFORE_FOCUS + _AFTER_FOCUS)
        spans.append((min(start + _LEAD, frames), min(stop + _LEAD, frames)))
    return spans
