import subprocess
import sys
from pathlib import Path

import docx
import pptx
import pypdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from captiond.cli.glossary import glossary
from captiond.errors import CaptiondError, UsageError
from captiond.streaming.glossary.drafting.terms import draft
from captiond.streaming.glossary.reading import parse_glossary

LINES = [
    "Week 1: The Carnot Cycle",
    "We follow Rudolf Clausius from heat to entropy, on Monday at 10am.",
    "Schrödinger wrote about the endoplasmic reticulum and p53.",
]
TERMS = {"Carnot", "Rudolf Clausius", "Clausius", "entropy", "Schrödinger", "endoplasmic reticulum", "p53"}


def write_docx(path):
    document = docx.Document()
    document.add_heading(LINES[0])
    document.add_paragraph(LINES[1][:15]).add_run(LINES[1][15:]).bold = True
    document.add_table(1, 1).cell(0, 0).text = LINES[2]
    document.save(path)


def write_pptx(path):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = LINES[0]
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = LINES[1]
    slide.notes_slide.notes_text_frame.text = LINES[2]
    deck.save(path)


def write_pdf(path, lines=LINES, password=None):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    font = {"Type": "/Font", "Subtype": "/Type1", "BaseFont": "/Helvetica", "Encoding": "/WinAnsiEncoding"}
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(600, 800)
    page.update(names(Resources=names(Font=names(F=names(**{k: NameObject(v) for k, v in font.items()})))))
    shown = "".join(
        f"({line}) Tj T* " for line in "\n".join(lines).replace("plasmic", "-\nplasmic").split("\n")
    )
    content = StreamObject()
    content.set_data(f"BT /F 12 Tf 14 TL 50 700 Td {shown} ET".encode("cp1252"))
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(path)


WRITERS = {
    "a.docx": write_docx,
    "a.pptx": write_pptx,
    "a.PDF": write_pdf,
    "a.md": lambda path: path.write_text("# {}\n**{}**\n```\nimport numpy\n```\n[{}](zzyzx)".format(*LINES)),
    "utf16.txt": lambda path: path.write_bytes("\r\n".join(LINES).encode("utf-16")),
    "bom.txt": lambda path: path.write_bytes("\r\n".join(LINES).encode("utf-8-sig")),
    "windows.txt": lambda path: path.write_bytes("\r\n".join(LINES).encode("cp1252")),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_terms(tmp_path, capsys, name):
    WRITERS[name](tmp_path / name)
    assert glossary(tmp_path / name) == 0
    assert (
        TERMS <= set(capsys.readouterr().out.splitlines()) <= TERMS | {"Rudolf", "endoplasmic", "reticulum"}
    )


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        (
            "Compare Newton with Ludwig Boltzmann\u2019s view.",
            ["Newton", "Ludwig Boltzmann"],
            ["Compare Newton"],
        ),
        ("James Clerk Maxwell\nGetting Started\nFinal Exam", ["James Clerk Maxwell"], ["Final Exam", "Exam"]),
        ("It is due to Johannes van der Waals.", ["Johannes van der Waals"], ["der"]),
        ("Enthalpy\nWe define enthalpy.\nMEIOSIS AND NMR", ["enthalpy", "NMR"], ["Enthalpy", "AND"]),
        (
            "- Dendrites and spines\n- Cajal drew them\nNewton's Laws\nGaussian noise",
            ["dendrites", "Cajal", "Newton", "Gaussian"],
            ["Dendrites", "cajal", "newton"],
        ),
        (
            "Week 1: The Neuron Doctrine\nNeural codes, and neural maps\nTake Quiz 1. No plagiarism.",
            ["neuron doctrine", "neuron", "neural"],
            ["Neuron", "Neuron Doctrine", "Quiz", "quiz", "plagiarism"],
        ),
        ("We fit the Hodgkin-Huxley model.", ["Hodgkin-Huxley", "Hodgkin", "Huxley"], []),
        ("Superconductivity", ["superconductivity"], []),
        ("The Navier\u2013Stokes model needs mRNA.", ["Navier-Stokes", "mRNA"], ["Navier-Stokes model"]),
        ("The Krebs cycle runs. The Krebs cycle ends.", ["Krebs cycle"], []),
        ("Send PHYS2041 work to zq@example.edu or https://example.edu/xqz", [], ["PHYS2041", "xqz", "zq"]),
        ("Part XVII covers di\ufb00raction.", ["diffraction"], ["XVII"]),
    ],
)
def test_what_counts_as_a_term(text, wanted, unwanted):
    terms = set(draft([text]))
    assert terms >= set(wanted) and terms.isdisjoint(unwanted)


