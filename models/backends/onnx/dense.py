"""Products with constant weights, where nearly all of the time goes.

The int8 kernel has one scale for all of its input, so a loud frame or channel would leave few levels for
the rest. Both are levelled first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from captiond.models.backends.onnx.graph import Graph

# Below this, quantising the input costs more than it saves; it also spares the output layers of small heads.
_MIN_QUANTISED_WEIGHTS = 1 << 16
_BLOCK_COLUMNS = 1024


def dense(graph: Graph, x: str, weight: NDArray[Any], bias: NDArray[Any] | None, weight_limit: int) -> str:
    """`x @ weight + bias`. Large weights become integers within `weight_limit`, unless that is 0."""
    if weight_limit and weight.size >= _MIN_QUANTISED_WEIGHTS:
        product = _quantised_product(graph, x, weight, weight_limit)
    else:
        product = graph.add("MatMul", x, graph.constant(weight))
    return product if bias is None else graph.add("Add", product, graph.constant(bias))


def stacked(graph: Graph, x: str, weights: NDArray[Any], weight_limit: int) -> str:
    """`x[i] @ weights[i]`, one by one: ONNX Runtime would repack a stack of weights at every call."""
    products = [
        dense(graph, graph.add("Gather", x, graph.integers([index])), weight, None, weight_limit)
        for index, weight in enumerate(weights)
    ]
    return graph.add("Concat", *products, axis=0)


def _quantised_product(graph: Graph, x: str, weight: NDArray[Any], limit: int) -> str:
    if (excess := _channel_excess(graph, x, len(weight))) is not None:
        x = graph.add("Mul", x, graph.constant(1 / excess))
    peak = graph.add("ReduceMax", graph.add("Abs", x), graph.integers([-1]))
    peak = graph.add("Max", peak, graph.constant(np.array(1e-10, np.float32)))
    levelled = graph.add("Mul", x, graph.add("Reciprocal", peak))

    operands = map(graph.constant, _quantise(weight, excess, limit))
    return graph.add(
        "Mul", graph.add("DynamicQuantizeMatMul", levelled, *operands, domain="com.microsoft"), peak
    )


def _quantise(weight: NDArray[Any], excess: NDArray[Any] | None, limit: int) -> list[NDArray[Any]]:
    """The integers, and each column's scale. In blocks, since a vocabulary's matrix is too large to copy."""
    integers, scale = np.empty(weight.shape, np.int8), np.empty(weight.shape[1], np.float32)
    for start in range(0, len(scale), _BLOCK_COLUMNS):
        columns = slice(start, start + _BLOCK_COLUMNS)
        block = weight[:, columns] if excess is None else weight[:, columns] * excess[:, None]
        scale[columns] = np.maximum(np.abs(block).max(axis=0), 1e-20) / limit
        integers[:, columns] = np.rint(block / scale[columns])
    return [integers, scale]


def _channel_excess(graph: Graph, x: str, channels: int) -> NDArray[np.float32] | None:
    """How many times louder than usual each channel is, if a layer norm's parameters tell."""
    node = graph.producer(x)
    while node is not None and node.op_type == "Reshape":
        node = graph.producer(node.input[0])
    if node is None or node.op_type != "LayerNormalization":
        return None
    gain, offset = (graph.value(name) for name in node.input[1:])
    if gain is None or offset is None or len(gain) != channels:
        return None
    reach = 3 * np.abs(gain) + np.abs(offset) + 1e-10
    excess: NDArray[np.float32] = np.maximum(reach / np.median(reach), 1).astype(np.float32)
    return excess
