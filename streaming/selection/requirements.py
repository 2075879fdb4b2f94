"""Whether a candidate would fit on this computer, asked before its gigabytes are downloaded."""

from captiond.models.backends.onnx.conversions import conversions_folder
from captiond.models.backends.runtime import RuntimePlan
from captiond.models.resources import (
    CONVERSION_BYTES,
    folder_bytes,
    nearest_folder,
    require_memory,
    require_space,
)
from captiond.streaming.selection.candidates import Candidate

_WEIGHT_BYTES = {"int8": 1, "bfloat16": 2, "float32": 4}
_PROCESS_BYTES = 400e6


def require_spare_memory(candidate: Candidate, plan: RuntimePlan) -> None:
    """Raises TransientError unless a second model, in its own process, would leave as much memory again."""
    require_memory(2 * candidate.parameters * _WEIGHT_BYTES[plan.precision] + _PROCESS_BYTES, "it")


def require_room(candidate: Candidate, plan: RuntimePlan) -> None:
    """Raises TransientError if it lacks memory or disk. The download checks its own share of the disk."""
    from captiond.models.download import cache_root, repository_folder

    loaded = candidate.parameters * _WEIGHT_BYTES[plan.precision]
    if plan.backend == "mlx":
        require_memory(1.3 * loaded, "it")
        return
    require_memory(CONVERSION_BYTES * candidate.parameters, "converting it")
    if nearest_folder(cache_root()).stat().st_dev == nearest_folder(conversions_folder()).stat().st_dev:
        fetched = folder_bytes(repository_folder(candidate.name))
        needed = loaded + max(0, candidate.parameters * candidate.stored_bytes - fetched)
        require_space(cache_root(), needed, "downloading and converting it", "HF_HOME")
    else:
        require_space(conversions_folder(), loaded, "converting it", "CAPTIOND_CACHE_DIR")
