"""How much disk and memory there is for a model, asked before it is too late."""

import os
import resource
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from captiond.models.faults import DiskFullError, TransientError

# The memory that a conversion takes for each weight: the original, its int8 copy, and working room.
CONVERSION_BYTES = 5.3
_CGROUPS = Path("/sys/fs/cgroup")


def describe_bytes(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def folder_bytes(folder: Path) -> int:
    """Each file counts once, however many links lead to it."""
    sizes = {}
    for path in folder.rglob("*"):
        with suppress(OSError):  # A link may be broken, and another process may be at work here.
            if path.is_file():
                sizes[path.resolve()] = path.stat().st_size
    return sum(sizes.values())


def nearest_folder(path: Path) -> Path:
    """The folder that exists and that `path` would be made in."""
    return next(each for each in (path, *path.absolute().parents) if os.path.exists(each))  # noqa: PTH110 - Path.exists raises where access is denied.


def require_space(folder: Path, needed: float, purpose: str, variable: str) -> None:
    """Leave a tenth more, since transcripts are usually kept on the same disk."""
    needed *= 1.1
    if (free := shutil.disk_usage(nearest_folder(folder)).free) < needed:
        raise DiskFullError(
            f"{purpose} needs {describe_bytes(needed)} in {folder}, where {describe_bytes(free)} is free; "
            f"free some space, or set {variable} to another folder"
        )


def require_memory(needed: float, purpose: str) -> None:
    """Linux does not refuse memory that it lacks: it kills the process."""
    if (free := available_memory()) < needed:
        raise TransientError(
            f"{purpose} needs {describe_bytes(needed)} of memory, and {describe_bytes(free)} is free; "
            "close other programs, or use a smaller model"
        )


def available_memory() -> int:
    own, system = psutil.Process().memory_info(), psutil.virtual_memory()
    # macOS has no fixed swap space: it compresses memory and makes more as it needs.
    left = [system.available + (system.total // 2 if sys.platform == "darwin" else psutil.swap_memory().free)]
    left += [limit - own.rss for limit in _cgroup_limits()]
    if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        left.append(limit - own.vms)
    return max(0, min(left))


def _cgroup_limits() -> Iterator[int]:
    """Those of a container or a systemd unit, and of every group above it."""
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
        for each in (group, *group.parents):
            with suppress(OSError, ValueError):  # No limit is written "max".
                yield int((_CGROUPS / each / "memory.max").read_text())
