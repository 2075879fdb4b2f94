"""What a glossary and a language model do to the CTC search."""

import gzip
import itertools
import math
import random
import string
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.decoder.config import Beam, Greedy
from captiond.decoder.factory import open_search
from captiond.decoder.scoring.context import DEFAULT_WEIGHTS, ScoringContext, ScoringWeights
from captiond.decoder.scoring.language_model import LanguageModel
from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Alphabet
from captiond.errors import ModelError, UsageError
from tests.support.ctc import LETTERS, frames_of, run, spoken, text_of

NGRAMS = Path(__file__).parents[2] / "fixtures" / "ngrams"
ARPA = NGRAMS / "lecture.arpa"
PIECES = Alphabet(
    (
        " We",
        " we",
        " see",
        " sea",
        " se",
        "e",
        "a",
        " the",
        " The",
        ",",
        ".",
        " win",
        " N",
        "gu",
        "yen",
        "guy",
        "en",
        "",
    ),
    blank=17,
)


@pytest.fixture(scope="module")
def trigram():
    return LanguageModel(ARPA)


def start(*terms, lm=None, alphabet=LETTERS, width=32, weights=DEFAULT_WEIGHTS):
    terms = [term if isinstance(term, Term) else Term(term) for term in terms]
    search = open_search(alphabet, Beam(width), frame_seconds=0.02)
    search.set_scoring(ScoringContext(alphabet, lm, terms, weights))
    return search


def hear(speech, *terms, alphabet=LETTERS, **settings):
    logits = spoken(speech) if isinstance(speech, str) else speech
    return text_of(run(start(*terms, alphabet=alphabet, **settings), logits), alphabet)


def write_arpa(path, words):
    unigrams = "".join(f"-1.0\t{word}\t-0.1\n" for word in ["<unk>", "<s>", "</s>", *words])
    header = f"\\data\\\nngram 1={len(words) + 3}\nngram 2=1\n\n"
    path.write_text(f"{header}\\1-grams:\n{unigrams}\n\\2-grams:\n-0.5\t<s> {words[0]}\n\n\\end\\\n", "utf-8")
    return path


def test_a_term_is_rescued_from_a_token_that_plain_search_would_not_try():
    assert hear("ASK CHAKRAB[OA8]RTI NOW", "Chakrabarti") == "ASK CHAKRABARTI NOW"


def test_credit_is_paid_before_pruning_so_a_beam_of_one_can_follow_a_term():
    assert hear("[CK0.5]W[OA0.5]ME", "Kwame", width=1) == "KWAME"


@pytest.mark.parametrize(
    "speech", ["CHAKRAB[OA1]RN ", "CHAKRAB[OA1]R", "CHAKRAB[OA1]RTIN", "ACHAKRAB[OA1]RTI"]
)
def test_credit_is_taken_back_unless_the_whole_word_is_the_term(speech):
    assert "BOR" in hear(speech, "Chakrabarti")


def test_clear_speech_outweighs_a_term():
    assert hear("THE W[AO8]RD", "word") == "THE WARD"


def test_the_weight_scales_the_bonus():
    assert hear("W[AO8]RD", Term("word", weight=3)) == "WORD"
    assert hear("W[AO1]RD", Term("word", weight=0)) == "WARD"


def test_a_long_phrase_has_a_limited_bonus():
    phrase = "the second law of thermodynamics"
    assert hear("THE SECOND L[OA9]W OF THERMODYNAMICS", phrase) == phrase.upper()
    assert hear("THE SECOND L[OA9]W [AO9]F THERMODYNAMICS", phrase) == "THE SECOND LOW AF THERMODYNAMICS"


def test_a_phrase_is_favoured_only_as_a_whole():
    assert hear("GI[PB3]S ENERGY", "Gibs energy") == "GIBS ENERGY"
    assert hear("GI[PB3]S ENTERED", "Gibs energy") == "GIPS ENTERED"
    assert hear("GI[PB1]S", "Gibs energy") == "GIPS"


