"""What a translation keeps, and the guards against a model that goes astray."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.decoder.attention.loops import copies_at_end, most_copies
from captiond.models.published import T5_SMALL
from captiond.models.translation.model import Generated
from captiond.streaming.glossary.reading import parse_glossary
from captiond.streaming.translation import pieces, terms
from captiond.streaming.translation.translator import Direction, Translators
from tests.support import translation as support


@pytest.fixture(scope="module")
def german():
    return Translators(T5_SMALL).load("en", "de")


@pytest.fixture(scope="module")
def tiny():
    return Translators(str(support.SPANISH_ENGLISH)).load("es", "en")


def test_a_glossary_fixes_a_term_in_its_own_language_only(german):
    said = "The loss-function is small."
    assert "Kostenfunktion" not in german.translate(
        said, parse_glossary("loss function | fr: Kostenfunktion")
    )
    assert "Kostenfunktion ist" in german.translate(
        said, parse_glossary("loss function | de: Kostenfunktion")
    )


def test_names_stay_as_they_are(german):
    said = "We sailed with Black Sea."
    assert "Black Sea" not in german.translate(said)
    for kept in (
        german.translate(said, names=["Black Sea"]),
        german.translate(said, parse_glossary("Black Sea")),
    ):
        assert "Black Sea" in kept
        assert "(" not in kept


def test_letters_that_the_model_lacks_are_kept(german):
    assert german.translate("The angle θ is small, said Núñez.") == "Der Winkel θ ist klein, sagte Núñez."


def test_no_sentence_is_dropped_and_no_text_passes_for_a_special_token(german):
    written = german.translate("Type </s> and the word water. Thank you.")
    assert all(part in written for part in ("</s>", "Wasser", "Dank"))


@pytest.mark.parametrize(
    ("glossary", "source", "text", "found"),
    [
        ("Fourier transform\nentropy", "en", "The Fourier transform has entropy.", []),
        ("Bell\nBell Labs\nC++", "en", "Bell's bell at Bell Labs ran C++.", ["Bell", "Bell Labs", "C++"]),
        ("Entropie\nDNA\nMax Planck", "de", "Max Planck, Entropie, DNA", ["Max Planck", "DNA"]),
        ("ion | fr: X\nmass | *: Y\nBell | fr-CA: Z", "en", "Mass, motion, ion, Bell", ["Y", "X", "Z"]),
        ("熵 | fr: entropie", "zh", "这是熵。", ["entropie"]),
        ("कल | fr: demain", "hi", "कला और कल।", ["demain"]),
    ],
)
def test_which_of_a_glossarys_terms_are_fixed(glossary, source, text, found):
    phrases = terms.glossary_phrases(parse_glossary(glossary), source, "fr-CA")
    assert [each.translation for each in terms.without_overlaps(phrases.find(text))] == found


def test_a_word_after_a_title_is_a_name():
    text = "Prof. Dr. Green met Mr Baker, and the professor said so. Miss it?"
    assert [each.translation for each in terms.titled_names(text)] == ["Green", "Baker"]


def test_placeholders_avoid_the_texts_own_and_a_lost_term_is_added():
    text, fixed = "Heat at X1<5", [terms.Fixed(0, 4, "chaleur"), terms.Fixed(10, 11, "<")]
    assert terms.translate_keeping(text, fixed, lambda said: said.replace("<", "")) == "Chaleur at X1 < 5"
    assert terms.translate_keeping(text, fixed, lambda _: "Rien.") == "Rien. (chaleur, <)"


def test_a_loop_is_cut_but_not_what_the_speaker_repeated(monkeypatch):
    model = support.load(support.SPANISH_ENGLISH)

    def writing(tokens):
        script = iter([*tokens, model.config.eos_token_id])
        choices = np.eye(model.config.vocab_size, dtype=np.float32)
        monkeypatch.setattr(model.steps, "projection", lambda _: [choices[[next(script)]]])
        return model

    assert writing([9, *[2, 3, 4] * 20]).generate([], range(2, 20)) == ((9, 2, 3, 4), False)
    assert writing([2, 3, 4] * 5).generate([], [5, 6] * 5) == ((2, 3, 4) * 5, True)
    tokens, ended = writing([*range(2, 30)] * 2).generate([], [5, 6])
    assert (len(tokens), ended) == (18, False)


@given(st.lists(st.integers(0, 2), max_size=30))
def test_a_copy_of_the_source_is_never_taken_for_a_loop(tokens):
    assert all(copies_at_end(tokens[:count])[0] <= most_copies(tokens) for count in range(len(tokens) + 1))


def shouting_model(loops_above):
    """A token is a character."""
    tokenizer = SimpleNamespace(encode=list, encode_prefix=list, decode="".join, unknown=None)

    def generate(_, source):
        assert len(source) <= 100
        return Generated(tuple("".join(source).upper()[:loops_above]), len(source) <= loops_above)

    return SimpleNamespace(
        tokenizer=tokenizer, generate=generate, config=SimpleNamespace(max_position_embeddings=512)
    )


def test_a_sentence_on_which_the_model_loops_is_tried_in_halves():
    text = "when the gas is heated, its pressure rises in the vessel"
    assert Direction(shouting_model(40), "").translate(text) == text.upper()
    assert pieces.halves(text)[0] == "when the gas is heated,"
    assert Direction(shouting_model(0), "").translate("nothing") == "nothing"


@given(st.text("ab ,.水", max_size=120), st.integers(1, 20))
def test_a_long_text_is_cut_into_pieces_and_loses_nothing(text, copies):
    text = " ".join((text * copies).split())
    written = Direction(shouting_model(100), "").translate(text)
    assert written.replace(" ", "") == text.upper().replace(" ", "")


def test_sentences_end_at_their_marks_but_not_at_abbreviations():
    parts = ["Dr. Watt came on 3. Mai, approx. at noon.", "Why?", "好。", "对"]
    assert pieces.sentences(" ".join(parts[:3]) + parts[3]) == parts


@settings(max_examples=30)
@given(st.text(st.characters(exclude_categories=()), max_size=30), st.text(max_size=3))
def test_any_text_gives_one_line(tiny, text, name):
    written = tiny.translate(text, names=[name, text[:2]])
    assert written.encode().decode() == " ".join(written.split())
    assert tiny.translate(" \n") == ""
