"""Runs networks in ONNX Runtime, converting each once into a cache."""

import hashlib
import os
import platform
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from filelock import FileLock

from captiond.models.backends.onnx.conversions import (
    Quantisation,
    conversions_folder,
    remove_disused,
    source_digest,
    write_label,
)
from captiond.models.backends.runtime import Array, Build, Inputs, Step
from captiond.models.checkpoint import Checkpoint
from captiond.models.faults import NO_ROOM, DiskFullError, TransientError
from captiond.models.resources import CONVERSION_BYTES, require_memory, require_space
from captiond.progress import Advance, progress


class OnnxRuntime:
    backend = "onnx"

    def __init__(self, checkpoint: Checkpoint, precision: str, threads: int) -> None:
        self.precision = precision
        self._checkpoint = checkpoint
        self._threads = threads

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
        quantised = self.precision == "int8" and not exact
        quantisation = Quantisation(_weight_limit(), blockwise) if quantised else None
        identity = (self._checkpoint.revision, name, inputs(2, 3, 5), quantisation, source_digest())
        folder = conversions_folder() / hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
        threads = 1 if small else self._threads

        session = _open_cached(folder, threads)
        if session is None:
            label = f"Converting {self._checkpoint.name} ({name}) for this computer, once"
            with progress(label) as advance, _explained(self._checkpoint.name, folder.parent):
                folder.parent.mkdir(parents=True, exist_ok=True)
                remove_disused()
                with FileLock(folder.with_suffix(".lock")):
                    session = _open_cached(folder, threads)  # Another process may have just made it.
                    if session is None:
                        _convert(self._checkpoint.name, build, inputs, quantisation, folder, advance)
                        write_label(folder, self._checkpoint.origin, None if exact else self.precision)
                        session = _open(folder, threads)
        names = [each.name for each in session.get_inputs()]

        def step(*arrays: Array) -> list[Array]:
            outputs: list[Array] = session.run(None, dict(zip(names, arrays, strict=True)))
            return outputs

        return step

    def zeros(self, shape: tuple[int, ...]) -> Array:
        return np.zeros(shape, np.float32)

    def concatenate(self, arrays: Sequence[Array], axis: int) -> Array:
        return np.concatenate(arrays, axis)

    def to_numpy(self, array: Array) -> Any:
        return array


def session_options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Patterns are remembered per input shape, so they would grow with every new length.
    options.enable_mem_pattern = False
    # Threads may spin within a step, but must sleep while they wait for the next chunk.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def _open(folder: Path, threads: int) -> Any:
    options = session_options(threads)
    return onnxruntime.InferenceSession(folder / "graph.onnx", options, providers=["CPUExecutionProvider"])


def _open_cached(folder: Path, threads: int) -> Any:
    """The cached session, or None if there is none or it is damaged."""
    try:
        session = _open(folder, threads)
    except Exception:  # noqa: BLE001 - ONNX Runtime's errors share no narrower base class.
        return None
    if os.access(folder, os.W_OK):
        folder.touch()
    return session


@contextmanager
def _explained(model: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise (DiskFullError if error.errno in NO_ROOM else TransientError)(
            f"cannot write the converted model to {folder} ({error.strerror}); "
            "free some space there, or set CAPTIOND_CACHE_DIR to another folder"
        ) from None
    except Exception as error:
        # MLX and ONNX Runtime tell this from their other errors only in words.
        if isinstance(error, MemoryError) or re.search("bad_alloc|to allocate", str(error)):
            raise TransientError(
                f"memory ran out while converting {model}; close other programs, or use a smaller model"
            ) from None
        raise


def _convert(
    model: str,
    build: Build,
    inputs: Inputs,
    quantisation: Quantisation | None,
    folder: Path,
    advance: Advance,
) -> None:
    import mlx.core as mx

    from captiond.models.backends.mlx import load_network
    from captiond.models.backends.onnx.trace import trace
    from captiond.models.backends.onnx.translate import translate

    draft = folder.with_suffix(".draft")

    def build_if_it_fits() -> Any:
        network = build()  # whose weights are still on disk
        tensors = (value for module in network.modules() for value in module.values())
        count = sum(tensor.size for tensor in tensors if isinstance(tensor, mx.array))
        require_memory(CONVERSION_BYTES * count, f"converting {model}")
        for stale in (draft, folder):
            shutil.rmtree(stale, ignore_errors=True)
        require_space(
            folder.parent, count * (1 if quantisation else 4), f"converting {model}", "CAPTIOND_CACHE_DIR"
        )
        draft.mkdir()
        return network

    try:
        with mx.stream(mx.cpu):
            translate(trace(load_network(build_if_it_fits, mx.float32), inputs), draft, quantisation, advance)
        for path in draft.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        _release_memory()


def _release_memory() -> None:
    """Give back the float32 weights, which a daemon would otherwise carry all term."""
    import ctypes
    import gc

    import mlx.core as mx

    gc.collect()
    mx.clear_cache()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@cache
def _weight_limit() -> int:
    """Without VNNI, x86 adds pairs of 8-bit products in 16 bits, which saturate unless weights have 7."""
    if platform.machine() in ("aarch64", "arm64"):
        return 127
    cpu = Path("/proc/cpuinfo")
    return 127 if cpu.exists() and {"avx512_vnni", "avx_vnni"} & set(cpu.read_text().split()) else 63