def test_a_term_is_found_inside_a_phrase_that_fails():
    terms = "new york times", "york minster", "new"
    assert hear("NEW YORK M[AI5]NSTER", *terms) == "NEW YORK MINSTER"
    assert hear("N[OE2]W YORK CITY", *terms) == "NEW YORK CITY"
    assert hear("OLD Y[AO2]RK CITY", "old york times", "old yark times", "york") == "OLD YORK CITY"


def test_a_term_does_not_loop_but_can_be_said_twice():
    assert hear("PH [_P3][_H3] IS P[AH3]", Term("pH", weight=5)) == "PH IS PH"
    assert hear("PH PH PH", Term("pH", weight=5)) == "PH PH PH"


def test_a_possessive_counts_as_the_term():
    assert hear("KW[OA3]ME'S LAW", "Kwame") == "KWAME'S LAW"


@pytest.mark.parametrize("pieces", [("gu", "yen"), ("guy", "en")])
def test_any_split_into_pieces_counts(pieces):
    doubts = [{" win": 0, " N": -1}, *({"_": 0, piece: -1} for piece in pieces), "."]
    assert hear(frames_of(PIECES, *doubts), alphabet=PIECES) == "win."
    assert hear(frames_of(PIECES, *doubts), "NGUYEN", alphabet=PIECES) == "Nguyen."


def test_accents_hyphens_and_sounds_like_forms_are_spelled_as_the_model_can():
    assert hear("SCHR[UO4]DINGER", "Schrödinger") == "SCHRODINGER"
    assert hear("NAV[EI4]ER STOKES", "Navier\N{EN DASH}Stokes") == "NAVIER STOKES"
    assert hear("OIL[AE3]R", Term("Euler", sounds_like=("oiler",))) == "OILER"


def test_terms_that_cannot_be_spelled_are_reported():
    terms = [Term(text) for text in ("H2O", "Łukasz", "北京", "C++", "C#", "?!", "U.S.")]
    scoring = ScoringContext(LETTERS, terms=[*terms, Term("CO2", sounds_like=("c o two",))])
    assert scoring.unspellable == ("H2O", "北京", "C++", "C#", "?!")


def test_ten_thousand_irrelevant_terms_leave_ordinary_words_alone():
    draw = random.Random(0)
    terms = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(5, 12))) for _ in range(10_000)]
    logits = spoken("HEAT FLOWS FROM THE WARMER BODY TO THE COLDER ONE SAID KW[OA1]ME")
    logits = np.maximum(logits, np.random.default_rng(0).normal(-12, 2, logits.shape))
    assert hear(logits, *terms, "Kwame") == "HEAT FLOWS FROM THE WARMER BODY TO THE COLDER ONE SAID KWAME"


def test_a_long_glossary_gives_each_term_less():
    others = [f"z{'z' * (n % 50)} {'y' * (n // 50 + 1)}" for n in range(2500)]
    assert hear("KW[OA4]ME", "Kwame", *others[:400]) == "KWAME"
    assert hear("KW[OA4]ME", "Kwame", *others) == "KWOME"


def test_a_glossary_conjures_nothing_from_doubtful_silence(trigram):
    logits = np.full((500, len(LETTERS.pieces)), -6, np.float32)
    logits[:, LETTERS.blank] = 0
    logits[:, :-1] -= 3
    assert hear(logits, "entropy", "a", "second law", lm=trigram) == ""


def test_the_scoring_can_change_in_the_middle_of_a_term():
    search = start("other")
    emissions = search.advance(spoken("ASK CHAKRA"))
    search.set_scoring(ScoringContext(LETTERS, terms=[Term("Chakrabarti")]))
    emissions += search.advance(spoken("B[OA4]RTI OR CHAKRAB[OA4]R"))
    search.set_scoring(None)
    assert text_of(emissions + run(search, spoken("TI"))) == "ASK CHAKRABARTI OR CHAKRABORTI"


def test_a_new_scoring_judges_tokens_that_are_still_in_dispute():
    search = start("other")
    emissions = search.advance(spoken("ASK KW[OA2]M"))
    search.set_scoring(ScoringContext(LETTERS, terms=[Term("Kwame")]))
    assert text_of(emissions + run(search, spoken("E"))) == "ASK KWAME"


