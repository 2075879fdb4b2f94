"""The two ways to run a network that is written once, in MLX.

MLX itself runs it on Apple silicon and CUDA. MLX's CPU build is far slower than speech, so elsewhere the
same function is traced once and run by ONNX Runtime. This module imports neither until it must.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

from captiond.errors import UsageError
from captiond.models.checkpoint import Checkpoint
from captiond.models.types import Backend, Precision

if TYPE_CHECKING:
    from mlx.nn import Module

# A NumPy or an MLX array, whichever the back end keeps its results in.
Array = Any
Step = Callable[..., list[Array]]


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    dtype: Literal["float32", "int32"] = "float32"


Build = Callable[[], "Module"]
Inputs = Callable[[int, int, int], Sequence[Input]]


class Runtime(Protocol):
    @property
    def backend(self) -> str: ...

    @property
    def precision(self) -> str: ...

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
        """Make a step that any thread may call, at any size that `inputs` describes.

        Args:
            name: Tells this step from the checkpoint's others, and from its own variants.
            build: Returns the module, whose call is a pure function from arrays to a list of arrays.
            inputs: Gives the shapes for a batch size and two lengths. A step may hold no constant that
                depends on those, and may slice only at fixed distances from either end of an axis, or at
                the length of another axis.
            small: Run on the CPU, so that no search step waits for a GPU.
            exact: Keep float32, whatever the precision.
            lazy: The results go only to another step on the same thread, so one evaluation may serve both.
            varied: It is called at so many sizes that compiling it for each would not pay.
            blockwise: In int8, scale every few channels apart. It is slower, but withstands loud channels.

        The step returns the back end's own arrays: pass caches back as they are, and read the rest with
        `to_numpy`.
        """

    def zeros(self, shape: tuple[int, ...]) -> Array:
        """A cache for a step to read. It supports slice assignment."""

    def concatenate(self, arrays: Sequence[Array], axis: int) -> Array:
        """Join results or caches into a cache."""

    def to_numpy(self, array: Array) -> Any:
        """A step's result as a float32 NumPy array."""


@dataclass(frozen=True)
class RuntimePlan:
    """What would run a model here. `lanes` is how many steps can run at once without slowing each other."""

    backend: Literal["mlx", "onnx"]
    precision: Precision
    threads: int = 1
    lanes: int = 1


def open_runtime(
    checkpoint: Checkpoint, backend: Backend, precision: Precision, *, live: bool, threads: int | None = None
) -> Runtime:
    plan = plan_runtime(backend, precision, live=live)
    if plan.backend == "mlx":
        from captiond.models.backends.mlx import MlxRuntime

        return MlxRuntime(plan.precision)
    from captiond.models.backends.onnx.runtime import OnnxRuntime

    return OnnxRuntime(checkpoint, plan.precision, threads or plan.threads)


def plan_runtime(backend: Backend, precision: Precision, *, live: bool) -> RuntimePlan:
    """Live captions leave half of the cores to everything else."""
    for name, value, choices in (("backend", backend, Backend), ("precision", precision, Precision)):
        if value not in get_args(choices):
            raise UsageError(f"unknown {name} {value!r}; use one of {', '.join(get_args(choices))}")
    if backend == "auto":
        needs_mlx = precision == "bfloat16" or (precision != "int8" and _mlx_has_gpu())
        backend = "mlx" if needs_mlx else "onnx"

    if backend == "mlx":
        if precision == "int8":
            raise UsageError("the mlx back end has no int8; use --backend onnx, or another --precision")
        if precision == "auto":
            precision = "bfloat16" if _mlx_has_gpu() else "float32"
        return RuntimePlan("mlx", precision)

    if precision == "bfloat16":
        raise UsageError("the onnx back end has no bfloat16; use --backend mlx, or another --precision")
    threads = min(4, max(1, _cores() // 2)) if live else min(8, _cores())
    return RuntimePlan("onnx", "int8" if precision == "auto" else precision, threads, _cores() // threads)


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _mlx_has_gpu() -> bool:
    # Importing MLX costs time and memory, so first see whether a GPU build is installed at all.
    builds = ("mlx-metal", "mlx-cuda", "mlx-cuda-12", "mlx-cuda-13")
    if sys.platform != "darwin" and not any(any(metadata.distributions(name=name)) for name in builds):
        return False
    import mlx.core as mx

    return bool(mx.default_device() == mx.gpu)
