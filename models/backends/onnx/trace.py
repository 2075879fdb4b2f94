"""Records an MLX function as a graph of primitives.

The function is traced twice, at different sizes. Whatever differs between the traces depends on the size
of the input, which lets one graph serve every chunk length and batch.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from captiond.errors import ModelError
from captiond.models.backends.runtime import Input, Inputs

# Primes, far enough apart that no sum or product of them passes for another.
_EXAMPLE_SIZES = ((2, 11, 37), (3, 19, 67))
_DTYPES = {mx.bool_: "bool"} | {
    getattr(mx, name): name for name in ("float32", "int8", "int32", "uint32", "int64")
}

# A length in each of the two traces. It is fixed if both agree.
Size = tuple[int, int]


@dataclass(eq=False)
class Tensor:
    name: str
    shape: tuple[Size, ...]
    dtype: str
    constant: NDArray[Any] | None = None
    producer: Primitive | None = None


@dataclass(eq=False)
class Primitive:
    name: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    arguments: list[Any]
    other_arguments: list[Any]  # of the second trace


@dataclass
class Trace:
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    primitives: list[Primitive] = field(default_factory=list)


def untranslatable(cause: str) -> ModelError:
    return ModelError(f"cannot convert the model for ONNX Runtime: {cause}; use --backend mlx")


def trace(function: Callable[..., Sequence[mx.array]], inputs: Inputs) -> Trace:
    first, second = (_record(function, inputs(*sizes)) for sizes in _EXAMPLE_SIZES)
    if [event.get("name") for event in first] != [event.get("name") for event in second]:
        raise untranslatable("its operations depend on the size of its input")
    return _Pairing().join(first, second)


def _record(function: Callable[..., Sequence[mx.array]], inputs: Sequence[Input]) -> list[dict[str, Any]]:
    events: list[dict[str, Any]] = []
    # On the CPU, fused operations such as attention appear as the primitives that they stand for.
    with mx.stream(mx.cpu):
        examples = [mx.zeros(each.shape, getattr(mx, each.dtype)) for each in inputs]
        mx.export_function(events.append, lambda *arrays: list(function(*arrays)), *examples)
    return events


class _Pairing:
    """Walks both traces side by side."""

    def __init__(self) -> None:
        self._tensors: dict[str, Tensor] = {}
        self._constants: list[dict[str, mx.array]] = []

    def join(self, first: list[dict[str, Any]], second: list[dict[str, Any]]) -> Trace:
        self._constants = [
            dict(pair for event in events for pair in event.get("constants", ()))
            for events in (first, second)
        ]
        result = Trace()
        for a, b in zip(first, second, strict=True):
            if a["type"] == "inputs":
                result.inputs = self._pair(a["inputs"], b["inputs"])
            elif a["type"] == "outputs":
                result.outputs = self._pair(a["outputs"], b["outputs"])
            elif a["type"] == "primitive":
                inputs, outputs = self._pair(a["inputs"], b["inputs"]), self._pair(a["outputs"], b["outputs"])
                primitive = Primitive(a["name"], inputs, outputs, a["arguments"], b["arguments"])
                for output in outputs:
                    output.producer = primitive
                result.primitives.append(primitive)
        return result

    def _pair(self, first: list[Any], second: list[Any]) -> list[Tensor]:
        tensors = []
        for (name, shape, dtype), (other_name, other_shape, _) in zip(first, second, strict=True):
            # MLX merges equal scalars, so one name may stand for different things in the other trace.
            key = f"{name}_{other_name}"
            if key not in self._tensors:
                if dtype not in _DTYPES:
                    raise untranslatable(f"it uses {dtype}")
                sizes = tuple(zip(shape, other_shape, strict=True))
                self._tensors[key] = Tensor(key, sizes, _DTYPES[dtype], self._constant(name, other_name))
            tensors.append(self._tensors[key])
        return tensors

    def _constant(self, name: str, other_name: str) -> NDArray[Any] | None:
        if name not in self._constants[0]:
            return None
        value, other = np.asarray(self._constants[0][name]), np.asarray(self._constants[1][other_name])
        same_memory = value.__array_interface__ == other.__array_interface__
        if not same_memory and not np.array_equal(value, other, equal_nan=True):
            raise untranslatable("one of its constants depends on the size of its input")
        return value
