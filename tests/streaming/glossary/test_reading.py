import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.decoder.scoring.context import ScoringContext
from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError
from captiond.streaming.glossary.reading import (
    MAX_BYTES,
    MAX_TERMS,
    parse,
    parse_glossary,
    read_glossary,
    with_term,
)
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
        ("entropy,1E+00", [Term("entropy")]),
        ("entropy,n/a\nheat;#DIV/0!", [Term("entropy"), Term("heat")]),
        ("2,heat", [Term("heat", 2)]),
        ("heat,2,week 3", [Term("heat", 2)]),
        ("weight\nmass\nword", [Term("weight"), Term("mass"), Term("word")]),
        (
            "Token\nVocabulary\nword, clause",
            [Term("Token"), Term("Vocabulary"), Term("word"), Term("clause")],
        ),
        ("terms\nmass", [Term("mass")]),
        ("`E=mc2` = e equals m c squared : 2", [Term("E=mc2", 2, ("e equals m c squared",))]),
        ("`ratio: 2`", [Term("ratio: 2")]),
    ],
)
def test_a_line(line, expected):
    assert list(parse_glossary(line)) == expected


ROWS = "Schrödinger,,\nGibbs free energy,2,\nNguyen,1,win\n"
TABLES = {
    "clean": "Term,Weight,Sounds like\n" + ROWS,
    "title": "Heat report,,\n,,\nTerm,Weight,Sounds like\n" + ROWS,
    "title that could be a heading": "Glossary\n\nTERM ,WEIGHT (0-5),sounds_like\n" + ROWS,
    "units": "Term,Weight,Sounds like\n(text),(0 to 5),\n,-,\n" + ROWS,
    "total": "Term,Weight,Sounds like\n" + ROWS + ",,\nTotal,17,\n",
    "joined exports": ("Term,Weight,Sounds like\n" + ROWS) * 2,
    "odd weights": "Term,Weight,Sounds like\nSchrödinger,#DIV/0!\nGibbs free energy,2E+00,-\nNguyen,n/a,win",
    "weight first": "Weight;Term;Sounds like\n#N/A;Schrödinger;\n2,0;Gibbs free energy;\n1;Nguyen;win\n",
    "definitions": 'Term,Definition,Weight\nSchrödinger,"A wave; or,\n3 cats"\n'
    "Gibbs free energy,G = H,2\nNguyen = win,A name",
    "tabs, in German": "sep=\t\nBegriff\tGewicht\tAussprache\n" + ROWS.replace(",", "\t"),
    "lines typed below": "Term,Weight\nSchrödinger,1\n# week 2\nGibbs free energy: 2\nNguyen = win,\n",
    "one column": "Heat, week 3\n\nTerm\n" + TEXT,
}


@pytest.mark.parametrize("name", TABLES)
def test_a_spreadsheet_gives_the_same_terms_as_a_list(name):
    assert parse_glossary(TABLES[name]) == TERMS


@pytest.mark.parametrize(
    ("row", "message"), [("heat,high", "'high' is not a number"), ('"heat,2\nwork,1', "never closed")]
)
def test_a_wrong_row_is_named(row, message):
    with pytest.raises(UsageError, match=f"line 4: .*{message}"):
        parse_glossary(f'Term,Weight\n"free\nenergy",1\n{row}\n')


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Nguyen = win", 'every "win" is shown as "Nguyen"'),
        ("Term,Definition\nheat,Energy", "not used: Definition"),
        ("Week 3\nTerm,Weight\nheat,2", "Line 2 was read as the headings"),
    ],
)
def test_what_may_surprise_is_said(text, notice):
    (said,) = parse(text).notices
    assert notice in said


def test_a_clean_glossary_gets_no_notice():
    assert parse("# Week 3\nTerm,Weight,Sounds like\nH2O,2,h two o\nDvořák,,").notices == ()


