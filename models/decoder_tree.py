"""Runs the decoder of an encoder-decoder network on a tree of texts.

Every token of every text has one place in the cache, and a mask shows it only its ancestors. So a beam never
copies or reorders a cache, and a guess at the text can be run in one pass before the search asks for it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from captiond.decoder.types import Floats
from captiond.models.backends.runtime import Array, Runtime, Step

ROOT = -1

Integers = NDArray[np.int32]

_HIDDEN = -1e9
_GROWTH = 32  # places at a time


class CachedTree(ABC):
    """A `TokenTree` for one input. `cache_shapes` are those of the layers' keys and values, while empty."""

    def __init__(self, runtime: Runtime, projection: Step, cache_shapes: Sequence[tuple[int, ...]]) -> None:
        self._runtime, self._projection = runtime, projection
        self._caches = list(map(runtime.zeros, cache_shapes))
        self._children: dict[tuple[int, int], int] = {}
        self._lineage: dict[int, list[int]] = {ROOT: []}
        self._states: list[Floats] = []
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
            (logits,) = self._projection(np.stack([self._states[node] for node in missing]))
            self._logits.update(zip(missing, self._runtime.to_numpy(logits), strict=True))

    def logits(self, nodes: Sequence[int]) -> Floats:
        self.prepare(nodes)
        logits = np.stack([self._logits[node] for node in nodes])
        for node in nodes:
            self._logits.pop(node, None)  # They are large, and seldom wanted again.
        return logits

    @abstractmethod
    def _decode(self, tokens: Integers, positions: Integers, mask: Floats) -> list[Array]:
        """Run `[n]` tokens, each of which sees the places and new tokens that its row of `mask` leaves at 0.

        Returns their states `[n, width]`, then their keys and values for each cache.
        """

    def _child(self, parent: int, token: int, new: list[int]) -> int:
        if (parent, token) not in self._children:
            node = self._children[parent, token] = len(self._children)
            self._lineage[node] = [*self._lineage[parent], node]
            new.append(token)
        return self._children[parent, token]

    def _run(self, tokens: list[int]) -> None:
        if not tokens:
            return
        first, (heads, places, size) = len(self._states), self._caches[0].shape
        stop = first + len(tokens)
        mask = np.full((len(tokens), places + len(tokens)), _HIDDEN, np.float32)
        lineages = [np.array(self._lineage[node]) for node in range(first, stop)]
        for row, lineage in zip(mask, lineages, strict=True):
            row[np.where(lineage < first, lineage, lineage - first + places)] = 0
        positions = np.array([len(lineage) - 1 for lineage in lineages], np.int32)
        states, *fresh = self._decode(np.array(tokens, np.int32), positions, mask)
        if stop > places:
            more = self._runtime.zeros((heads, -(-(stop - places) // _GROWTH) * _GROWTH, size))
            self._caches = [self._runtime.concatenate([cache, more], axis=1) for cache in self._caches]
        for cache, rows in zip(self._caches, fresh, strict=True):
            cache[:, first:stop] = rows
        self._states += list(self._runtime.to_numpy(states))