def test_only_the_prose_of_markdown_is_read(tmp_path, capsys):
    (path := tmp_path / "notes.md").write_text(
        "---\nlayout: zqxpage\n---\n~~~\nimport numpy\n~~~\n\n    printf\n\n$$\\frac{dqz}{dtz}$$\n\n"
        "| a | b |\n|---|---|\n| *enth*alpy | $qzx$ [entropy][ref] |\n\n[ref]: zzyzx\n<!-- todoqz -->"
    )
    glossary(path)
    assert capsys.readouterr().out.split() == ["enthalpy", "entropy"]


def test_a_document_in_an_old_encoding_is_quoted_as_it_was_read(tmp_path, caplog):
    (path := tmp_path / "notes.txt").write_bytes("We hear Dvořák today.".encode("cp1250"))
    glossary(path)
    assert '"Dvoøák"' in caplog.text and "UTF-8" in caplog.text


def test_terms_that_recur_come_first_and_everyday_words_never():
    texts = ["We start with enthalpy, then go on to entropy.", "More on entropy, and the uses of entropy."]
    assert draft(texts[:1]) == ["enthalpy", "entropy"]
    assert draft(texts) == ["entropy", "enthalpy"]


def test_rarity_is_judged_in_the_documents_language():
    text = "Aujourd'hui nous parlons beaucoup avec Clausius."
    assert draft([text], "fr-CA") == ["Clausius"] != draft([text])
    with pytest.raises(UsageError, match="--language"):
        draft([text], "xx")


def test_a_bad_file_gets_one_line_and_the_others_are_still_read(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_docx("good.docx")
    write_pdf("scan.pdf", lines=[])
    write_pdf("locked.pdf", password="open sesame")
    Path("cut.pptx").write_bytes(Path("good.docx").read_bytes()[:999])
    Path("old.ppt").touch()
    causes = {"scan.pdf": "OCR", "locked.pdf": "password", "cut.pptx": "damaged", "old.ppt": "save it as"}
    causes["absent.md"] = "No such file"
    assert glossary(*map(Path, causes), Path("good.docx")) == 1
    out, err = capsys.readouterr()
    assert "Clausius" in out.splitlines()
    for line, (name, cause) in zip(err.splitlines()[:-1], causes.items(), strict=True):
        assert name in line and cause in line


def test_an_edited_glossary_is_never_overwritten(tmp_path):
    write_docx(source := tmp_path / "a.docx")
    glossary(source, output=(output := tmp_path / "terms.txt"), limit=3)
    with pytest.raises(CaptiondError, match="exists"):
        glossary(source, output=output)
    assert len(output.read_text().splitlines()) == 3


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "wordfreq", None)
    with pytest.raises(CaptiondError, match=r"captiond\[documents\]"):
        glossary(Path("a.md"))


PIECES = [
    *" ".join(LINES).split(),
    "van",
    "C#",
    "1,3-diene",
    "Nguyen=win",
    "x:2",
    "#",
    "\n",
    "-\n",
    '"',
    "é\u0301",
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=6), max_size=30), st.sampled_from([" ", ""]))
def test_a_draft_reads_back_as_the_same_terms(pieces, space):
    terms = draft([space.join(pieces)])
    assert [term.text for term in parse_glossary("\n".join(terms))] == terms


def test_a_name_too_long_for_a_glossary_is_left_out():
    assert parse_glossary("\n".join(draft(["said " + "Zxq" * 14 + (" Z" + "qx" * 20) * 4])))


def test_the_command_prints_only_terms(tmp_path):
    write_pptx(tmp_path / "week 1.pptx")
    command = [sys.executable, "-m", "captiond", "glossary", "week 1.pptx", "--limit", "4"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert len(parse_glossary(result.stdout)) == 4 and "--limit" in result.stderr
