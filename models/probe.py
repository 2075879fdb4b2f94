"""One large product with constant weights, run as a network's would be, for timing this computer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captiond.models.backends.runtime import RuntimePlan

# More weights than a processor's cache holds, as in any network worth timing.
_WIDTH, _COLUMNS = 2048, 24_576
WEIGHTS = _WIDTH * _COLUMNS

Product = Callable[[int], object]


def open_product(plan: RuntimePlan) -> Product:
    """A function that multiplies so many rows by `WEIGHTS` weights, and returns when that is done."""
    return _on_mlx(plan) if plan.backend == "mlx" else _on_onnx(plan)


def _on_mlx(plan: RuntimePlan) -> Product:
    import mlx.core as mx

    weights = mx.ones((_COLUMNS, _WIDTH), getattr(mx, plan.precision))
    return lambda rows: mx.eval(mx.ones((rows, _WIDTH), weights.dtype) @ weights.T)


def _on_onnx(plan: RuntimePlan) -> Product:
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    from captiond.models.backends.onnx.runtime import session_options

    constants: dict[str, NDArray[Any]] = {"weights": np.ones((_WIDTH, _COLUMNS), plan.precision)}
    if plan.precision == "int8":
        constants["scales"] = np.ones(_COLUMNS, np.float32)
        node = helper.make_node("DynamicQuantizeMatMul", ["x", *constants], ["y"], domain="com.microsoft")
    else:
        node = helper.make_node("MatMul", ["x", *constants], ["y"])
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in "xy")
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    model = helper.make_model(
        helper.make_graph([node], "probe", [x], [y], tensors),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)],
        ir_version=10,
    )
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), session_options(plan.threads), providers=["CPUExecutionProvider"]
    )
    return lambda rows: session.run(None, {"x": np.ones((rows, _WIDTH), np.float32)})
