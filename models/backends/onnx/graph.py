"""An ONNX graph under construction, and the file that it becomes."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from captiond.models.backends.onnx.trace import Tensor

GRAPH_FILE = "graph.onnx"
_WEIGHTS_FILE = "weights.bin"
_INLINE_BYTES = 1024
_PAGE_BYTES = 4096
_SHARED_SIZE = 4096  # Equal constants up to this size get one name, so that equal nodes can be seen.


def element_type(dtype: str) -> int:
    # ONNX indexes with signed integers only.
    return helper.np_dtype_to_tensor_dtype(np.dtype("int32" if dtype == "uint32" else dtype))


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[str, onnx.NodeProto] = {}
        self._constants: dict[str, NDArray[Any]] = {}
        self._known: dict[object, str] = {}

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Append a node, unless the same one is there already, and return the name of its output."""
        recipe = repr((operator, inputs, attributes))
        if recipe not in self._known:
            output = self._known[recipe] = f"n{len(self._nodes)}"
            self._nodes[output] = helper.make_node(operator, inputs, [output], name=output, **attributes)
        return self._known[recipe]

    def constant(self, value: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        if value.size <= _SHARED_SIZE:
            name = self._known.setdefault((value.dtype, value.shape, value.tobytes()), name)
        self._constants[name] = value.astype(np.int32) if value.dtype == np.uint32 else value
        return name

    def producer(self, name: str) -> onnx.NodeProto | None:
        return self._nodes.get(name)

    def value(self, name: str) -> NDArray[Any] | None:
        return self._constants.get(name)

    def integers(self, values: Sequence[int]) -> str:
        return self.constant(np.array(values, np.int64))

    def save(self, folder: Path, inputs: Sequence[Tensor], outputs: Sequence[tuple[str, Tensor]]) -> None:
        """Write the nodes that the outputs need. Weights go in a file of their own, past protobuf's 2 GB."""
        results = [
            (self.add("Identity", name, doc_string=str(n)), tensor)
            for n, (name, tensor) in enumerate(outputs)
        ]
        needed = {name for name, _ in results}
        nodes = []
        for node in reversed(self._nodes.values()):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.append(node)

        with (folder / _WEIGHTS_FILE).open("wb") as file:

            def append(content: bytes) -> int:
                offset = file.seek(-file.tell() % _PAGE_BYTES, os.SEEK_CUR)
                file.write(content)
                return offset

            constants = [_store(name, v, append) for name, v in self._constants.items() if name in needed]
        graph = helper.make_graph(
            nodes[::-1],
            "step",
            [_describe(tensor.name, tensor) for tensor in inputs],
            [_describe(name, tensor) for name, tensor in results],
            constants,
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        (folder / GRAPH_FILE).write_bytes(model.SerializeToString())


def _describe(name: str, tensor: Tensor) -> onnx.ValueInfoProto:
    shape = [a if a == b else None for a, b in tensor.shape]
    return helper.make_tensor_value_info(name, element_type(tensor.dtype), shape)


def _store(name: str, value: NDArray[Any], append: Callable[[bytes], int]) -> onnx.TensorProto:
    if value.nbytes <= _INLINE_BYTES or value.dtype == np.int64:
        return numpy_helper.from_array(value, name)
    tensor = onnx.TensorProto(name=name, dims=value.shape, data_type=element_type(value.dtype.name))
    tensor.data_location = onnx.TensorProto.EXTERNAL
    place = {"location": _WEIGHTS_FILE, "offset": append(value.tobytes()), "length": value.nbytes}
    for key, entry in place.items():
        tensor.external_data.add(key=key, value=str(entry))
    return tensor
