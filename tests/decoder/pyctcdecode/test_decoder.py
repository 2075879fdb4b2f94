"""`captiond.decoder` as a replacement for pyctcdecode."""

import gzip
import json
import math
import subprocess
import sys
from multiprocessing.pool import ThreadPool

import kenlm
import numpy as np
import pytest

from captiond.decoder import build_ctcdecoder, has_kenlm
from captiond.errors import ModelError
from tests.decoder.pyctcdecode.parity_cases import ANSWERS, CASES, NGRAMS
from tests.support.ctc import LOWER_LETTERS, frames_of, spoken

RECORDED = json.loads(ANSWERS.read_text())["answers"]
LABELS = list(LOWER_LETTERS.pieces)
ARPA = NGRAMS / "lecture.arpa"
DOUBTFUL = spoken("we se[ae1] the [sh1]ea", LOWER_LETTERS)


def without_states(beams):
    return [(text, words, acoustic, combined) for text, _, words, acoustic, combined in beams]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_it_answers_as_pyctcdecode_did(case):
    ours, theirs = case.answer(build_ctcdecoder), RECORDED[case.name]
    assert (ours["text"], ours["count"]) == (theirs["text"], theirs["count"])
    assert [beam[:2] for beam in ours["beams"]] == [beam[:2] for beam in theirs["beams"]]
    np.testing.assert_allclose([b[2:] for b in ours["beams"]], [b[2:] for b in theirs["beams"]], 0, 1e-4)


def test_a_beam_is_a_five_tuple_of_plain_values():
    beams = build_ctcdecoder(LABELS).decode_beams(frames_of(LOWER_LETTERS, *"_wee a_"))
    assert beams == [("we a", None, [("we", (1, 4)), ("a", (5, 6))], 0.0, 0.0)]


def test_scores_stay_exact_over_a_long_input():
    logits = np.tile(np.log(np.array([[0.001, 0.999], [0.999, 0.001]], np.float32)), (20_000, 1))
    ((text, _, words, acoustic, _),) = build_ctcdecoder(["a"]).decode_beams(logits - 3)
    assert (text, words) == ("a" * 20_000, [(text, (1, 40_000))])
    shifted = (logits - 3)[0] - (logits - 3)[0].max()
    assert acoustic == pytest.approx(-40_000 * float(np.log(np.exp(shifted).sum())), abs=1e-4)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x + 7,
        lambda x: x.astype(np.float64),
        lambda x: x.astype(np.float16),
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: np.exp(x) / np.exp(x).sum(axis=1, keepdims=True),
    ],
    ids=["shifted", "float64", "float16", "column-major", "list", "probabilities"],
)
def test_any_form_of_the_same_scores_gives_the_same_beams(convert):
    decoder, given = build_ctcdecoder(LABELS), convert(DOUBTFUL)
    before = np.array(given)
    beams, expected = decoder.decode_beams(given), decoder.decode_beams(DOUBTFUL)
    assert {b[0]: b[3] for b in beams} == pytest.approx({b[0]: b[3] for b in expected}, abs=1e-5)
    np.testing.assert_array_equal(given, before)


def test_impossible_tokens_are_clipped_to_a_tiny_probability():
    logits = np.array([[-np.inf, 0]], np.float32)
    beams = build_ctcdecoder(["a"]).decode_beams(logits, token_min_logp=-50, beam_prune_logp=-50)
    assert [(beam[0], beam[3]) for beam in beams] == [("", 0), ("a", pytest.approx(math.log(1e-15)))]


def test_nothing_decodable_gives_an_empty_list():
    decoder, impossible = build_ctcdecoder(LABELS), np.full((3, len(LABELS)), -np.inf)
    assert decoder.decode_beams(impossible) == []
    assert decoder.decode_beams(DOUBTFUL, beam_prune_logp=1.0) == []
    assert decoder.decode(impossible) == ""


@pytest.mark.parametrize("frames", ["", "___"])
def test_silence_gives_an_empty_text(frames):
    assert build_ctcdecoder(LABELS).decode_beams(frames_of(LOWER_LETTERS, *frames)) == [("", None, [], 0, 0)]


