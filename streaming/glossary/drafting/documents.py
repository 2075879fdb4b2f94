"""Gets the words out of a syllabus or slides, a paragraph to a line."""

import logging
import re
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path

from charset_normalizer import from_bytes

from captiond.errors import CaptiondError
from captiond.streaming.glossary.drafting import library

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
# Code, formulas, comments, tags and the targets of links are not spoken.
_MARKUP = re.compile(
    r"(?s:^```.*?^```|\$\$.*?\$\$|<!--.*?-->)|\$[^$\n]+\$|</?\w[^<>\n]*>|\]\([^)\n]*\)", re.M
)


def _plain(data: bytes) -> Iterator[str]:
    # The usual encodings go first, since a short text is too little to guess from freely.
    match = (from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]) or from_bytes(data)).best()
    if match is None:
        raise ValueError("it is not text")
    yield str(match)


def _markdown(data: bytes) -> Iterator[str]:
    for text in _plain(data):
        yield re.sub(r"[*`]|\b_+|_+\b", "", _MARKUP.sub(" ; ", text))


def _pdf(data: bytes) -> Iterator[str]:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each oddity that it works around
    for page in library("pypdf").PdfReader(BytesIO(data)).pages:
        yield page.extract_text()


def _word(data: bytes) -> Iterator[str]:
    # By the XML, since `paragraphs` leaves out tables and text boxes.
    for paragraph in library("docx").Document(BytesIO(data)).element.iter(_WORD + "p"):
        yield paragraph.text


def _slides(data: bytes) -> Iterator[str]:
    for slide in library("pptx").Presentation(BytesIO(data)).slides:
        for page in (slide, slide.notes_slide) if slide.has_notes_slide else (slide,):
            for paragraph in page.element.iter(_DRAWING + "p"):
                yield paragraph.text


_READERS: dict[str, Callable[[bytes], Iterator[str]]] = {
    ".txt": _plain,
    ".md": _markdown,
    ".markdown": _markdown,
    ".pdf": _pdf,
    ".docx": _word,
    ".pptx": _slides,
}


def read_text(path: Path) -> str:
    """Return a document's text.

    Raises:
        CaptiondError: The file cannot be read, or holds no text.
    """
    try:
        data = path.read_bytes()
    except OSError as error:
        raise CaptiondError(f"cannot read {path}: {error.strerror}; check its name and permissions") from None
    reader = _READERS.get(path.suffix.lower() or ".txt")
    if reader is None:
        raise CaptiondError(f"cannot read {path}; save it as txt, md, pdf, pptx or docx")
    try:
        text = "\n".join(reader(data))
    except CaptiondError:
        raise
    except Exception:  # noqa: BLE001 - a damaged file raises whatever its parser trips over
        remedy = "open it and save a copy without a password"
        raise CaptiondError(f"{path} is damaged, locked or not what its name says; {remedy}") from None
    if not text.strip():
        raise CaptiondError(f"{path} holds no text; if it is a scan, run it through OCR first")
    return text
