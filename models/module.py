"""The base class of our layers."""

import mlx.core as mx
import mlx.nn as nn
from mlx.utils import tree_flatten

from captiond.models.checkpoint import check_tensors


class Module(nn.Module):
    def __init__(self) -> None:
        # MLX's constructor has no annotations, which strict typing would reject in every layer.
        super().__init__()  # type: ignore[no-untyped-call]

    def load_checked(self, model_name: str, weights: dict[str, mx.array]) -> None:
        """Take these weights, if they are exactly the ones that the module has."""
        own = dict(tree_flatten(self.parameters()))  # type: ignore[no-untyped-call]
        found, expected = ({name: tensor.shape for name, tensor in each.items()} for each in (weights, own))
        check_tensors(model_name, found, expected)
        self.load_weights(list(weights.items()))
