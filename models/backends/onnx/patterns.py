"""Finds the runs of primitives that ONNX Runtime has one fast kernel for."""

import math
from typing import Any

from captiond.models.backends.onnx.trace import Tensor

# A pattern is a name, which captures a tensor, or a primitive's name followed by its inputs' patterns.
Pattern = str | tuple[Any, ...]

_CENTRED = ("Subtract", "x", ("Multiply", ("Reduce", "x"), "share"))
_VARIANCE = ("Multiply", ("Reduce", ("Square", _CENTRED)), "share")
_NORMALISED = ("Multiply", _CENTRED, ("Sqrt", ("Add", _VARIANCE, "epsilon")))
_LAYER_NORM = ("Add", ("Multiply", _NORMALISED, "weight"), "bias")
_GELU = ("Divide", ("Multiply", "x", ("Add", ("Erf", ("Divide", "x", "root")), "one")), "two")


def unbroadcast(tensor: Tensor) -> Tensor:
    while tensor.producer is not None and tensor.producer.name == "Broadcast":
        tensor = tensor.producer.inputs[0]
    return tensor


def layer_norm(tensor: Tensor) -> tuple[Tensor, Tensor, Tensor, float] | None:
    """The input, weight, bias and epsilon, if `tensor` is a layer norm over the last axis."""
    found: dict[str, Tensor] = {}
    if not _match(tensor, _LAYER_NORM, found):
        return None
    x, weight, bias, epsilon = (found[name] for name in ("x", "weight", "bias", "epsilon"))
    if epsilon.constant is None or not weight.shape == bias.shape == x.shape[-1:]:
        return None
    return (x, weight, bias, epsilon.constant.item()) if _is(found["share"], 1 / x.shape[-1][0]) else None


def gelu(tensor: Tensor) -> Tensor | None:
    """The input, if `tensor` is its exact GELU."""
    found: dict[str, Tensor] = {}
    numbers = {"root": math.sqrt(2), "one": 1, "two": 2}
    if _match(tensor, _GELU, found) and all(_is(found[name], value) for name, value in numbers.items()):
        return found["x"]
    return None


def _is(tensor: Tensor, value: float) -> bool:
    constant = tensor.constant
    return constant is not None and constant.size == 1 and math.isclose(constant.item(), value, rel_tol=1e-6)


def _match(tensor: Tensor, pattern: Pattern, found: dict[str, Tensor]) -> bool:
    tensor = unbroadcast(tensor)
    if isinstance(pattern, str):
        return found.setdefault(pattern, tensor) is tensor
    primitive = tensor.producer
    if primitive is None or primitive.name != pattern[0]:
        return False
    if primitive.name == "Reduce" and primitive.arguments != [2, [len(tensor.shape) - 1]]:
        return False  # only sums over the last axis
    if primitive.name == "Sqrt" and primitive.arguments != [True]:
        return False  # only the reciprocal
    parts = pattern[1:]
    # MLX may put the operands of a sum or product either way round.
    for order in (parts, parts[::-1]) if primitive.name in ("Add", "Multiply") else (parts,):
        attempt = dict(found)
        if all(_match(each, part, attempt) for each, part in zip(primitive.inputs, order, strict=True)):
            found.update(attempt)
            return True
    return False
