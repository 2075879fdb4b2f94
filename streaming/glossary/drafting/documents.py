"""Gets the words out of a syllabus or slides, a paragraph to a line."""

import logging
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from pathlib import Path

from captiond.errors import CaptiondError
from captiond.streaming.glossary.drafting import library
from captiond.text_encoding import ambiguity_notice, decode_text

logger = logging.getLogger("captiond")

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_MARKDOWN_BREAKS = {"softbreak": "\n", "hardbreak": "\n"} | dict.fromkeys(
    ("math_inline", "math_inline_double", "html_inline", "image"), " ; "
)


def _plain(path: Path, data: bytes) -> str:
    try:
        text, ambiguous = decode_text(data)
    except ValueError as error:
        raise CaptiondError(f"cannot read {path}: {error}") from None
    if ambiguous and (notice := ambiguity_notice(text.split())):
        logger.warning("%s: %s", path, notice)
    return text.replace("\0", "")


def _markdown(text: str) -> Iterator[str]:
    """Only the prose: blocks of code, formulas, HTML and the targets of links are not spoken."""
    parser = library("markdown_it").MarkdownIt("commonmark").enable("table")
    parser.use(library("mdit_py_plugins.dollarmath").dollarmath_plugin, allow_space=False, double_inline=True)
    parser.use(library("mdit_py_plugins.front_matter").front_matter_plugin)
    for block in parser.parse(text):
        yield "".join(
            token.content if token.type in ("text", "code_inline") else _MARKDOWN_BREAKS.get(token.type, "")
            for token in block.children or ()
        )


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


_TEXT_READERS: dict[str, Callable[[str], Iterable[str]]] = {
    ".txt": str.splitlines,
    ".md": _markdown,
    ".markdown": _markdown,
}
_READERS: dict[str, Callable[[bytes], Iterator[str]]] = {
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
    suffix = path.suffix.lower() or ".txt"
    if suffix not in _READERS and suffix not in _TEXT_READERS:
        raise CaptiondError(f"cannot read {path}; save it as txt, md, pdf, pptx or docx")
    try:
        text = "\n".join(
            _READERS[suffix](data) if suffix in _READERS else _TEXT_READERS[suffix](_plain(path, data))
        )
    except CaptiondError:
        raise
    except Exception:  # noqa: BLE001 - a damaged file raises whatever its parser trips over
        remedy = "open it and save a copy without a password"
        raise CaptiondError(f"{path} is damaged, locked or not what its name says; {remedy}") from None
    if not text.strip():
        raise CaptiondError(f"{path} holds no text; if it is a scan, run it through OCR first")
    return text