def test_the_language_model_does_not_hold_a_term_against_a_speaker(trigram):
    slight, heavy = Term("sheat", weight=0.01), ScoringWeights(unknown_word=-40)
    assert hear("THE SHE[AE8]T", lm=trigram, weights=heavy) == "THE SHEET"
    assert hear("THE SHE[AE8]T", slight, lm=trigram, weights=heavy) == "THE SHEAT"


def test_a_commit_ends_the_word_for_the_scoring_and_for_the_next_one():
    for swap in (False, True):
        search = start("Kwame")
        emissions = run(search, spoken("ASK"))
        if swap:
            search.set_scoring(ScoringContext(LETTERS, terms=[Term("Kwame")]))
        assert text_of(emissions + run(search, spoken("KW[OA3]ME"))) == "ASKKWAME"


def test_greedy_search_refuses_a_scoring():
    with pytest.raises(UsageError, match="needs beam search"):
        open_search(LETTERS, Greedy(), frame_seconds=0.02).set_scoring(ScoringContext(LETTERS))


@given(seed=st.integers(0, 2**32 - 1), cuts=st.lists(st.integers(0, 200), max_size=8))
def test_any_split_gives_the_same_emissions(trigram, seed, cuts):
    logits = np.random.default_rng(seed).normal(0, 5, (200, len(LETTERS.pieces))).astype(np.float32)
    search, emissions = start("the sea", "tea", lm=trigram, width=6), []
    for chunk in np.split(logits, sorted(cuts)):
        emissions += search.advance(chunk)
        search.peek(logits[:10])
    assert emissions + search.commit() == run(start("the sea", "tea", lm=trigram, width=6), logits)


def test_output_is_pulled_toward_the_model_as_alpha_rises(trigram):
    said = ["WE", "SEE", "THE", "WET", "SHEET"]
    draw = random.Random(0)
    clips = [
        " ".join(f"[{draw.choice('BDKM')}{word[0]}{draw.uniform(0, 9):.1f}]{word[1:]}" for word in said)
        for _ in range(12)
    ]
    known = [
        sum(
            word in said
            for clip in clips
            for word in hear(clip, lm=trigram, weights=ScoringWeights(alpha=alpha)).split()
        )
        for alpha in (0, 0.2, 0.5, 1.2)
    ]
    assert known[0] == 0 < known[1] < known[2] < known[3] == 60


@pytest.mark.parametrize(
    ("before", "log10_odds"),
    [
        ("", -1.7 + 1.9),
        ("WE ", -0.05 + 0.2 + 0.5 + 1.9),
        ("SHEET THE ", -0.6 - 1.7 + 0.5),
        ("SEE THE ", -2.9 + 0.1),
    ],
    ids=["unigram", "sentence start", "bigram", "trigram"],
)
def test_the_model_outweighs_exactly_its_share_of_the_sound(trigram, before, log10_odds):
    """`log10_odds` is how much likelier the model finds "see" than "sea" there."""
    favoured, other = "EA" if log10_odds > 0 else "AE"
    pull = DEFAULT_WEIGHTS.alpha * math.log(10) * abs(log10_odds)
    for doubt, winner in ((pull - 0.02, favoured), (pull + 0.02, other)):
        assert hear(f"{before}SE[{other}{favoured}{doubt}]", lm=trigram) == f"{before}SE{winner}"


def test_beta_pays_for_each_word(trigram):
    speech = "THE SEA [_A1]"
    assert hear(speech, lm=trigram, weights=ScoringWeights(beta=0)) == "THE SEA"
    assert hear(speech, lm=trigram, weights=ScoringWeights(beta=5)) == "THE SEA A"


def test_an_unfinished_word_is_judged_by_what_it_can_become(trigram):
    assert hear("[JS2]HEET", lm=trigram, width=1) == "SHEET"


