"""A model's folder: its JSON files and its safetensors weights."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from captiond.errors import ModelError

if TYPE_CHECKING:
    import mlx.core as mx

Shapes = Mapping[str, tuple[int, ...]]

_FETCH_AGAIN = "download or copy the model again"


class Checkpoint:
    """Reads only what is asked for, so that a start from converted weights never opens the tensors."""

    def __init__(self, name: str, folder: Path, hub_id: str | None = None) -> None:
        self.name = name
        self.folder = folder
        self.origin = hub_id or str(folder.resolve())  # the same however the model was named
        if not self.has("config.json") and any(folder.glob("*.nemo")):
            raise nemo_archive_error(name)
        self.config = self.json("config.json")

    def has(self, filename: str) -> bool:
        return (self.folder / filename).is_file()

    def json(self, filename: str) -> dict[str, Any]:
        try:
            content = json.loads((self.folder / filename).read_bytes())
        except FileNotFoundError:
            raise ModelError(
                f"model {self.name} has no {filename}; give a model in the transformers or "
                "mlx-community layout, with all its files"
            ) from None
        except (OSError, ValueError, RecursionError) as error:
            raise ModelError(f"cannot read {filename} of {self.name} ({error}); {_FETCH_AGAIN}") from None
        if not isinstance(content, dict):
            raise ModelError(f"{filename} of {self.name} is not a JSON object; {_FETCH_AGAIN}")
        return content

    @cached_property
    def weight_files(self) -> list[Path]:
        if self.has("model.safetensors"):
            return [self.folder / "model.safetensors"]
        if files := sorted(self.folder.glob("model-*.safetensors")):
            return files
        raise ModelError(
            f"model {self.name} has no model.safetensors, and pickled weights are not read; "
            "save it again with save_pretrained() in transformers"
        )

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each tensor's shape, from the files' headers alone."""
        shapes = {}
        for path in self.weight_files:
            try:
                with safe_open(path, "numpy") as file:
                    names = file.keys()
                    shapes.update({name: tuple(file.get_slice(name).get_shape()) for name in names})
            except (OSError, SafetensorError) as error:
                raise ModelError(f"{path.name} of {self.name} is damaged ({error}); {_FETCH_AGAIN}") from None
        return shapes

    @cached_property
    def revision(self) -> str:
        """Changes whenever the weights or the configuration do."""
        files = [*self.weight_files, *sorted(self.folder.glob("*config.json"))]
        return repr([(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files])

    def tensors(self) -> dict[str, mx.array]:
        """Every tensor in its stored type. Each is read from disk when it is first evaluated."""
        import mlx.core as mx

        tensors: dict[str, mx.array] = {}
        for path in self.weight_files:
            try:
                loaded = mx.load(str(path), format="safetensors")
            except (RuntimeError, ValueError) as error:
                raise ModelError(
                    f"cannot read {path.name} of {self.name} ({error}); {_FETCH_AGAIN}"
                ) from None
            assert isinstance(loaded, dict)
            tensors.update(loaded)
        return tensors


def nemo_archive_error(name: str) -> ModelError:
    return ModelError(
        f"model {name} is a .nemo archive, which is not read; use its transformers or mlx-community edition"
    )


def check_tensors(name: str, found: Shapes, expected: Shapes) -> None:
    """Refuse a checkpoint that has any tensor missing, unused or of the wrong shape."""
    faults = {
        "missing": sorted(expected.keys() - found.keys()),
        "unused": sorted(found.keys() - expected.keys()),
        "misshapen": [
            f"{key} is {list(found[key])}, not {list(shape)}"
            for key, shape in expected.items()
            if key in found and tuple(found[key]) != tuple(shape)
        ],
    }
    listed = [
        f"{len(keys)} {fault} ({keys[0]}{', ...' if len(keys) > 1 else ''})"
        for fault, keys in faults.items()
        if keys
    ]
    if listed:
        raise ModelError(
            f"the tensors of model {name} do not fit its config.json: {', '.join(listed)}; "
            "check that the weights and the configuration come from the same model"
        )
