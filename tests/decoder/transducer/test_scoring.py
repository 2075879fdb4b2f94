"""A language model and a glossary inside the transducer search."""

import random

import numpy as np
import pytest

from captiond.decoder.config import Beam, Greedy
from captiond.decoder.factory import open_search
from captiond.decoder.scoring.context import ScoringContext, ScoringWeights
from captiond.decoder.scoring.language_model import LanguageModel
from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from tests.support import tiny
from tests.support.transducers import FRAME_SECONDS, RNNT, TDT, ScriptedTransducer, search_with

every_head = pytest.mark.parametrize("durations", [RNNT, TDT], ids=["rnnt", "tdt"])

# After "we", it prefers "waive" to "wave"; anywhere else, the reverse.
ARPA = """\\data\\
ngram 1=10
ngram 2=1

\\1-grams:
-2\t<unk>
-99\t<s>\t0
-1\t</s>
-1\twe\t0
-1\twave
-2\twaive
-1\tthe
-1\tsecond
-1\tlaw
-1\tmeasure

\\2-grams:
-0.1\twe waive

\\end\\
"""


@pytest.fixture(scope="module")
def model(folder):
    return load_recogniser(RecognitionOptions(str(folder), precision="float32")).model


def encode(model, samples):
    encoder = model.encoder("file")
    return np.concatenate([step.settled for step in encoder.feed(samples) + encoder.finish()])


def hear(model, frames, scoring, chunks=1):
    search = open_search(model.alphabet, Beam(), frame_seconds=FRAME_SECONDS, transducer=model.transducer)
    search.set_scoring(scoring)
    emissions = [emission for chunk in np.array_split(frames, chunks) for emission in search.advance(chunk)]
    return "".join(model.alphabet.pieces[emission.id] for emission in emissions + search.commit()).strip()


def irrelevant_terms(alphabet, count):
    """Made of the model's own pieces, so that it can spell them and they begin like its words."""
    choices = random.Random(0).choices
    pieces = [piece.strip().lower() for piece in alphabet.pieces if len(piece.strip()) > 1]
    return [Term("".join(choices(pieces, k=4))) for _ in range(count)]


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_rising_alpha_pulls_the_text_toward_the_language_model(model, tmp_path, case):
    arpa = tmp_path / "tiny.arpa"
    words = ("we", "wave", "waive", "the", "second", "law", "measure")
    text = ARPA
    for word in words:
        text = text.replace(word, case(word))
    arpa.write_text(text)
    language_model, frames = LanguageModel(arpa), encode(model, tiny.samples_of(tiny.HOMOPHONE))
    scorings = [
        ScoringContext(model.alphabet, language_model, weights=ScoringWeights(alpha=alpha, beta=0))
        for alpha in (0, 0.1, 1.5, 2)
    ]
    heard = [hear(model, frames, scoring) for scoring in scorings]
    assert heard == ["We wave the second law."] * 2 + ["We waive the second law."] * 2
    assert hear(model, encode(model, tiny.samples_of(tiny.SENTENCE)), scorings[2]) == tiny.SENTENCE_TEXT


@pytest.mark.parametrize("term", ["waive", "waive the second law"])
def test_a_glossary_rescues_a_word(model, term):
    frames = encode(model, tiny.samples_of(tiny.HOMOPHONE))
    assert hear(model, frames, None) == "We wave the second law."
    assert (
        hear(model, frames, ScoringContext(model.alphabet, terms=[Term(term)]), chunks=9)
        == "We waive the second law."
    )


def test_credit_for_a_term_that_is_not_finished_is_taken_back(model):
    scoring = ScoringContext(
        model.alphabet, terms=[Term("waive the second engine"), Term("waive the second law today")]
    )
    samples = tiny.samples_of(tiny.HOMOPHONE)
    spoken = encode(model, samples)[: len(samples) // model.frame_samples]  # without the encoder's padding
    assert hear(model, spoken, scoring) == "We wave the second law."


def test_irrelevant_terms_change_nothing_in_speech_silence_hum_or_noise(model):
    scoring = ScoringContext(model.alphabet, terms=irrelevant_terms(model.alphabet, 500))
    frames = encode(model, tiny.samples_of(tiny.LECTURE))
    assert hear(model, frames, scoring) == hear(model, frames, None)
    seconds = np.arange(80_000, dtype=np.float32) / 16_000
    noise = np.random.default_rng(0).standard_normal(len(seconds), np.float32) / 300
    for samples in (0 * seconds, np.sin(2 * np.pi * 50 * seconds) / 30, noise):
        frames = encode(model, samples)
        assert hear(model, frames, scoring) == hear(model, frames, None)


def biased(network, *terms, decoding=Beam()):  # noqa: B008
    search = search_with(network, decoding)
    search.set_scoring(ScoringContext(network.alphabet, terms=[Term(term) for term in terms]))
    return search


@every_head
def test_a_term_is_rescued_from_outside_the_likeliest_tokens(durations):
    odds = {f" {letter}": 0.1 for letter in "abcdefgh"} | {" entropy": 1e-3}
    network = ScriptedTransducer(list(odds), durations, lambda frame, text: None if text else odds)
    search = biased(network, "entropy", decoding=Beam(2))
    assert network.text(search.advance(network.frames(2)) + search.commit()) == " entropy"


@every_head
def test_a_term_may_fall_behind_by_as_much_as_it_will_earn(durations):
    cues = {(0, ""): {" a": 1, " t": 1e-5}, (1, " t"): {"hermodynamics": 1}}
    network = ScriptedTransducer(
        [" a", " t", "hermodynamics"], durations, lambda *cue: cues.get(cue), unlikely=0
    )
    search = biased(network, "thermodynamics")
    assert network.text(search.advance(network.frames(3)) + search.commit()) == " thermodynamics"


@every_head
def test_the_start_of_a_term_is_not_committed_during_a_silence(durations):
    cues = {(0, ""): {"": 0.9, " thermo": 0.1}}
    network = ScriptedTransducer([" thermo", "dynamics"], durations, lambda *cue: cues.get(cue), unlikely=0)
    search = biased(network, "thermodynamics")
    assert search.advance(network.frames(60)) + search.commit() == []


@every_head
def test_a_glossary_that_arrives_within_a_phrase_knows_its_start(durations):
    cues = {(0, ""): {" black": 1}, (2, " black"): {" whole": 0.9, " hole": 0.1}}
    network = ScriptedTransducer(
        [" black", " whole", " hole"], durations, lambda *cue: cues.get(cue), unlikely=0
    )
    frames, scoring = network.frames(4), ScoringContext(network.alphabet, terms=[Term("black hole")])
    for cut in (1, 3):
        search = search_with(network, Beam())
        emissions = search.advance(frames[:cut])
        search.set_scoring(scoring)
        assert network.text(emissions + search.advance(frames[cut:]) + search.commit()) == " black hole"


def test_greedy_search_refuses_a_scoring():
    with pytest.raises(UsageError, match="--decoding beam"):
        biased(ScriptedTransducer([" a"], RNNT, None), "a", decoding=Greedy())
