"""Transcripts to read: plain text in paragraphs, a web page, and a Word document."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from html import escape

from captiond import translations
from captiond.daemon.courses.paragraphs import Paragraph, Section, printable
from captiond.lines import is_right_to_left

_TIMES = "Times count from the lecture's start."
NOTICE = f"These captions were made automatically, and may contain errors. {_TIMES}"

_ENGLISH = 'lang="en" dir="ltr"'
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

    @property
    def translation(self) -> str | None:
        return next((printable(one.translation) for one in self.sections if one.translation), None)

    @property
    def notice(self) -> str:
        return f"{translations.NOTICE} {_TIMES}" if self.translation else NOTICE

    def details(self, section: Section) -> list[str]:
        course = [f"Course: {printable(self.course)}"] if self.course and not self.whole else []
        return [*course, f"Date: {section.when}", f"Room: {section.room}"]


def as_text(document: Document) -> bytes:
    blocks = [document.title, document.notice]
    for section in document.sections:
        heading = ["", section.title] if document.whole else []
        blocks.append("\n".join(heading + document.details(section)))
        blocks += (f"[{one.clock}] {one.label}{one.text}" for one in section.paragraphs)
    return ("\n\n".join(blocks) + "\n").encode()


def as_html(document: Document) -> bytes:
    title, language = escape(document.title), document.translation or "en"
    paragraphs = [one for section in document.sections for one in section.paragraphs]
    direction = _direction(*paragraphs) if document.translation else "ltr"
    lines = [
        f'<!doctype html>\n<html lang="{escape(language)}" dir="{direction}">',
        '<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n<main>",
        f'<h1 dir="auto">{title}</h1>\n<p class="notice" {_ENGLISH}>{escape(document.notice)}</p>',
        *_html_body(document),
        "</main>\n</body>\n</html>\n",
    ]
    return "\n".join(lines).encode()


def _html_body(document: Document) -> Iterator[str]:
    if document.whole:
        yield f'<nav aria-label="Lectures" {_ENGLISH}>\n<ol>'
        for number, section in enumerate(document.sections, 1):
            name = f"<bdi>{escape(section.title)}</bdi>, {escape(section.when)}"
            yield f'<li><a href="#lecture-{number}">{name}</a></li>'
        yield "</ol>\n</nav>"
    for number, section in enumerate(document.sections, 1):
        yield f'<section id="lecture-{number}">'
        if document.whole:
            yield f'<h2 dir="auto">{escape(section.title)}</h2>'
        yield f"<p {_ENGLISH}>{'<br>'.join(map(escape, document.details(section)))}</p>"
        for one in section.paragraphs:
            language = f' lang="{escape(one.language)}"' if one.language else ""
            time = f'<time datetime="PT{int(one.start)}S">{one.clock}</time>'
            text = f"{_html_label(one.label)}<span{language}>{escape(one.text)}</span>"
            yield f'<p class="{one.kind}" dir="{_direction(one)}">{time} {text}</p>'
        yield "</section>"


def _html_label(label: str) -> str:
    """A name keeps its own direction, and the colon takes the paragraph's."""
    name = label.removesuffix(": ")
    return label and f"<strong><bdi>{escape(name)}</bdi>{label[len(name) :]}</strong>"


def as_docx(document: Document) -> bytes:
    import docx
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    file = docx.Document()
    about = file.core_properties
    about.title, about.author, about.comments = document.title[:255], "", ""
    about.language = document.translation or "en"
    about.created = about.modified = datetime.now(UTC)
    file.add_heading(document.title, 1)
    file.add_paragraph().add_run(document.notice).italic = True
    # Adding at the end searches the whole document each time, which a term's paragraphs cannot afford.
    add = (end := file.add_paragraph()).insert_paragraph_before
    for section in document.sections:
        if document.whole:
            add(section.title, "Heading 2")
        add("\n".join(document.details(section)))
        for one in section.paragraphs:
            paragraph = add()
            paragraph.add_run(f"{one.clock} {one.label}").bold = True
            run = paragraph.add_run(one.text)
            run.italic = one.kind == "mark" or None
            if _direction(one) == "rtl":
                run.font.rtl = True
                paragraph._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
            if one.language:  # A screen reader chooses its voice by this. The library has no property for it.
                scripts = dict.fromkeys(map(qn, ("w:val", "w:eastAsia", "w:bidi")), printable(one.language))
                run._r.get_or_add_rPr().append(OxmlElement("w:lang", scripts))
    file.element.body.remove(end._p)
    file.save(content := io.BytesIO())
    return content.getvalue()


def _direction(*paragraphs: Paragraph) -> str:
    return "rtl" if is_right_to_left("".join(one.text for one in paragraphs)) else "ltr"
