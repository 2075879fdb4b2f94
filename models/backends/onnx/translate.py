"""Turns each traced MLX primitive into ONNX nodes. Any primitive that it does not know is an error."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captiond.models.backends.onnx import patterns
from captiond.models.backends.onnx.conversions import Quantisation
from captiond.models.backends.onnx.dense import dense, stacked
from captiond.models.backends.onnx.graph import Graph, element_type
from captiond.models.backends.onnx.trace import Primitive, Size, Tensor, Trace, untranslatable
from captiond.progress import Advance

_END = np.iinfo(np.int64).max
_REDUCTIONS = {2: "ReduceSum", 3: "ReduceProd", 4: "ReduceMin", 5: "ReduceMax"}
_RESHAPES = ("Reshape", "Flatten", "Unflatten", "Squeeze", "ExpandDims")
_SAME_NAME = ("Abs", "Add", "Cos", "Equal", "Erf", "Exp", "Greater", "Less", "Sigmoid", "Sin", "Tanh")
_ELEMENTWISE = {name: name for name in _SAME_NAME} | {
    "Divide": "Div",
    "GreaterEqual": "GreaterOrEqual",
    "LessEqual": "LessOrEqual",
    "LogicalAnd": "And",
    "LogicalNot": "Not",
    "LogicalOr": "Or",
    "Maximum": "Max",
    "Minimum": "Min",
    "Multiply": "Mul",
    "Negative": "Neg",
    "Select": "Where",
    "Subtract": "Sub",
}


def translate(trace: Trace, folder: Path, quantisation: Quantisation | None, advance: Advance) -> None:
    """Write the traced function into `folder`, with its large weights quantised as `dense` describes."""
    translator = _Translator(trace.inputs, quantisation)
    for done, primitive in enumerate(trace.primitives):
        translator.add(primitive)
        advance(done, len(trace.primitives))
    translator.graph.save(folder, trace.inputs, [(translator.name(each), each) for each in trace.outputs])


def _fixed(shape: Sequence[Size]) -> tuple[int, ...] | None:
    return tuple(a for a, _ in shape) if all(a == b for a, b in shape) else None


def _fold(primitive: Primitive) -> NDArray[Any] | None:
    """A view of constant weights, so that a product sees them as a constant that it can quantise."""
    source = primitive.inputs[0].constant if primitive.inputs else None
    shape = _fixed(primitive.outputs[0].shape)
    if source is None or shape is None:
        return None
    if primitive.name == "Transpose":
        return source.transpose(primitive.arguments[0])
    if primitive.name == "Slice" and primitive.arguments == primitive.other_arguments:
        return source[tuple(map(slice, *primitive.arguments))]
    return source.reshape(shape) if primitive.name in _RESHAPES else None


class _Translator:
    def __init__(self, inputs: Sequence[Tensor], quantisation: Quantisation | None) -> None:
        self.graph = Graph()
        self._quantisation = quantisation
        self._names: dict[Tensor, str] = {}
        self._axes: dict[Size, tuple[str, int]] = {}
        for tensor in inputs:
            self._define(tensor, tensor.name)
        self._rules: dict[str, Callable[[Primitive], str]] = dict.fromkeys(_RESHAPES, self._reshape) | {
            "AddMM": self._product,
            "AsType": self._cast,
            "Concatenate": lambda p: self.graph.add("Concat", *map(self.name, p.inputs), axis=p.arguments[0]),
            "Contiguous": lambda p: self.name(p.inputs[0]),
            "Convolution": self._convolution,
            "Full": lambda p: self.name(p.inputs[0]),
            "Gather": self._gather,
            "GatherAxis": self._gather_axis,
            "LogSumExp": lambda p: self._reduce_over("ReduceLogSumExp", p, [-1]),
            "Matmul": self._product,
            "Pad": self._pad,
            "Reduce": self._reduce,
            "Slice": self._slice,
            "Softmax": lambda p: self.graph.add("Softmax", self.name(p.inputs[0]), axis=-1),
            "Sqrt": self._root,
            "Square": lambda p: self.graph.add("Mul", self.name(p.inputs[0]), self.name(p.inputs[0])),
            "Transpose": lambda p: self.graph.add("Transpose", self.name(p.inputs[0]), perm=p.arguments[0]),
        }

    def add(self, primitive: Primitive) -> None:
        output = primitive.outputs[0]
        if (folded := _fold(primitive)) is not None:
            output.constant = folded
        elif primitive.name == "Broadcast":
            pass  # Most consumers broadcast by themselves; `name` expands it for the rest.
        elif primitive.name == "Split":
            self._split(primitive)
        elif primitive.name in _ELEMENTWISE:
            self._define(output, self._fused(output) or self._elementwise(primitive))
        elif primitive.name in self._rules:
            self._define(output, self._rules[primitive.name](primitive))
        else:
            raise untranslatable(f"it uses the operation {primitive.name}")

    def name(self, tensor: Tensor) -> str:
        if tensor not in self._names:
            if tensor.constant is not None:
                self._names[tensor] = self.graph.constant(tensor.constant)
            else:
                source = self.name(patterns.unbroadcast(tensor))
                self._names[tensor] = self.graph.add("Expand", source, self._sizes(tensor.shape))
        return self._names[tensor]

    def _define(self, tensor: Tensor, name: str) -> None:
        self._names[tensor] = name
        for axis, size in enumerate(tensor.shape):
            self._axes.setdefault(size, (name, axis))

    def _sizes(self, sizes: Sequence[Size]) -> str:
        """A vector of lengths. One that varies is read from the first tensor that had an axis so long."""
        if (fixed := _fixed(sizes)) is not None:
            return self.graph.integers(fixed)
        parts = []
        for size in sizes:
            if size[0] == size[1]:
                parts.append(self.graph.integers(size[:1]))
            elif size in self._axes:
                name, axis = self._axes[size]
                parts.append(self.graph.add("Shape", name, start=axis, end=axis + 1))
            else:
                raise untranslatable(f"it has a length ({size[0]}, then {size[1]}) that no axis explains")
        return self.graph.add("Concat", *parts, axis=0)

    def _fused(self, output: Tensor) -> str | None:
        if (norm := patterns.layer_norm(output)) is not None:
            return self.graph.add("LayerNormalization", *map(self.name, norm[:3]), epsilon=norm[3])
        if (x := patterns.gelu(output)) is not None:
            return self.graph.add("Gelu", self.name(x), domain="com.microsoft")
        return None

    def _elementwise(self, primitive: Primitive) -> str:
        sources = [patterns.unbroadcast(tensor) for tensor in primitive.inputs]
        shape = primitive.outputs[0].shape
        if np.broadcast_shapes(*([a for a, _ in s.shape] for s in sources)) != tuple(a for a, _ in shape):
            sources = primitive.inputs
        floor = sources[-1].constant
        if primitive.name == "Maximum" and floor is not None and floor.shape == () and floor == 0:
            return self.graph.add("Relu", self.name(sources[0]))
        return self.graph.add(_ELEMENTWISE[primitive.name], *map(self.name, sources))

    def _reshape(self, primitive: Primitive) -> str:
        shape = list(primitive.outputs[0].shape)
        varying = [axis for axis, (a, b) in enumerate(shape) if a != b]
        unexplained = [axis for axis in varying if shape[axis] not in self._axes]
        if varying:
            shape[(unexplained or varying)[-1]] = (-1, -1)
        return self.graph.add("Reshape", self.name(primitive.inputs[0]), self._sizes(shape))

    def _slice(self, primitive: Primitive) -> str:
        source = primitive.inputs[0]
        starts, stops, steps = (
            list(zip(a, b, strict=True))
            for a, b in zip(primitive.arguments, primitive.other_arguments, strict=True)
        )
        if min(step for step, _ in steps) < 1:
            raise untranslatable("it slices backwards")
        bounds = [
            self._sizes([_position(place, size) for place, size in zip(places, source.shape, strict=True)])
            for places in (starts, stops)
        ]
        axes = self.graph.integers(range(len(steps)))
        return self.graph.add("Slice", self.name(source), *bounds, axes, self._sizes(steps))

    def _split(self, primitive: Primitive) -> None:
        source, axis = primitive.inputs[0], primitive.arguments[1]
        cuts = zip(primitive.arguments[0], primitive.other_arguments[0], strict=True)
        places = [(0, 0), *(_position(cut, source.shape[axis]) for cut in cuts), (_END, _END)]
        for output, start, stop in zip(primitive.outputs, places, places[1:], strict=False):
            bounds = self._sizes([start]), self._sizes([stop]), self.graph.integers([axis])
            self._define(output, self.graph.add("Slice", self.name(source), *bounds))

    def _product(self, primitive: Primitive) -> str:
        x, weight, *addend = primitive.inputs
        if addend and primitive.arguments != [1.0, 1.0]:
            raise untranslatable("it scales a fused product")
        source = patterns.unbroadcast(weight)
        weight = source if source.shape[-2:] == weight.shape[-2:] and x in self._names else weight
        bias = patterns.unbroadcast(addend[0]) if addend else None
        if weight.constant is not None and len(weight.shape) == len(x.shape) == 3:
            product = stacked(self.graph, self.name(x), weight.constant, self._quantisation)
        elif weight.constant is None or len(weight.shape) != 2:
            product = self.graph.add("MatMul", self.name(x), self.name(weight))
        elif bias is not None and bias.constant is not None and bias.shape == weight.shape[1:]:
            return dense(self.graph, self.name(x), weight.constant, bias.constant, self._quantisation)
        else:
            product = dense(self.graph, self.name(x), weight.constant, None, self._quantisation)
        return product if bias is None else self.graph.add("Add", product, self.name(bias))

    def _convolution(self, primitive: Primitive) -> str:
        """MLX puts channels last; ONNX puts them second."""
        strides, before, after, dilations, input_dilations, groups, flipped = primitive.arguments
        x, weight = self.name(primitive.inputs[0]), primitive.inputs[1]
        if flipped or set(input_dilations) != {1}:
            raise untranslatable("it uses a transposed convolution")
        if weight.constant is not None and groups == 1 and not any([*before, *after]):
            if weight.constant[0, ..., 0].size == 1 and set(strides) == {1}:
                matrix = weight.constant.reshape(len(weight.constant), -1).T
                return dense(self.graph, x, matrix, None, self._quantisation)
            if dilations == [1]:
                return self._unrolled_convolution(x, weight.constant, strides[0])

        if len(strides) == 1 and weight.constant is not None and groups == len(weight.constant):
            return self._depthwise_convolution(x, weight.constant, primitive)

        rank = len(strides) + 2
        inwards, outwards = [0, rank - 1, *range(1, rank - 1)], [0, *range(2, rank), 1]
        if weight.constant is None:
            kernel = self.graph.add("Transpose", self.name(weight), perm=inwards)
        else:
            kernel = self.graph.constant(weight.constant.transpose(inwards))
        x = self.graph.add("Transpose", x, perm=inwards)
        y = self.graph.add(
            "Conv", x, kernel, strides=strides, pads=[*before, *after], dilations=dilations, group=groups
        )
        return self.graph.add("Transpose", y, perm=outwards)

    def _depthwise_convolution(self, x: str, weight: NDArray[Any], primitive: Primitive) -> str:
        """As an image one row high: ONNX Runtime has a fast depthwise kernel only in two dimensions."""
        (stride,), (before,), (after,), (dilation,) = primitive.arguments[:4]
        row = self.graph.integers([1])
        image = self.graph.add("Transpose", self.graph.add("Unsqueeze", x, row), perm=[0, 3, 1, 2])
        kernel = self.graph.constant(weight.transpose(0, 2, 1)[:, :, None])
        geometry = {"strides": [1, stride], "pads": [0, before, 0, after], "dilations": [1, dilation]}
        y = self.graph.add("Conv", image, kernel, group=len(weight), **geometry)
        return self.graph.add("Squeeze", self.graph.add("Transpose", y, perm=[0, 2, 3, 1]), row)

    def _unrolled_convolution(self, x: str, weight: NDArray[Any], stride: int) -> str:
        """A one-dimensional convolution as a single product, which needs no transposes and can be int8."""
        channels, width, _ = weight.shape
        taps = [
            self.graph.add("Slice", x, *(self.graph.integers([n]) for n in (tap, stop or _END, 1, stride)))
            for tap, stop in enumerate(range(1 - width, 1))
        ]
        windows = self.graph.add("Concat", *taps, axis=2)
        return dense(self.graph, windows, weight.reshape(channels, -1).T, None, self._quantisation)

    def _pad(self, primitive: Primitive) -> str:
        if primitive.arguments != primitive.other_arguments:
            raise untranslatable("its padding depends on the size of its input")
        axes, before, after = primitive.arguments
        x, value = map(self.name, primitive.inputs)
        return self.graph.add(
            "Pad", x, self.graph.integers([*before, *after]), value, self.graph.integers(axes)
        )

    def _gather(self, primitive: Primitive) -> str:
        axes = primitive.arguments[0]
        table, indices = primitive.inputs[0], primitive.inputs[1]
        if len(axes) != 1:
            raise untranslatable("it indexes several axes at once")
        # MLX puts the indices' axes first, and keeps the indexed axis with a length of one.
        order = [axes[0], *(axis for axis in range(len(table.shape)) if axis != axes[0])]
        source = self.graph.add("Transpose", self.name(table), perm=order) if axes[0] else self.name(table)
        rows = self.graph.add("Gather", source, self.name(indices))
        return self.graph.add("Unsqueeze", rows, self.graph.integers([len(indices.shape) + axes[0]]))

    def _gather_axis(self, primitive: Primitive) -> str:
        return self.graph.add(
            "GatherElements", *map(self.name, primitive.inputs), axis=primitive.arguments[0]
        )

    def _reduce(self, primitive: Primitive) -> str:
        kind, axes = primitive.arguments
        if kind not in _REDUCTIONS:
            raise untranslatable("it reduces booleans")
        return self._reduce_over(_REDUCTIONS[kind], primitive, axes)

    def _reduce_over(self, operator: str, primitive: Primitive, axes: Sequence[int]) -> str:
        return self.graph.add(operator, self.name(primitive.inputs[0]), self.graph.integers(axes))

    def _root(self, primitive: Primitive) -> str:
        root = self.graph.add("Sqrt", self.name(primitive.inputs[0]))
        return self.graph.add("Reciprocal", root) if primitive.arguments[0] else root

    def _cast(self, primitive: Primitive) -> str:
        target = element_type(primitive.outputs[0].dtype)
        return self.graph.add("Cast", self.name(primitive.inputs[0]), to=target)


def _position(place: Size, length: Size) -> Size:
    """Count a place from the end of its axis, if that is what keeps it fixed."""
    from_end = place[0] - length[0]
    if place[0] != place[1] and from_end == place[1] - length[1]:
        return (from_end or _END, from_end or _END)
    return place
