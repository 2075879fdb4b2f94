"""Finds a model's folder: the one given, the cached download, or a new download."""

import os
import re
from pathlib import Path

from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint, nemo_archive_error
from captiond.models.faults import TransientError
from captiond.models.published import REVISIONS

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.-]*(?:/\w[\w.-]*)*))?")


def open_checkpoint(name: str | os.PathLike[str], *, fetch: bool = True) -> Checkpoint:
    """A cached model is used as it is, so a start needs no network and never changes the model."""
    name = os.fspath(name)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - Path.expanduser raises for an unknown user.
    if name and os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long.
        return Checkpoint(name, path)
    if name.endswith(".nemo"):
        raise nemo_archive_error(name)
    if os.path.isfile(path):  # noqa: PTH113
        raise _unknown(name)

    from captiond.models.download import download, remove_abandoned_parts

    hub_id, revision = split_name(name)
    remove_abandoned_parts()
    if (folder := cached_folder(name)) is None and not fetch:
        raise TransientError(f"model {name} is not on this computer; fetch it with `captiond models fetch`")
    return Checkpoint(name, folder or download(hub_id, revision or REVISIONS.get(hub_id)), hub_id)


def split_name(name: str) -> tuple[str, str | None]:
    """`MODEL` or `MODEL@REVISION`, as the hub's id and the revision that was asked for."""
    if not (found := _HUB_NAME.fullmatch(name)):
        raise _unknown(name)
    return found[1], found[2]


def cached_folder(name: str) -> Path | None:
    """The folder of a download that ran to its end.

    Where no revision is asked for, a copy of the main branch will do: it may be all that a room with no
    network has.
    """
    from captiond.models.download import find_conversion, find_snapshot

    hub_id, asked = split_name(name)
    if asked:
        return find_snapshot(hub_id, asked)
    pinned = find_snapshot(hub_id, REVISIONS.get(hub_id))
    return pinned or find_snapshot(hub_id, None) or find_conversion(hub_id)


def _unknown(name: str) -> ModelError:
    return ModelError(
        f"unknown model {name!r}: it is neither a folder nor a Hugging Face id; "
        "give a model's folder, or an id such as openai/whisper-base"
    )
