"""`captiond export`: stored lectures, whether or not the daemon is running."""

import os
import sqlite3
import stat
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, cast, get_args

import msgspec
from cyclopts import Parameter

from captiond.daemon.courses.export import ExportFormat, check_course_format, export_course, export_lecture
from captiond.daemon.courses.paragraphs import section
from captiond.daemon.courses.registry import course_id, read_courses
from captiond.daemon.settings.serve import Settings, load_settings
from captiond.daemon.storage.data_folder import lock, write_atomically
from captiond.daemon.storage.rows import StoredLecture, Summary
from captiond.daemon.storage.store import FILE_NAME, Store, is_locked
from captiond.errors import CaptiondError, UsageError
from captiond.protocol import Translation

_Translations = Callable[[StoredLecture], list[Translation]]


def export(
    lecture: str | None = None,
    /,
    *,
    room: str | None = None,
    course: str | None = None,
    format: ExportFormat | None = None,
    paragraphs: bool = False,
    output: Path | None = None,
    overwrite: bool = False,
    list_: Annotated[bool, Parameter(name="--list")] = False,
    delete: bool = False,
    config: Path | None = None,
    data_dir: Path | None = None,
    # CAPTIOND_LANGUAGE is the language that is spoken.
    language: Annotated[str | None, Parameter(allow_config=False)] = None,
    translation_model: str | None = None,
) -> None:
    """Print a lecture's transcript with its corrections, list the stored lectures, or delete one.

    Args:
        lecture: Its id or name, from --list. By default, the latest that has any text.
        room: Look only at this room's lectures.
        course: Look only at this course's lectures. With no lecture named, export them all as one document.
        format: By default that of the output's name, or else txt. A list is txt or json.
        paragraphs: Write txt in paragraphs, with a heading and times, instead of a caption a line.
        output: Write to this file instead of printing.
        overwrite: Replace that file if it exists.
        list_: List the lectures, newest first.
        delete: Delete the lecture, which must be named, for good.
        config: The daemon's settings file, if that names the data folder.
        data_dir: The daemon's data folder.
        language: Give a machine translation into this language, such as de.
        translation_model: What translates the part that is not stored, in place of the default model.
    """
    if delete and (lecture is None or list_):
        raise UsageError("--delete takes one lecture's id; `captiond export --list` shows them.")
    format = format or _format_of(output)
    if list_ and format not in ("txt", "json"):
        raise UsageError(f"A list of lectures cannot be {format}; give --format txt or json.")
    if format == "docx" and output is None and sys.stdout.isatty():
        raise UsageError("A docx file cannot be printed; give --output.")
    course = None if course is None else course_id(course)
    settings = load_settings(config, {"data_dir": data_dir, "translation_model": translation_model})
    path, translations = settings.data_dir / FILE_NAME, _translations(settings, language)
    try:
        if not path.exists():
            raise CaptiondError(f"There are no transcripts in {path.parent}; check --data-dir.")
        with closing(Store(path, writable=False)) as store:
            lectures = store.summaries(room, course=course)
            if delete:
                return _delete(store, _choose(lectures, lecture), path)
            if list_:
                content = msgspec.json.encode(lectures) + b"\n" if format == "json" else _table(lectures)
            elif course and lecture is None:
                content = _course(store, lectures, format, _title(path.parent, course), translations)
            else:
                stored = _whole(store, _choose(lectures, lecture))
                title, translated = _title(path.parent, stored.lecture.course), translations(stored)
                content = export_lecture(
                    stored, format, title, paragraphs=paragraphs, translations=translated
                )
    except (sqlite3.Error, OSError) as error:
        remedy = (
            "Close the program that has it open"
            if is_locked(error)
            else "Check --data-dir, and your right to it"
        )
        raise CaptiondError(f"Cannot use {path}: {error}. {remedy}.") from None
    return _write(content, output, overwrite)


def _translations(settings: Settings, language: str | None) -> _Translations:
    if not language:
        return lambda _: []
    from captiond.daemon.rooms.translation.offline import OfflineTranslator

    return OfflineTranslator(settings, language).translations


def _choose(lectures: list[Summary], wanted: str | None) -> Summary:
    found = [one for one in lectures if (one.captions if wanted is None else wanted in (one.id, one.name))]
    if not found:
        raise CaptiondError("There is no such lecture; `captiond export --list` shows them.")
    if wanted is not None and len(found) > 1:
        raise UsageError(f"{len(found)} lectures have that name; give an id from `captiond export --list`.")
    return found[0]


def _whole(store: Store, lecture: Summary) -> StoredLecture:
    if found := store.whole(lecture.id):
        return found
    raise CaptiondError(f"Lecture {lecture.id} has just been deleted. Export again.")


def _course(
    store: Store, lectures: list[Summary], format: ExportFormat, title: str, translations: _Translations
) -> bytes:
    check_course_format(format)
    stored = (_whole(store, one) for one in reversed(lectures) if one.captions)
    sections = [section(one, translations(one)) for one in stored]
    if not sections:
        raise CaptiondError("No lecture of that course is stored; `captiond courses` lists the courses.")
    return export_course(sections, format, title)


def _title(folder: Path, course: str | None) -> str:
    with suppress(OSError, ValueError, KeyError):  # A transcript can do without its course's title.
        return read_courses(folder).courses[course or ""].title
    return course or ""


def _table(lectures: list[Summary]) -> bytes:
    width = max(map(len, ["ROOM", *(one.room for one in lectures)]))
    lines = [f"{'ID':12}  {'ROOM':{width}}  {'STARTED':16}  {'LENGTH':>8}  CAPTIONS  NAME\n"]
    for one in lectures:
        started = datetime.fromisoformat(one.started).astimezone()
        length = str(timedelta(seconds=round(one.seconds)))
        lines.append(
            f"{one.id}  {one.room:{width}}  {started:%Y-%m-%d %H:%M}  {length:>8}  "
            f"{one.captions:8}  {one.name}\n"
        )
    return "".join(lines).encode()


def _delete(store: Store, lecture: Summary, path: Path) -> None:
    room = store.room(lecture.room)
    if room and room.lecture == lecture.id:
        try:
            if (held := lock(path.parent)) is not None:
                os.close(held)
        except CaptiondError:
            raise CaptiondError(
                "The daemon is still showing that lecture. Delete it from the console, or stop the daemon."
            ) from None
    with closing(Store(path)) as writable:
        writable.delete([lecture.id])
    print(f"Deleted {lecture.id}, with {lecture.captions} captions.", file=sys.stderr)


def _format_of(output: Path | None) -> ExportFormat:
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    if suffix and suffix not in get_args(ExportFormat):
        known = ", ".join(get_args(ExportFormat))
        raise UsageError(
            f"Transcripts cannot be written as .{suffix}; end the name in one of {known}, or give --format."
        )
    return cast(ExportFormat, suffix or "txt")


def _write(content: bytes, output: Path | None, overwrite: bool) -> None:
    if output is None:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
        return
    try:
        if not output.is_file():
            output.write_bytes(content)
        elif overwrite:
            write_atomically(output.resolve(), content, stat.S_IMODE(output.stat().st_mode))
        elif output.read_bytes() != content:
            raise CaptiondError(f"{output} exists, and differs. Choose another --output, or add --overwrite.")
    except OSError as error:
        raise CaptiondError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from None
