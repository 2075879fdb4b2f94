"""The folder of converted networks: whose each is, and which are of no more use."""

import hashlib
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock

from captiond.folders import cache_folder

_LABEL_FILE = "label.json"
_KEEP_UNUSED_S = 60 * 86_400
# Not at once, since another installation may share the cache.
_KEEP_OUTDATED_S = 3 * 86_400


class Quantisation(NamedTuple):
    """Weights become integers within `limit`. `blockwise` gives every few input channels their own scale."""

    limit: int
    blockwise: bool = False


class Label(msgspec.Struct, frozen=True):
    model: str
    precision: str | None  # None for a step that is the same at every precision
    source: str


def conversions_folder() -> Path:
    return cache_folder() / "onnx"


def write_label(folder: Path, model: str, precision: str | None) -> None:
    (folder / _LABEL_FILE).write_bytes(msgspec.json.encode(Label(model, precision, source_digest())))


def list_conversions() -> Iterator[tuple[Path, Label | None]]:
    """There is no label for one that another version of captiond made, or that was never finished."""
    for folder in sorted(conversions_folder().glob("*/")):
        label = None
        with suppress(OSError, ValueError, msgspec.DecodeError):
            label = msgspec.json.decode((folder / _LABEL_FILE).read_bytes(), type=Label)
        yield folder, label if label and label.source == source_digest() else None


def remove_conversions(model: str | None, precision: str | None = None) -> None:
    """Those of a model, perhaps at one precision only; or for None, those with no label."""
    for folder, label in list_conversions():
        if (label and label.model) == model and precision in (None, label and label.precision):
            _remove(folder)


def remove_disused() -> None:
    for folder, label in list_conversions():
        with suppress(OSError):
            unused_s = time.time() - folder.stat().st_mtime
            if folder.suffix or unused_s > (_KEEP_UNUSED_S if label else _KEEP_OUTDATED_S):
                _remove(folder)


def _remove(folder: Path) -> None:
    """Unless a process is converting into it."""
    with suppress(OSError), FileLock(folder.with_suffix(".lock"), timeout=0):
        shutil.rmtree(folder)


@cache
def source_digest() -> str:
    """A conversion is stale once the code of any network, or of the translator, has changed."""
    package = next(folder for folder in Path(__file__).parents if folder.name == "models")
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(package.rglob("*.py")))).hexdigest()
