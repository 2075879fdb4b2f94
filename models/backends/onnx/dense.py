"""Products with constant weights, where nearly all of the time goes.

The int8 kernel has one scale for all of its input, so a loud frame or channel would leave few levels for
the rest. Both are levelled first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from captiond.models.backends.onnx.conversions import Quantisation
from captiond.models.backends.onnx.graph import Graph

# Below this, quantising the input costs more than it saves; it also spares the output layers of small heads.
_MIN_QUANTISED_WEIGHTS = 1 << 16
_BATCH_COLUMNS = 1024
_BLOCK_CHANNELS = 16


def dense(
    graph: Graph, x: str, weight: NDArray[Any], bias: NDArray[Any] | None, quantisation: Quantisation | None
) -> str:
    """`x @ weight + bias`. Only large weights are quantised."""
    if not quantisation or weight.size < _MIN_QUANTISED_WEIGHTS:
        product = graph.add("MatMul", x, graph.constant(weight))
    elif quantisation.blockwise and len(weight) % _BLOCK_CHANNELS == 0:
        product = _blockwise_product(graph, x, weight)
    else:
        product = _quantised_product(graph, x, weight, quantisation.limit)
    return product if bias is None else graph.add("Add", product, graph.constant(bias))


def stacked(graph: Graph, x: str, weights: NDArray[Any], quantisation: Quantisation | None) -> str:
    """`x[i] @ weights[i]`, one by one: ONNX Runtime would repack a stack of weights at every call."""
    products = [
        dense(graph, graph.add("Gather", x, graph.integers([index])), weight, None, quantisation)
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
    """The integers, and each column's scale. In batches, since a vocabulary's matrix is too large to copy."""
    integers, scale = np.empty(weight.shape, np.int8), np.empty(weight.shape[1], np.float32)
    for start in range(0, len(scale), _BATCH_COLUMNS):
        columns = slice(start, start + _BATCH_COLUMNS)
        batch = weight[:, columns] if excess is None else weight[:, columns] * excess[:, None]
        scale[columns] = np.maximum(np.abs(batch).max(axis=0), 1e-20) / limit
        integers[:, columns] = np.rint(batch / scale[columns])
    return [integers, scale]


def _blockwise_product(graph: Graph, x: str, weight: NDArray[Any]) -> str:
    """This kernel scales each block of its input too, so a loud channel harms only its neighbours."""
    rows, columns = weight.shape
    blocks = weight.T.reshape(-1, _BLOCK_CHANNELS)
    integers, scales = _quantise(blocks.T, None, 127)
    unsigned = (integers.T.view(np.uint8) ^ 0x80).reshape(columns, -1, _BLOCK_CHANNELS)  # Zero is 128.
    operands = graph.constant(unsigned), graph.constant(scales.reshape(columns, -1))
    layout = {"K": rows, "N": columns, "bits": 8, "block_size": _BLOCK_CHANNELS}
    # Level 4 is the arithmetic in int8.
    return graph.add("MatMulNBits", x, *operands, domain="com.microsoft", accuracy_level=4, **layout)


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
