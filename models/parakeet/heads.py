"""The predictor and joint of a transducer, one step for each of a batch of hypotheses."""

import mlx.core as mx
import mlx.nn as nn

from captiond.models.module import Module
from captiond.models.parakeet.conformer import relu
from captiond.models.parakeet.tensors import Sizes


class Predictor(Module):
    def __init__(self, sizes: Sizes, tokens: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, sizes.predictor)
        # Each LSTM layer's input and hidden weights, side by side.
        self.lstm = [
            nn.Linear(2 * sizes.predictor, 4 * sizes.predictor) for _ in range(sizes.predictor_layers)
        ]
        self.decoder_projector = nn.Linear(sizes.predictor, sizes.joint)

    def __call__(self, tokens: mx.array, states: mx.array) -> list[mx.array]:
        """`states` holds each layer's hidden and cell vectors in turn."""
        x = self.embedding(tokens)
        previous = mx.split(states, 2 * len(self.lstm), axis=1)
        following = []
        for layer, hidden, cell in zip(self.lstm, previous[::2], previous[1::2], strict=True):
            admit, forget, candidate, reveal = mx.split(layer(mx.concatenate([x, hidden], 1)), 4, axis=1)
            cell = mx.sigmoid(forget) * cell + mx.sigmoid(admit) * mx.tanh(candidate)
            x = mx.sigmoid(reveal) * mx.tanh(cell)
            following += [x, cell]
        return [self.decoder_projector(x), mx.concatenate(following, 1)]


class Joint(Module):
    def __init__(self, sizes: Sizes, logits: int) -> None:
        super().__init__()
        self.head = nn.Linear(sizes.joint, logits)

    def __call__(self, frames: mx.array, predictions: mx.array) -> list[mx.array]:
        return [self.head(relu(frames + predictions))]
