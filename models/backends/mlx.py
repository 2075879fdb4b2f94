"""Runs networks in MLX itself."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import mlx.core as mx
import numpy as np

from captiond.models.backends.runtime import Array, Build, Inputs, Step
from captiond.models.types import Precision

# MLX keeps freed buffers for reuse, by default until memory is full; and our shapes are seldom the same.
_BUFFER_CACHE_BYTES = 256 << 20
# MLX's default device belongs to the whole process, so only one thread at a time may rely on it.
_turn = threading.RLock()


class MlxRuntime:
    backend = "mlx"

    def __init__(self, precision: Precision) -> None:
        self.precision: str = precision
        self._dtype = mx.bfloat16 if precision == "bfloat16" else mx.float32
        with _turn:
            self._device = mx.default_device()
        mx.set_cache_limit(_BUFFER_CACHE_BYTES)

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
        blockwise: bool = False,
    ) -> Step:
        device = mx.Device(mx.cpu) if small else self._device
        # The CPU has no quick bfloat16, and the search wants its scores unrounded.
        dtype = mx.float32 if small or exact else self._dtype
        with _on(self._device):
            network = load_network(build, dtype)

        def forward(*arrays: mx.array) -> list[mx.array]:
            return list(network(*(a.astype(dtype) if a.dtype != mx.int32 else a for a in arrays)))

        # On the CPU, compiling would need a C++ compiler at run time.
        run = mx.compile(forward) if device == mx.gpu and not varied else forward

        def step(*arrays: Array) -> list[Array]:
            def describe() -> list[mx.array]:
                return run(*(a if isinstance(a, mx.array) else mx.array(a) for a in arrays))

            if not lazy:
                return _evaluate(device, describe)
            with _on(device):
                return describe()

        return step

    def zeros(self, shape: tuple[int, ...]) -> Array:
        return _evaluate(self._device, lambda: [mx.zeros(shape, self._dtype)])[0]

    def concatenate(self, arrays: Sequence[Array], axis: int) -> Array:
        return _evaluate(self._device, lambda: [mx.concatenate(list(arrays), axis)])[0]

    def to_numpy(self, array: Array) -> Any:
        return np.asarray(_evaluate(mx.Device(mx.cpu), lambda: [array.astype(mx.float32)])[0])


def _evaluate(device: mx.Device, describe: Callable[[], list[mx.array]]) -> list[mx.array]:
    """Only starting the work takes a turn, so one room's search does not wait for another's GPU."""
    with _on(device):
        outputs = describe()
        mx.async_eval(outputs)
    mx.eval(outputs)
    return outputs


@contextmanager
def _on(device: mx.Device) -> Iterator[None]:
    with _turn:
        for stream in _shared_streams():
            mx.set_default_stream(stream)  # for this thread
        with mx.stream(device):
            yield


@cache
def _shared_streams() -> list[mx.Stream]:
    """MLX would give every thread streams of its own, whose workers outlive even `clear_streams`."""
    kinds = (mx.cpu, mx.gpu) if mx.default_device() == mx.gpu else (mx.cpu,)
    return [mx.new_thread_unsafe_stream(kind) for kind in kinds]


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
