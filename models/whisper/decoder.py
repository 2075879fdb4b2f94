"""Runs the decoder on a tree of texts.

Every token of every text has one place in the cache, and a mask shows it only its ancestors. So a beam never
copies or reorders a cache, and a guess at the text can be run in one pass before the search asks for it.
"""

from collections.abc import Sequence
from statistics import median

import numpy as np

from captiond.decoder.types import Floats
from captiond.models.whisper.encoder import EncodedAudio
from captiond.models.whisper.steps import Steps

ROOT = -1

_HIDDEN = -1e9
_GROWTH = 32  # places at a time
# The decoder has turned away from the audio when that gets so much less attention than from recent tokens.
_TURNED_AWAY, _RECENT, _NEAR_END_FRAMES = 0.72, 6, 40
_BLUR = np.hanning(9)


class DecoderTree:
    """A `TokenTree` for one encoding of the audio."""

    def __init__(self, steps: Steps, audio: EncodedAudio) -> None:
        self._steps, self._audio = steps, audio
        self._caches = list(map(steps.runtime.zeros, steps.decoder_cache(0)))
        self._children: dict[tuple[int, int], int] = {}
        self._lineage: dict[int, list[int]] = {ROOT: []}
        self._states: list[Floats] = []
        self._attention: list[Floats] = []
        self._focus: list[int] = []
        self._share: list[float] = []
        self._logits: dict[int, Floats] = {}

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> list[int]:
        new: list[int] = []
        nodes = [self._child(parent, token, new) for parent, token in zip(parents, tokens, strict=True)]
        self._run(new)
        return nodes

    def follow(self, parent: int, tokens: Sequence[int]) -> list[int]:
        """The nodes of these tokens, one after another."""
        new: list[int] = []
        nodes = [parent := self._child(parent, token, new) for token in tokens]
        self._run(new)
        return nodes

    def prepare(self, nodes: Sequence[int]) -> None:
        """Compute these nodes' logits together, which costs little more than one of them."""
        if missing := [node for node in dict.fromkeys(nodes) if node not in self._logits]:
            (logits,) = self._steps.projection(np.stack([self._states[node] for node in missing]))
            self._logits.update(zip(missing, self._steps.runtime.to_numpy(logits), strict=True))

    def logits(self, nodes: Sequence[int]) -> Floats:
        self.prepare(nodes)
        logits = np.stack([self._logits[node] for node in nodes])
        for node in nodes:
            self._logits.pop(node, None)  # They are large, and seldom wanted again.
        return logits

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

    def _child(self, parent: int, token: int, new: list[int]) -> int:
        if (parent, token) not in self._children:
            node = self._children[parent, token] = len(self._children)
            self._lineage[node] = [*self._lineage[parent], node]
            new.append(token)
        return self._children[parent, token]

    def _run(self, tokens: list[int]) -> None:
        if not tokens:
            return
        steps, first = self._steps, len(self._states)
        stop, places = first + len(tokens), self._caches[0].shape[1]
        mask = np.full((len(tokens), places + len(tokens)), _HIDDEN, np.float32)
        lineages = [np.array(self._lineage[node]) for node in range(first, stop)]
        for row, lineage in zip(mask, lineages, strict=True):
            row[np.where(lineage < first, lineage, lineage - first + places)] = 0
        positions = np.array([len(lineage) - 1 for lineage in lineages], np.int32)
        states, attention, *fresh = steps.decoder(
            np.array(tokens, np.int32), positions, mask, *self._caches, *self._audio.caches
        )
        if stop > places:
            more = steps.runtime.zeros(steps.decoder_cache(-(-(stop - places) // _GROWTH) * _GROWTH)[0])
            self._caches = [steps.runtime.concatenate([cache, more], axis=1) for cache in self._caches]
        for cache, rows in zip(self._caches, fresh, strict=True):
            cache[:, first:stop] = rows
        self._states += list(steps.runtime.to_numpy(states))
        attention = steps.runtime.to_numpy(attention)[..., : self._audio.frames]
        self._attention += list(attention.mean(axis=0))
        self._share += attention.sum(axis=2).mean(axis=0).tolist()
        # Some heads rest on one silent frame whatever is written, so breadth and agreement count for more.
        votes = np.sqrt(attention).sum(axis=0)
        self._focus += [max(0, int(np.convolve(row, _BLUR).argmax()) - len(_BLUR) // 2) for row in votes]
