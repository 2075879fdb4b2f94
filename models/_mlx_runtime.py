"""Runs networks in MLX itself."""

import threading
from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from captiond.models._runtime import Array, Build, Inputs, Step
from captiond.models._types import Precision


class MlxRuntime:
    backend = "mlx"

    def __init__(self, precision: Precision) -> None:
        self.precision: str = precision
        self._dtype = mx.bfloat16 if precision == "bfloat16" else mx.float32

    def compile(
        self,
        name: str,
        build: Build,
        inputs: Inputs,
        *,
        small: bool = False,
        exact: bool = False,
        lazy: bool = False,
        varied: bool = False,
    ) -> Step:
        device = mx.Device(mx.cpu) if small else mx.default_device()
        # The CPU has no quick bfloat16, and the search wants its scores unrounded.
        dtype = mx.float32 if small or exact else self._dtype
        network = load_network(build, dtype)

        def forward(*arrays: mx.array) -> list[mx.array]:
            return list(network(*(a.astype(dtype) if a.dtype != mx.int32 else a for a in arrays)))

        # On the CPU, compiling would need a C++ compiler at run time.
        run = mx.compile(forward) if device == mx.gpu and not varied else forward
        lock = threading.Lock()  # MLX does not promise that rooms may trace one function at once.

        def step(*arrays: Array) -> list[Array]:
            with lock, mx.stream(device):
                outputs = run(*(a if isinstance(a, mx.array) else mx.array(a) for a in arrays))
                if not lazy:
                    mx.eval(outputs)
            return outputs

        return step

    def zeros(self, shape: tuple[int, ...]) -> Array:
        cache = mx.zeros(shape, self._dtype)
        mx.eval(cache)  # A lazy array could only be evaluated by the thread that made it.
        return cache

    def concatenate(self, arrays: Sequence[Array], axis: int) -> Array:
        cache = mx.concatenate(list(arrays), axis)
        mx.eval(cache)
        return cache

    def to_numpy(self, array: Array) -> Any:
        return np.asarray(array.astype(mx.float32, stream=mx.cpu))


def load_network(build: Build, dtype: mx.Dtype) -> Any:
    """Read the weights in `dtype`, a tensor at a time, so that no second copy of them all is ever held."""
    network = build()
    network.eval()

    def read(tensor: mx.array) -> mx.array:
        return tensor.astype(dtype) if mx.issubdtype(tensor.dtype, mx.floating) else tensor

    network.apply(read)
    for module in network.modules():
        mx.eval([value for value in module.values() if isinstance(value, mx.array)])
    mx.eval(network.state)
    mx.clear_cache()
    return network
