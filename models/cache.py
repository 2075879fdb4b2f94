"""The models on this computer: their downloads and their conversions."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from huggingface_hub import scan_cache_dir

from captiond.errors import ModelError
from captiond.models import parakeet
from captiond.models.backends.onnx.conversions import list_conversions, remove_conversions
from captiond.models.checkpoint import Checkpoint
from captiond.models.download import cache_root, find_snapshot, repository_folder
from captiond.models.published import T5_SMALL
from captiond.models.resources import folder_bytes

# Stands for the conversions that this version of captiond cannot use.
OUTDATED = "outdated"
_MODEL_TYPES = ("wav2vec2", "whisper", "marian")


@dataclass(frozen=True)
class CachedModel:
    name: str
    download_bytes: int
    converted_bytes: int
    unfinished: bool


def list_cached() -> list[CachedModel]:
    """Hugging Face's cache is shared with other programs, so only models of our kinds are listed."""
    converted: Counter[str] = Counter()
    for folder, label in list_conversions():
        converted[label.model if label else OUTDATED] += folder_bytes(folder)
    whole = dict(_downloads())
    return [
        CachedModel(
            name,
            folder_bytes(repository_folder(name)) if name in whole else 0,
            converted[name],
            unfinished=not whole.get(name, True),
        )
        for name in sorted(whole.keys() | converted.keys())
    ]


def holds_weights(hub_id: str) -> bool:
    """Whether any program has fetched more of this repository than its settings."""
    return any(path.suffix != ".json" for path in repository_folder(hub_id).glob("snapshots/*/*"))


def remove_model(name: str) -> None:
    """Its conversions, and every revision that was downloaded. A model's own folder is never touched."""
    remove_conversions(None if name == OUTDATED else name)
    folder = repository_folder(name)
    if not folder.is_dir():
        return
    try:
        # The client knows which files several repositories share, but passes over one that looks damaged.
        cache = scan_cache_dir(cache_root())
        cache = replace(
            cache, repos=frozenset(repo for repo in cache.repos if repo.repo_path.name == folder.name)
        )
        cache.delete_revisions(
            *(each.commit_hash for repo in cache.repos for each in repo.revisions)
        ).execute()
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise ModelError(f"cannot remove {folder}: {error.strerror}; check its permissions") from None


def _downloads() -> Iterator[tuple[str, bool]]:
    """Each one's name, and whether it ran to its end."""
    for folder in cache_root().glob("models--*"):
        name, snapshots = (
            folder.name.removeprefix("models--").replace("--", "/"),
            [*folder.glob("snapshots/*")],
        )
        if any(_is_ours(name, snapshot) for snapshot in snapshots):
            yield name, any(find_snapshot(name, snapshot.name) for snapshot in snapshots)


def _is_ours(name: str, folder: Path) -> bool:
    with suppress(ModelError):
        config = Checkpoint(name, folder).config
        # Other programs keep T5 models for much besides translation.
        return name == T5_SMALL or config.get("model_type") in _MODEL_TYPES or parakeet.recognises(config)
    return False
