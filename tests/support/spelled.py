"""A CTC model that says what it is told, so that tests can put tokens exactly where they want them."""

import string

import numpy as np

from captiond.decoder.types import Alphabet
from captiond.models.types import Encoded

FRAME = 320
LETTERS = ("", " ", *string.ascii_uppercase, "'")


class SpelledModel:
    """Frame `i` is piece `script[i]`; "_" is the blank. With `edge`, the look-ahead ends in that piece."""

    transducer = None
    languages = frozenset({"en"})
    frame_samples = FRAME

    def __init__(self, script, pieces=LETTERS, lookahead=20, edge=None):
        self.alphabet = Alphabet(tuple(pieces), 0)
        self.ids = [0 if piece == "_" else pieces.index(piece) for piece in script]
        self.lookahead, self.edge = lookahead, edge and pieces.index(edge)

    def encoder(self, pace, language=None):
        return _Encoder(self)


class _Encoder:
    def __init__(self, model):
        self.model, self.samples, self.settled = model, 0, 0

    def feed(self, samples):
        chunks = self.samples // (8 * FRAME)
        self.samples += len(samples)
        return [self._step(self.model.lookahead)] if self.samples // (8 * FRAME) > chunks else []

    def settle(self):
        return []

    def finish(self):
        return [self._step(0)]

    def _step(self, lookahead):
        end = self.samples // FRAME
        ids = (self.model.ids + [0] * end)[self.settled : end]
        if lookahead and self.model.edge:
            ids[-1] = self.model.edge
        logits = 30 * np.eye(len(self.model.alphabet.pieces), dtype=np.float32)[ids]
        count = max(0, len(ids) - lookahead)
        self.settled += count
        return Encoded(logits[:count], logits[count:])
