"""Downloads into the Hugging Face cache, where other programs find the same files.

The hub's client starts a large file afresh in each process, and a killed one leaves its part behind for
good. So the weights are fetched here, resumably, to the place where the client then finds them.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from filelock import FileLock
from huggingface_hub import (
    HfFileMetadata,
    constants,
    get_hf_file_metadata,
    get_repo_discussions,
    get_session,
    hf_hub_download,
    hf_hub_url,
    model_info,
    snapshot_download,
)
from huggingface_hub.errors import HFValidationError
from huggingface_hub.hf_api import RepoSibling
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    disable_progress_bars,
    filter_repo_objects,
    hf_raise_for_status,
)

from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint, nemo_archive_error
from captiond.models.faults import NO_ROOM, DiskFullError, OfflineError, TransientError
from captiond.models.resources import describe_bytes, folder_bytes, require_space
from captiond.progress import progress, say

_WEIGHTS = ["model.safetensors", "model-*.safetensors"]
_SETTINGS = ["config.json", "generation_config.json", "preprocessor_config.json", "processor_config.json"]
_OPTIONAL = "tokenizer_config.json"
_DIGEST = re.compile(r"[0-9a-f]{40}|(?P<sha256>[0-9a-f]{64})")
_ANSWER_WITHIN_S = 5
_PAUSES_S = (1, 2)  # between attempts that fetch nothing
_KEEP_PARTS_S = 14 * 86_400
# This publisher has mostly pickles. The hub's own account offers safetensors of them, in pull requests.
_CONVERTED_PUBLISHER, _CONVERTER = "Helsinki-NLP/", "SFconvertbot"


def cache_root() -> Path:
    return Path(constants.HF_HUB_CACHE).expanduser()


def repository_folder(hub_id: str) -> Path:
    return cache_root() / f"models--{hub_id.replace('/', '--')}"


def find_snapshot(hub_id: str, revision: str | None) -> Path | None:
    """The cached folder of that revision, if it holds every file that captiond reads."""

    def find(files: list[str]) -> Path:
        return Path(snapshot_download(hub_id, revision=revision, allow_patterns=files, local_files_only=True))

    with suppress(OSError, ValueError, ModelError):
        checkpoint = Checkpoint(hub_id, find(["config.json"]))
        vocabulary = _vocabulary_files(checkpoint)
        find([*_SETTINGS, *_WEIGHTS, *vocabulary])
        # The client knows what is missing only from a snapshot, not from files fetched one by one.
        if checkpoint.weight_files and all(map(checkpoint.has, set(vocabulary) - {_OPTIONAL})):
            return checkpoint.folder
    return None


def find_conversion(hub_id: str) -> Path | None:
    """The cached folder of a pull request that was fetched in place of the main branch."""
    if not hub_id.startswith(_CONVERTED_PUBLISHER):
        return None
    folders = (
        find_snapshot(hub_id, f"refs/pr/{ref.name}")
        for ref in repository_folder(hub_id).glob("refs/refs/pr/*")
    )
    return next(filter(None, folders), None)


def download(hub_id: str, revision: str | None) -> Path:
    """Try for as long as attempts gain ground, and briefly if the hub says that it is busy."""
    most_bytes = first_bytes = folder_bytes(repository_folder(hub_id))
    pauses = iter(_PAUSES_S)
    while True:
        try:
            return _download_once(hub_id, revision)
        except ModelError:
            raise
        except Exception as error:  # The hub's client lets the errors of its several transports through.
            fault = _explain(hub_id, error)
            if (kept := folder_bytes(repository_folder(hub_id))) > most_bytes:
                most_bytes, pauses = kept, iter(_PAUSES_S)
            dropped = isinstance(fault, OfflineError) and most_bytes > first_bytes
            if not (dropped or _is_busy(error)) or (pause := next(pauses, None)) is None:
                raise fault from error
            say(f"The download of {hub_id} was held up ({_status(error) or type(error).__name__}); retrying.")
            time.sleep(pause)


def fetch_onnx(hub_id: str, revision: str | None) -> Path:
    """The one ONNX file of a repository, from the cache if it is there."""
    find = partial(snapshot_download, hub_id, revision=revision, allow_patterns="*.onnx")
    with suppress(OSError, ValueError):
        [cached] = Path(find(local_files_only=True)).rglob("*.onnx")
        return cached
    try:
        listing = model_info(hub_id, revision=revision, timeout=_ANSWER_WITHIN_S)
        names = [each.rfilename for each in listing.siblings or () if each.rfilename.endswith(".onnx")]
        if len(names) == 1:
            with progress(f"Downloading {hub_id}, once"), disable_progress_bars():
                return Path(find()) / names[0]
    except Exception as error:  # The hub's client lets the errors of its several transports through.
        raise _explain(hub_id, error) from error
    raise ModelError(
        f"model {hub_id} has {len(names)} .onnx files, not one; download the one you want, and give its path"
    )


def remove_abandoned_parts() -> None:
    for part in cache_root().glob("models--*/blobs/*.part"):
        with suppress(OSError):
            if time.time() - part.stat().st_mtime > _KEEP_PARTS_S:
                part.unlink()


def _vocabulary_files(checkpoint: Checkpoint) -> list[str]:
    """The mlx-community layouts keep their vocabulary in config.json."""
    kind = checkpoint.config.get("model_type")
    if kind == "wav2vec2":
        return ["vocab.json", _OPTIONAL]
    if kind == "t5":
        return ["spiece.model"]
    if kind == "marian":
        return ["vocab.json", "source.spm", "target.spm", _OPTIONAL]
    return [] if kind in (None, "nemotron_asr") else ["tokenizer.json"]


def _download_once(hub_id: str, revision: str | None) -> Path:
    with progress(f"Looking for {hub_id}", announced=False), disable_progress_bars():
        # The client retries for minutes, so first make sure that there is something to fetch.
        listing = model_info(hub_id, revision=revision, timeout=_ANSWER_WITHIN_S)
        if revision is None and (revision := _conversion(hub_id, listing.siblings or [])):
            listing = model_info(hub_id, revision=revision, timeout=_ANSWER_WITHIN_S)
        weights = {
            url: get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
            for name in _weight_names(hub_id, [each.rfilename for each in listing.siblings or ()])
            for url in [hf_hub_url(hub_id, name, revision=listing.sha)]
        }
        total, done = sum(file.size or 0 for file in weights.values()), 0
        with progress(f"Downloading {hub_id} ({describe_bytes(total)}), once") as advance:
            config = Path(hf_hub_download(hub_id, "config.json", revision=listing.sha))
            files = [*_SETTINGS, *_WEIGHTS, *_vocabulary_files(Checkpoint(hub_id, config.parent))]
            for url, file in weights.items():
                for count in _fetch_blob(hub_id, url, file):
                    advance(done + count, total)
                done += file.size or 0
            return Path(snapshot_download(hub_id, revision=revision, allow_patterns=files))


def _conversion(hub_id: str, files: list[RepoSibling]) -> str | None:
    """The newest conversion to safetensors, if the main branch needs one."""
    if not hub_id.startswith(_CONVERTED_PUBLISHER) or any(file.rfilename == _WEIGHTS[0] for file in files):
        return None
    offers = get_repo_discussions(
        hub_id, author=_CONVERTER, discussion_type="pull_request", discussion_status="open"
    )
    numbers = [offer.num for offer in offers if offer.author == _CONVERTER]  # A mirror may ignore the filter.
    return f"refs/pr/{max(numbers)}" if numbers else None


def _weight_names(hub_id: str, listed: list[str]) -> list[str]:
    names = list(filter_repo_objects(listed, allow_patterns=_WEIGHTS))
    if not names and any(name.endswith(".nemo") for name in listed):
        raise nemo_archive_error(hub_id)
    if not names or "config.json" not in listed:
        raise ModelError(
            f"model {hub_id} lacks config.json or model.safetensors, and pickled weights are not read; "
            "use its transformers or mlx-community edition"
        )
    return names


def _fetch_blob(hub_id: str, url: str, file: HfFileMetadata) -> Iterator[int]:
    """Yield how much of the file is here, as that grows."""
    if not file.size or not (digest := _DIGEST.fullmatch(file.etag or "")):
        return  # A mirror that does not say what it holds: the client will do what it can.
    folder = repository_folder(hub_id)
    blob, part = (folder / "blobs" / name for name in (digest[0], f"{digest[0]}.part"))
    with FileLock(cache_root() / ".locks" / folder.name / f"{blob.name}.lock"):  # the client's own
        if blob.exists():
            return
        for orphan in blob.parent.glob(f"{blob.name}*.incomplete"):
            orphan.unlink()
        try:
            yield from _complete(hub_id, url, part, file.size)
        except (DiskFullError, OSError) as error:
            if isinstance(error, DiskFullError) or error.errno in NO_ROOM:
                part.unlink(missing_ok=True)
            raise
        with part.open("rb") as content:
            intact = not digest["sha256"] or hashlib.file_digest(content, "sha256").hexdigest() == digest[0]
        if not intact or part.stat().st_size != file.size:
            part.unlink()
            raise TransientError(f"model {hub_id} was damaged on its way here; try again")
        part.rename(blob)


def _complete(hub_id: str, url: str, part: Path, size: int) -> Iterator[int]:
    part.parent.mkdir(parents=True, exist_ok=True)
    with part.open("ab") as file:
        if (kept := file.tell()) >= size:
            return
        require_space(cache_root(), size - kept, f"downloading {hub_id}", "HF_HOME")
        headers = build_hf_headers() | {"Accept-Encoding": "identity"}
        if kept:
            say(f"Resuming after {describe_bytes(kept)}.")
            headers["Range"] = f"bytes={kept}-"
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        with get_session().stream(
            "GET", url, headers=headers, timeout=timeout, follow_redirects=True
        ) as reply:
            hf_raise_for_status(reply)
            if reply.status_code != 206:  # It is sending the whole file.
                file.truncate(file.seek(0))
            for chunk in reply.iter_bytes():
                file.write(chunk)
                yield file.tell()
        file.flush()
        os.fsync(file.fileno())


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _is_busy(error: Exception) -> bool:
    return _status(error) in (408, 429, 500, 502, 503, 504)


def _explain(hub_id: str, error: Exception) -> ModelError:
    start, status = f"cannot download model {hub_id}", _status(error)
    if isinstance(error, HFValidationError):
        return ModelError(f"{start}: {error}; check the name")
    if status in (401, 403, 404):
        return TransientError(
            f"{start}: huggingface.co does not have it or refuses it (HTTP {status}); "
            "check the name, or set HF_TOKEN for a private model"
        )
    if status:
        return TransientError(f"{start}: huggingface.co is out of order (HTTP {status}); try again later")
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return DiskFullError(f"{start}: the disk is full; free some space, or set HF_HOME to another folder")
    if isinstance(error, OSError) and error.filename:
        return TransientError(
            f"{start}: {error.strerror} at {error.filename}; fix that, or set HF_HOME to another folder"
        )
    return OfflineError(
        f"{start}: no answer from huggingface.co ({type(error).__name__}); "
        "connect once, or give a model's folder"
    )
