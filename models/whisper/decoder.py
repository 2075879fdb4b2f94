"""Runs Whisper's decoder on a tree of texts, and notes where in the audio it looks."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from captiond.decoder.types import Floats
from captiond.models.backends.runtime import Array
from captiond.models.decoder_tree import CachedTree, Integers
from captiond.models.whisper.encoder import EncodedAudio
from captiond.models.whisper.steps import Steps

# The decoder has turned away from the audio when that gets so much less attention than from recent tokens.
_TURNED_AWAY, _RECENT, _NEAR_END_FRAMES = 0.72, 6, 40
_BLUR = np.hanning(9)


class DecoderTree(CachedTree):
    """An `AudioTree` for one encoding of the audio."""

    def __init__(self, steps: Steps, audio: EncodedAudio) -> None:
        super().__init__(steps.runtime, steps.projection, steps.decoder_cache(0))
        self._steps, self._audio = steps, audio
        self._attention: list[Floats] = []
        self._focus: list[int] = []
        self._share: list[float] = []

    def attention(self, nodes: Sequence[int]) -> Floats:
        """`[nodes, frames]`: where the alignment heads look in the audio, to choose what follows."""
        return np.stack([self._attention[node] for node in nodes])

    def focus(self, node: int) -> int:
        """Past the last frame, once the decoder has come to the end and turned to the padding."""
        frames, earlier = self._audio.frames, self._lineage[node][-1 - _RECENT : -1]
        if earlier and max(self._focus[each] for each in earlier) >= frames - _NEAR_END_FRAMES:
            usual = median(self._share[each] for each in earlier)
            if self._share[node] < _TURNED_AWAY * usual:
                return frames
        return self._focus[node]

    def _decode(self, tokens: Integers, positions: Integers, mask: Floats) -> list[Array]:
        caches = [*self._caches, *self._audio.caches]
        states, attention, *fresh = self._steps.decoder(tokens, positions, mask, *caches)
        attention = self._runtime.to_numpy(attention)[..., : self._audio.frames]
        self._attention += list(attention.mean(axis=0))
        self._share += attention.sum(axis=2).mean(axis=0).tolist()
        # Some heads rest on one silent frame whatever is written, so breadth and agreement count for more.
        votes = np.sqrt(attention).sum(axis=0)
        self._focus += [max(0, int(np.convolve(row, _BLUR).argmax()) - len(_BLUR) // 2) for row in votes]
        return [states, *fresh]