@pytest.mark.parametrize(
    ("logits", "settings", "message"),
    [
        (np.zeros(29), {}, r"shape \(29,\); give \(frames, 29\)"),
        (np.zeros((1, 4, 29)), {}, "shape"),
        (np.zeros((4, 28)), {}, "shape"),
        (np.full((4, 29), "x"), {}, "dtype"),
        (np.vstack([np.zeros(29), [0] * 28 + [np.nan]]), {}, "NaN or infinity at frame 1"),
        (np.full((4, 29), np.inf), {}, "NaN or infinity"),
        (DOUBTFUL, {"beam_width": 0}, "beam_width"),
        (DOUBTFUL, {"token_min_logp": math.nan}, "token_min_logp"),
        (DOUBTFUL, {"hotwords": "sea"}, "give a list"),
        (DOUBTFUL, {"hotword_weight": math.inf}, "hotword_weight"),
    ],
)
def test_wrong_input_is_a_value_error_that_names_it(logits, settings, message):
    with pytest.raises(ValueError, match=message):
        build_ctcdecoder(LABELS).decode(logits, **settings)


@pytest.mark.parametrize(
    ("labels", "message"), [(["a", "a"], "duplicate"), (["▁a", " "], "space"), ([1, 2], "strings")]
)
def test_wrong_labels_are_a_value_error(labels, message):
    with pytest.raises(ValueError, match=message):
        build_ctcdecoder(labels)


def test_a_hotword_is_rescued_while_it_is_still_being_spelled():
    logits = spoken("[rl2][oa2][bv2]i", LOWER_LETTERS)
    assert build_ctcdecoder(LABELS).decode(logits, beam_width=1, hotwords=["lavi"]) == "lavi"


@pytest.mark.parametrize("threads", [0, 2])
def test_batches_equal_single_clips(threads):
    decoder, clips = build_ctcdecoder(LABELS, ARPA), [DOUBTFUL, DOUBTFUL[:9], DOUBTFUL[6:]]
    with ThreadPool(2) as pool:
        pool = pool if threads else None
        texts = decoder.decode_batch(pool, clips, hotwords=iter(["hea"]))
        beams = decoder.decode_beams_batch(pool, clips, beam_width=3, hotwords=iter(["hea"]))
    assert texts == [decoder.decode(clip, hotwords=["hea"]) for clip in clips]
    assert beams == [without_states(decoder.decode_beams(clip, 3, hotwords=["hea"])) for clip in clips]


def test_resetting_parameters_equals_building_with_them():
    settings = {"alpha": 0.0, "beta": 3.0, "unk_score_offset": -1.0, "lm_score_boundary": False}
    for name, value in settings.items():
        decoder = build_ctcdecoder(LABELS, ARPA)
        before = without_states(decoder.decode_beams(DOUBTFUL[:-2]))
        decoder.reset_params(**{name: value})
        built = build_ctcdecoder(LABELS, ARPA, **{name: value})
        after = without_states(decoder.decode_beams(DOUBTFUL[:-2]))
        assert before != after == without_states(built.decode_beams(DOUBTFUL[:-2]))
    with pytest.raises(ValueError, match="alpha"):
        decoder.reset_params(alpha=math.nan)


def test_a_returned_state_carries_the_sentence_into_the_next_call():
    decoder = build_ctcdecoder(LABELS, ARPA, lm_score_boundary=False)
    whole = decoder.decode_beams(spoken("we see the sea", LOWER_LETTERS))[0]
    first = decoder.decode_beams(spoken("we see", LOWER_LETTERS))[0]
    second = decoder.decode_beams(spoken("the sea", LOWER_LETTERS), lm_start_state=first[1])[0]
    assert isinstance(first[1], kenlm.State)
    assert first[4] + second[4] == pytest.approx(whole[4])
    assert second[1] == whole[1]


@pytest.mark.parametrize("name", ["lecture.arpa", "lecture.probing", "lecture.trie"])
@pytest.mark.parametrize("packed", [False, True])
def test_every_form_of_a_model_gives_the_same_beams_for_the_same_unigrams(tmp_path, name, packed):
    path, unigrams = NGRAMS / name, ["we", "see", "the", "sea"]
    if packed:
        path = tmp_path / f"{name}.gz"
        path.write_bytes(gzip.compress((NGRAMS / name).read_bytes()))
    beams = build_ctcdecoder(LABELS, path, unigrams).decode_beams(DOUBTFUL)
    assert without_states(beams) == without_states(
        build_ctcdecoder(LABELS, ARPA, unigrams).decode_beams(DOUBTFUL)
    )


def test_without_kenlm_a_language_model_is_refused_and_the_extra_is_named(monkeypatch):
    assert has_kenlm()
    monkeypatch.setitem(sys.modules, "kenlm", None)
    assert not has_kenlm()
    with pytest.raises(ModelError, match=r"captiond\[lm\]"):
        build_ctcdecoder(LABELS, ARPA)
    assert build_ctcdecoder(LABELS).decode(DOUBTFUL) == "we sea the sea"


def test_importing_it_loads_no_network_runtime():
    script = "import sys, captiond.decoder; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"mlx", "onnxruntime", "av", "kenlm"} & set(loaded.stdout.split())