@pytest.mark.parametrize(
    ("term", "encoding"),
    [("энтропия", "cp1251"), ("Dvořák", "cp1250"), ("ενέργεια", "cp1253"), ("熵", "gbk")],
)
def test_an_old_encoding_is_quoted_as_it_was_read(tmp_path, caplog, term, encoding):
    (path := tmp_path / "terms.txt").write_bytes(f"heat\n{term}\n".encode(encoding))
    read = read_glossary(path)[1].text
    assert f'"{read}"' in caplog.text and "save the file as UTF-8" in caplog.text


@pytest.mark.parametrize("tail", ["", "\n"])
def test_a_stray_zero_byte_changes_nothing(tmp_path, tail):
    (path := tmp_path / "terms.txt").write_text(TEXT.replace("\n", "\0\n", 1) + tail)
    assert read_glossary(path) == TERMS


@pytest.mark.parametrize(
    "text", ["", "heat", "heat\r\n", "Weight,Term\n2,heat\n", "Term,Definition\nheat,Energy"]
)
@pytest.mark.parametrize(
    "term", ["E=mc2", "#hashtag", "ratio: 2", "weight", "Term", "Smith, Jo", "1,3-diene", "- 1", "x" * 200]
)
def test_an_added_term_is_read_back_whole(text, term):
    longer = with_term(text, term)
    assert longer.startswith(text) and parse_glossary(longer) == (*parse_glossary(text), Term(term))
    assert with_term(longer, term) == longer


@pytest.mark.parametrize(("term", "message"), [("x" * 201, "at most 200"), ("#a`b", "cannot be written")])
def test_a_term_that_cannot_be_added_is_refused(term, message):
    with pytest.raises(UsageError, match=message):
        with_term("heat\n", term)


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
        ("word " * 50, "one term on each"),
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
        (lambda path: path.write_bytes("энтропия\n".encode("utf-16-le")), "save it as UTF-8"),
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
    st.sampled_from([b"", b"Term,Weight\n", b"Weight;Sounds like;Term\n"]),
    st.binary(max_size=60)
    | st.text(st.sampled_from("ab1.,;:=\"`# \t\n-'é") | st.characters()).map(
        lambda text: text.encode(errors="replace")
    ),
)
def test_any_file_gives_usable_terms_or_a_one_line_error(tmp_path_factory, headings, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed-glossary"
    path.write_bytes(headings + data)
    try:
        terms = read_glossary(path)
    except UsageError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(term.text and term.text == " ".join(term.text.split()) for term in terms)
        assert set(ScoringContext(LETTERS, terms=terms).unspellable) <= {term.text for term in terms}
        TermIndex(terms)


@pytest.mark.parametrize(
    ("text", "term"),
    [
        (
            "heat | de: Wärme | PT_br: calor, quentura",
            Term("heat", 1, (), (("de", "Wärme"), ("pt-BR", "calor, quentura"))),
        ),
        ("H2O = h two o : 2 |*:H2O", Term("H2O", 2, ("h two o",), (("*", "H2O"),))),
        ("`a | de: b` | fr: c", Term("a | de: b", 1, (), (("fr", "c"),))),
        ('"King, Jr. | de: King"', Term("King, Jr.", 1, (), (("de", "King"),))),
        ("Term;id;Translation (de);Translation fr\nheat;7;Wärme;-", Term("heat", 1, (), (("de", "Wärme"),))),
        ("Term,Weight\nheat | de: Wärme,2", Term("heat", 2, (), (("de", "Wärme"),))),
        ("Term,Weight\nheat | de: Wärme, Hitze", Term("heat", 1, (), (("de", "Wärme, Hitze"),))),
        ("P(A | B)", Term("P(A | B)")),
        ("a | bc: 2", Term("a | bc", 2)),
    ],
)
def test_a_term_can_have_translations_and_other_bars_stay(text, term):
    assert parse_glossary(text) == (term,)


def test_an_empty_translation_is_refused():
    with pytest.raises(UsageError, match="line 2: the translation after 'de' is empty"):
        parse_glossary("work\nheat | de:")