def test_a_word_that_the_model_lacks_is_kept_if_it_is_clear_or_a_term(trigram):
    assert hear("THE ENTROPY RISES", lm=trigram) == "THE ENTROPY RISES"
    assert hear("THE SHE[AE1]T", lm=trigram) == "THE SHEET"
    assert hear("THE SHE[AE1]T", "sheat", lm=trigram) == "THE SHEAT"


def test_two_words_that_the_model_lacks_are_not_run_together(trigram):
    assert hear("HARRY[ _3]TOWN", lm=trigram) == "HARRY TOWN"
    assert hear("HARRY[_ 3]TOWN", lm=trigram) == "HARRYTOWN"


def test_a_small_model_objects_less_to_unknown_words_than_a_large_one(tmp_path):
    words = ["".join(letters) for letters in itertools.product("bcdfghjklmnpqrstv", repeat=4)]
    small, large = (LanguageModel(write_arpa(tmp_path / "lm", ["heat", *words[:n]])) for n in (100, 70_000))
    assert hear("HEA[PT7]", lm=small) == "HEAP"
    assert hear("HEA[PT7]", lm=large) == "HEAT"


def test_case_and_punctuation_neither_count_nor_change(tmp_path):
    upper = tmp_path / "upper.arpa"
    lines = ARPA.read_text().splitlines(keepends=True)
    text = "".join(line.upper() if line.startswith("-") else line for line in lines)
    upper.write_text(text.replace("<S>", "<s>").replace("</S>", "</s>").replace("<UNK>", "<unk>"))
    logits = frames_of(PIECES, " We", ",", {" sea": 0, " see": -2}, " The", " se", {"e": 0, "a": -2}, ".")
    assert hear(logits, alphabet=PIECES) == "We, sea The see."
    for model in map(LanguageModel, (ARPA, upper)):
        assert hear(logits, alphabet=PIECES, lm=model) == "We, see The sea."
        assert hear("WE SE[AE2] THE SE[EA2]", lm=model) == "WE SEE THE SEA"


@pytest.mark.parametrize("name", ["lecture.arpa", "lecture.probing", "lecture.trie"])
def test_binary_gzipped_and_arpa_forms_give_the_same_output(tmp_path, trigram, name):
    packed = tmp_path / "model.gz"
    packed.write_bytes(gzip.compress((NGRAMS / name).read_bytes()))
    logits = np.random.default_rng(0).normal(0, 3, (400, len(LETTERS.pieces))).astype(np.float32)
    expected = run(start(lm=trigram), logits)
    assert expected != run(start(), logits)
    for path in (NGRAMS / name, packed):
        assert run(start(lm=LanguageModel(path)), logits) == expected


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ([chr(100 + token) for token in range(70, 1024)], "NeMo's token-coded"),
        (["▁the", "▁a", "ing"], "pieces of words"),
        (["17", "204", "5"], "token numbers"),
    ],
)
def test_a_model_of_tokens_is_refused_with_the_reason(tmp_path, words, reason):
    with pytest.raises(ModelError, match=f"{reason}.*whole words"):
        LanguageModel(write_arpa(tmp_path / "tokens.arpa", words))


@pytest.mark.parametrize(
    "contents",
    [
        None,
        b"",
        b"a list\nof words\n",
        bytes(range(256)),
        ARPA.read_bytes()[:300],
        gzip.compress(ARPA.read_bytes())[:100],
        (NGRAMS / "lecture.probing").read_bytes()[:200],
        (NGRAMS / "wordless.probing").read_bytes(),
        b"\\data\\\nngram 1=3\n\n\\1-grams:\n-1\t<s>\n-1\t</s>\n-1\tword\n\n\\end\\\n",
    ],
    ids=["missing", "empty", "text", "bytes", "cut", "cut gzip", "cut binary", "no words", "unigrams"],
)
def test_an_unusable_model_gets_one_line_with_its_name_and_a_remedy(tmp_path, contents):
    path = tmp_path / "course.lm"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(ModelError, match=r"^[^\n]*course\.lm[^\n]*; [^\n]*$") as caught:
        LanguageModel(path)
    assert ".cc" not in str(caught.value)
