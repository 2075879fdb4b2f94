"""A stored lecture, or a whole course, in each of the formats."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from captiond.daemon.courses import documents
from captiond.daemon.courses.paragraphs import Section, section
from captiond.daemon.storage.rows import StoredLecture, Timing
from captiond.errors import UsageError
from captiond.formats import render
from captiond.protocol import Final, Lecture, Translation
from captiond.translations import language_of, same_language, translated

ExportFormat = Literal["txt", "srt", "vtt", "json", "html", "docx"]

MEDIA_TYPES: dict[ExportFormat, str] = {
    "txt": "text/plain",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
    "json": "application/json",
    "html": "text/html",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}
_WRITERS = {"txt": documents.as_text, "html": documents.as_html, "docx": documents.as_docx}


def export_lecture(
    stored: StoredLecture,
    format: ExportFormat,
    title: str = "",
    *,
    paragraphs: bool = False,
    translations: Sequence[Translation] | None = None,
) -> bytes:
    """`title` is the course's. Programs read txt, so it has a caption a line unless `paragraphs` is set.

    `translations` are of one language. What they do not cover stays as it was said.
    """
    if format == "html" or format == "docx" or (format == "txt" and paragraphs):
        return _WRITERS[format](documents.Document(title, [section(stored, translations)]))
    finals = _fitted(stored) if format in ("srt", "vtt") else stored.finals
    finals = translated(finals, translations or ())
    return "".join(render(finals, format, translation=language_of(translations or ()))).encode()


def unstored(room: str, lecture: Lecture, finals: list[Final]) -> StoredLecture:
    """Return a lecture that is only in memory, as `export_lecture` takes it."""
    seconds = max((final.end for final in finals), default=0.0)
    return StoredLecture(room, lecture, seconds, 0.0, False, Timing(), [], "", finals)


def translations_for(stored: StoredLecture, language: str | None) -> list[Translation] | None:
    """Raises `UsageError` rather than let the original pass for a translation."""
    found = stored.translations_into(language)
    said = [final for final in stored.finals if final.kind == "speech" and final.text]
    if (
        found is not None
        and said
        and not language_of(found)
        and not any(same_language(final.language or "en", language) for final in said)
    ):
        raise UsageError(
            f"No part of this lecture can be had in {language} now; ask for it without a language."
        )
    return found


def check_course_format(format: ExportFormat) -> None:
    if format not in _WRITERS:
        raise UsageError(f"A whole course cannot be {format}; ask for txt, html or docx, or for one lecture.")


def export_course(sections: Sequence[Section], format: ExportFormat, title: str) -> bytes:
    check_course_format(format)
    return _WRITERS[format](documents.Document(title, sections, whole=True))


def _fitted(stored: StoredLecture) -> Iterator[Final]:
    """Yield the finals on the recording's clock, without those from before it began."""
    shift = stored.timing.shift
    for final in stored.finals:
        if times := stored.timing.cues.get(final.seq):
            final = replace(final, start=times[0], end=times[1], words=())
        if final.end + shift >= 0:
            words = tuple(replace(w, start=max(0.0, w.start + shift), end=w.end + shift) for w in final.words)
            yield replace(final, start=max(0.0, final.start + shift), end=final.end + shift, words=words)
