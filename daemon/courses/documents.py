"""Transcripts to read: plain text in paragraphs, a web page, and a Word document."""

import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from html import escape

from captiond.daemon.courses.paragraphs import Paragraph, Section, printable

NOTICE = (
    "These captions were made automatically, and may contain errors. Times count from the lecture's start."
)

_STYLE = """
:root { color-scheme: light dark }
body { font: 1.125rem/1.6 system-ui, sans-serif; max-width: 42rem; margin: 0 auto; padding: 1rem;
  overflow-wrap: anywhere }
time { font-size: .875em; font-weight: bold; font-variant-numeric: tabular-nums; margin-inline-end: .5em }
.mark, .notice { font-style: italic }
.note { border-inline-start: .25rem solid; padding-inline-start: .75rem }
nav a { display: inline-block; padding-block: .25rem }
@media print { nav { display: none } section + section { break-before: page } }
"""


@dataclass(frozen=True)
class Document:
    """One lecture, under its own name; or, if it is `whole`, a course with a heading for each."""

    course: str
    sections: Sequence[Section]
    whole: bool = False

    @property
    def title(self) -> str:
        return printable(self.course) if self.whole else self.sections[0].title

    def details(self, section: Section) -> list[str]:
        course = [f"Course: {printable(self.course)}"] if self.course and not self.whole else []
        return [*course, f"Date: {section.when}", f"Room: {section.room}"]


def as_text(document: Document) -> bytes:
    blocks = [document.title, NOTICE]
    for section in document.sections:
        heading = ["", section.title] if document.whole else []
        blocks.append("\n".join(heading + document.details(section)))
        blocks += (f"[{one.clock}] {_label(one)}{one.text}" for one in section.paragraphs)
    return ("\n\n".join(blocks) + "\n").encode()


def as_html(document: Document) -> bytes:
    title = escape(document.title)
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n<main>",
        f'<h1 dir="auto">{title}</h1>\n<p class="notice">{escape(NOTICE)}</p>',
        *_html_body(document),
        "</main>\n</body>\n</html>\n",
    ]
    return "\n".join(lines).encode()


def _html_body(document: Document) -> Iterator[str]:
    if document.whole:
        yield '<nav aria-label="Lectures">\n<ol>'
        for number, section in enumerate(document.sections, 1):
            name = f"<bdi>{escape(section.title)}</bdi>, {escape(section.when)}"
            yield f'<li><a href="#lecture-{number}">{name}</a></li>'
        yield "</ol>\n</nav>"
    for number, section in enumerate(document.sections, 1):
        yield f'<section id="lecture-{number}">'
        if document.whole:
            yield f'<h2 dir="auto">{escape(section.title)}</h2>'
        yield f"<p>{'<br>'.join(map(escape, document.details(section)))}</p>"
        for one in section.paragraphs:
            language = f' lang="{escape(one.language)}"' if one.language else ""
            time = f'<time datetime="PT{int(one.start)}S">{one.clock}</time>'
            text = f"{_label(one)}<span{language}>{escape(one.text)}</span>"
            yield f'<p class="{one.kind}" dir="auto">{time} {text}</p>'
        yield "</section>"


def as_docx(document: Document) -> bytes:
    import docx
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    file = docx.Document()
    about = file.core_properties
    about.title, about.language, about.author, about.comments = document.title[:255], "en", "", ""
    about.created = about.modified = datetime.now(UTC)
    file.add_heading(document.title, 1)
    file.add_paragraph().add_run(NOTICE).italic = True
    # Adding at the end searches the whole document each time, which a term's paragraphs cannot afford.
    add = (end := file.add_paragraph()).insert_paragraph_before
    for section in document.sections:
        if document.whole:
            add(section.title, "Heading 2")
        add("\n".join(document.details(section)))
        for one in section.paragraphs:
            paragraph = add()
            paragraph.add_run(f"{one.clock} {_label(one)}").bold = True
            run = paragraph.add_run(one.text)
            run.italic = one.kind == "mark" or None
            if _is_right_to_left(one.text):
                run.font.rtl = True
                paragraph._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
            if one.language:  # A screen reader chooses its voice by this. The library has no property for it.
                scripts = dict.fromkeys(map(qn, ("w:val", "w:eastAsia", "w:bidi")), printable(one.language))
                run._r.get_or_add_rPr().append(OxmlElement("w:lang", scripts))
    file.element.body.remove(end._p)
    file.save(content := io.BytesIO())
    return content.getvalue()


def _label(paragraph: Paragraph) -> str:
    return "Note: " if paragraph.kind == "note" else ""


def _is_right_to_left(text: str) -> bool:
    directions = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return next(directions, "L") != "L"
