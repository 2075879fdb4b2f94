"""Runs the predictor once for each token sequence."""

import copy

import numpy as np

from captiond.decoder.types import Floats, Transducer

# A sequence's id, the id of the sequence without its last token, and that token.
Prefix = tuple[int, int, int]
# The parent of the empty sequence, whose last token counts as the blank.
ORIGIN = -1
GENERATION_FRAMES = 8


class PredictorCache:
    """The predictor's output and state for the sequences that were asked about lately."""

    def __init__(self, transducer: Transducer) -> None:
        self._transducer = transducer
        # A hypothesis is asked about again within its longest jump, so what it needs is never forgotten.
        self._generation_frames = max((GENERATION_FRAMES, *transducer.durations))
        self._frames = 0
        origin = np.zeros(0, np.float32), np.zeros(transducer.state_size, np.float32)
        self._young: dict[int, tuple[Floats, Floats]] = {ORIGIN: origin}
        self._old: dict[int, tuple[Floats, Floats]] = {}

    def __len__(self) -> int:
        return len(self._young.keys() | self._old.keys())

    def outputs(self, prefixes: list[Prefix]) -> Floats:
        """`[len(prefixes), width]`, from at most one run of the predictor."""
        new = [prefix for prefix in prefixes if prefix[0] not in self._young and prefix[0] not in self._old]
        if new:
            names, parents, tokens = zip(*new, strict=True)
            before = np.array([self._recall(parent)[1] for parent in parents])
            outputs, states = self._transducer.predict(np.array(tokens, np.int32), before)
            self._young.update(zip(names, zip(outputs, states, strict=True), strict=True))
        return np.array([self._recall(name)[0] for name, _, _ in prefixes])

    def end_frame(self) -> None:
        self._frames += 1
        if self._frames % self._generation_frames == 0:
            self._old, self._young = self._young, {}

    def fork(self) -> "PredictorCache":
        twin = copy.copy(self)
        twin._young = self._young.copy()
        return twin

    def _recall(self, name: int) -> tuple[Floats, Floats]:
        if name not in self._young:
            self._young[name] = self._old[name]
        return self._young[name]
