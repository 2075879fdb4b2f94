"""`captiond export`: stored lectures, whether or not the daemon is running."""

import os
import sqlite3
import sys
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from captiond.daemon.settings.serve import load_settings
from captiond.daemon.storage.data_folder import lock
from captiond.daemon.storage.store import FILE_NAME, Store, Summary
from captiond.daemon.web.downloads import transcript
from captiond.errors import CaptiondError, UsageError
from captiond.formats import Format


def export(
    lecture: str | None = None,
    /,
    *,
    room: str | None = None,
    format: Format | None = None,
    output: Path | None = None,
    list_: Annotated[bool, Parameter(name="--list")] = False,
    delete: bool = False,
    config: Path | None = None,
    data_dir: Path | None = None,
) -> None:
    """Print a lecture's transcript with its corrections, list the stored lectures, or delete one.

    Args:
        lecture: Its id or name, from --list. By default, the latest that has any text.
        room: Look only at this room's lectures.
        format: By default that of the output's name, or else txt.
        output: Write to this file instead of printing.
        list_: List the lectures, newest first.
        delete: Delete the lecture, which must be named, for good.
        config: The daemon's settings file, if that names the data folder.
        data_dir: The daemon's data folder.
    """
    if delete and (lecture is None or list_):
        raise UsageError("--delete takes one lecture's id; `captiond export --list` shows them.")
    path = load_settings(config, {"data_dir": data_dir}).data_dir / FILE_NAME
    try:
        if not path.exists():
            raise CaptiondError(f"There are no transcripts in {path.parent}; check --data-dir.")
        with closing(Store(path, writable=delete)) as store:
            lectures = store.summaries(room)
            if list_:
                _show(lectures)
            elif delete:
                _delete(store, _choose(lectures, lecture), path.parent)
            else:
                finals = store.finals(_choose(lectures, lecture).id)
                _write(transcript(finals, format or _format_of(output)), output)
    except BrokenPipeError:
        raise
    except (sqlite3.Error, OSError) as error:
        raise CaptiondError(f"Cannot use {path}: {error}. Check --data-dir, and your right to it.") from None


def _choose(lectures: list[Summary], wanted: str | None) -> Summary:
    found = [one for one in lectures if (one.captions if wanted is None else wanted in (one.id, one.name))]
    if not found:
        raise CaptiondError("There is no such lecture; `captiond export --list` shows them.")
    if wanted is not None and len(found) > 1:
        raise UsageError(f"{len(found)} lectures have that name; give an id from `captiond export --list`.")
    return found[0]


def _show(lectures: list[Summary]) -> None:
    width = max(map(len, ["ROOM", *(one.room for one in lectures)]))
    print(f"{'ID':12}  {'ROOM':{width}}  {'STARTED':16}  {'LENGTH':>8}  CAPTIONS  NAME")
    for one in lectures:
        started = datetime.fromisoformat(one.started).astimezone()
        length = str(timedelta(seconds=round(one.seconds)))
        print(
            f"{one.id}  {one.room:{width}}  {started:%Y-%m-%d %H:%M}  {length:>8}  "
            f"{one.captions:8}  {one.name}"
        )


def _delete(store: Store, lecture: Summary, folder: Path) -> None:
    room = store.room(lecture.room)
    if room and room.lecture == lecture.id:
        try:
            if (held := lock(folder)) is not None:
                os.close(held)
        except CaptiondError:
            raise CaptiondError(
                "The daemon is still showing that lecture. Delete it from the console, or stop the daemon."
            ) from None
    store.delete([lecture.id])
    print(f"Deleted {lecture.id}, with {lecture.captions} captions.", file=sys.stderr)


def _format_of(output: Path | None) -> Format:
    by_suffix: dict[str, Format] = {".srt": "srt", ".vtt": "vtt", ".json": "json"}
    return by_suffix.get(output.suffix.lower(), "txt") if output else "txt"


def _write(content: bytes, output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
        return
    try:
        output.write_bytes(content)
    except OSError as error:
        raise CaptiondError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from None
