"""Checks what the daemon needs around it: a port, a certificate, a data folder and a broker."""

import asyncio
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from captiond.daemon.doctor import CheckResult
from captiond.daemon.outputs.mqtt.connection import probe
from captiond.daemon.settings.serve import Settings
from captiond.daemon.storage.data_folder import lock
from captiond.daemon.storage.store import FILE_NAME, Store, is_corruption
from captiond.daemon.web.listen import Certificate, listen
from captiond.errors import CaptiondError

_LOW_SPACE_BYTES = 200_000_000


def check_port(settings: Settings) -> Iterator[CheckResult]:
    try:
        listen(settings.host, settings.port).close()
        yield CheckResult("ok", "port", f"{settings.port} is free on {settings.host}")
    except CaptiondError as error:
        yield CheckResult("FAIL", "port", str(error))
    if settings.tls_cert:
        try:
            Certificate(settings.tls_cert, settings.tls_key)
            yield CheckResult("ok", "certificate", f"{settings.tls_cert} matches its key")
        except CaptiondError as error:
            yield CheckResult("FAIL", "certificate", str(error))


def check_broker(settings: Settings) -> Iterator[CheckResult]:
    if settings.mqtt:
        try:
            yield CheckResult("ok", "broker", f"{asyncio.run(probe(settings.mqtt))} accepts the connection")
        except CaptiondError as error:
            yield CheckResult("FAIL", "broker", str(error))


def is_in_use(folder: Path) -> bool:
    """Tell whether a running daemon holds this data folder."""
    try:
        if (descriptor := lock(folder)) is not None:
            os.close(descriptor)
    except CaptiondError:
        return True
    return False


def check_data_folder(folder: Path) -> Iterator[CheckResult]:
    try:
        # The daemon makes the folder when it starts.
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as trial:
            trial.write(bytes(4096))
        free = shutil.disk_usage(nearest).free
    except OSError as error:
        remedy = "free some space, mend its permissions, or choose another --data-dir"
        yield CheckResult("FAIL", "data folder", f"cannot write in {folder}: {error.strerror}; {remedy}")
        return
    if free < _LOW_SPACE_BYTES:
        yield CheckResult(
            "warn", "data folder", f"{folder} has only {free / 1e6:.0f} MB left; free some space"
        )
    else:
        yield CheckResult("ok", "data folder", f"{folder}, {free / 1e9:.1f} GB free")
    if (folder / FILE_NAME).exists():
        yield _check_transcripts(folder / FILE_NAME)


def _check_transcripts(path: Path) -> CheckResult:
    try:
        with closing(Store(path, writable=False)) as store:
            store.check(whole=True)
    except CaptiondError as error:
        return CheckResult("FAIL", "transcripts", str(error))
    except (sqlite3.Error, OSError) as error:
        damaged = "restore it from a backup, or the daemon will set it aside and start a new one"
        remedy = damaged if is_corruption(error) else "mend its permissions"
        return CheckResult("FAIL", "transcripts", f"cannot read {path}: {error}; {remedy}")
    return CheckResult("ok", "transcripts", str(path))
