import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.decoder.scoring.context import ScoringContext
from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError
from captiond.streaming.glossary.reading import MAX_BYTES, MAX_TERMS, parse_glossary, read_glossary
from captiond.streaming.text.respelling import TermIndex
from tests.support.ctc import LETTERS

TEXT = "Schrödinger\n\nGibbs free energy: 2\nNguyen = win\n"
TERMS = (Term("Schrödinger"), Term("Gibbs free energy", 2), Term("Nguyen", 1, ("win",)))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("  Gibbs \N{NO-BREAK SPACE} energy ", [Term("Gibbs energy")]),
        ("Nguyen = win, n win : 1.5", [Term("Nguyen", 1.5, ("win", "n win"))]),
        ("Nguyen=win", [Term("Nguyen", 1, ("win",))]),
        ("Nguyen =", [Term("Nguyen")]),
        ("entropy:2", [Term("entropy", 2)]),
        ("entropy,2", [Term("entropy", 2)]),
        ("entropy\t0.5", [Term("entropy", 0.5)]),
        ("entropy;0,5", [Term("entropy", 0.5)]),
        ('"entropy","2"', [Term("entropy", 2)]),
        ("entropy,,", [Term("entropy")]),
        ("entropy, enthalpy", [Term("entropy"), Term("enthalpy")]),
        ('"King, Jr."', [Term("King, Jr.")]),
        ('"King, Jr.",3', [Term("King, Jr.", 3)]),
        ('"Nguyen = win, nwin: 2"', [Term("Nguyen", 2, ("win", "nwin"))]),
        ('"the ""black box"""', [Term('the "black box"')]),
        ("King, Jr.;3", [Term("King, Jr.", 3)]),
        ("```csv", []),
        ("John 3:16", [Term("John 3:16")]),
        ("1,3-butadiene", [Term("1,3-butadiene")]),
        ("Apollo 13: 2", [Term("Apollo 13", 2)]),
        ("C#", [Term("C#")]),
        ("- entropy", [Term("entropy")]),
        ("12. entropy", [Term("entropy")]),
        ("# week 1", []),
        ("Term,Weight\nentropy,2\nterm", [Term("entropy", 2), Term("term")]),
        ("entropy\nentropy", [Term("entropy")]),
    ],
)
def test_a_line(line, expected):
    assert list(parse_glossary(line)) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(tmp_path, encoding, newline):
    path = tmp_path / "terms.txt"
    path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_glossary(path) == TERMS


@pytest.mark.parametrize("text", ["", "é", "Øre", "北京", "λ\nβ\nΔG\n±\n∂", "Đặng\nŁukasz\nЩи\nmRNA"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_short_and_mixed_lists_are_not_misread(tmp_path, text, encoding):
    path = tmp_path / "terms.txt"
    path.write_bytes(text.encode(encoding))
    assert [term.text for term in read_glossary(path)] == text.split()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("heat: 9", "use 0 to 5"),
        ("heat: -1", "use 0 to 5"),
        ("= win", "no term"),
        ("2,heat", "weight last"),
        ("word " * 30, "one term on each"),
    ],
)
def test_a_wrong_line_is_named(tmp_path, line, message):
    path = tmp_path / "terms.txt"
    path.write_text(f"entropy\n{line}\n")
    with pytest.raises(UsageError, match=rf"terms\.txt: line 2: .*{message}"):
        read_glossary(path)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "No such file"),
        (os.mkdir, "not a file"),
        (os.mkfifo, "not a file"),
        (lambda path: path.write_bytes(b"PK\x03\x04\x14\0\0\0\x08\0" + bytes(range(256))), "not plain text"),
        (lambda path: path.write_bytes(b"{\\rtf1 entropy}"), "not plain text"),
        (lambda path: path.write_bytes(b"a\n" * MAX_BYTES), "over 1,000,000 bytes"),
        (lambda path: path.write_text("".join(f"t{n}\n" for n in range(MAX_TERMS + 1))), "over 20,000 terms"),
    ],
)
def test_what_is_not_a_glossary_is_refused(tmp_path, make, message):
    make(tmp_path / "terms")
    with pytest.raises(UsageError, match=message):
        read_glossary(tmp_path / "terms")


def test_the_most_terms_allowed_are_all_read():
    assert len(parse_glossary("".join(f"term {n}\n" for n in range(MAX_TERMS)))) == MAX_TERMS


@settings(max_examples=300)
@given(
    st.binary(max_size=60)
    | st.text(st.sampled_from("ab1.,;:=\"# \t\n-'é") | st.characters()).map(
        lambda text: text.encode(errors="replace")
    )
)
def test_any_file_gives_usable_terms_or_a_one_line_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed-glossary"
    path.write_bytes(data)
    try:
        terms = read_glossary(path)
    except UsageError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(term.text and term.text == " ".join(term.text.split()) for term in terms)
        assert set(ScoringContext(LETTERS, terms=terms).unspellable) <= {term.text for term in terms}
        TermIndex(terms)
