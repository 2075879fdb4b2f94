"""`from_pretrained`, and what `transcribe` returns."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pytest

import captiond
from captiond import Beam, DecodingConfig, Greedy, SentenceConfig, from_pretrained
from captiond.errors import AudioError, ModelError, UsageError
from captiond.sample import LECTURE, TRANSCRIPT
from tests.support import tiny


def sentences(model, **limits):
    return model.transcribe(
        tiny.LECTURE, decoding_config=DecodingConfig(sentence=SentenceConfig(**limits))
    ).sentences


def test_the_real_model_transcribes_the_lecture(real):
    result = real.transcribe(LECTURE)  # longer than one window
    assert tiny.word_error_rate(TRANSCRIPT, result.text) < 10
    assert len(result.sentences) == TRANSCRIPT.count(".")
    assert result.sentences[3].text == "It only changes from one form to another"
    assert "".join(token.text for token in result.tokens).strip() == result.text


@pytest.mark.parametrize("decoding", [Greedy(), Beam(beam_size=5, length_penalty=1.0, patience=1.0)])
def test_a_path_and_its_samples_give_the_sentence(rnnt, decoding):
    config = DecodingConfig(decoding=decoding)
    for audio in (tiny.SENTENCE, str(tiny.SENTENCE), tiny.samples_of(tiny.SENTENCE)):
        assert rnnt.transcribe(audio, decoding_config=config).text == tiny.SENTENCE_TEXT


def test_tokens_and_sentences_have_times_and_confidence(rnnt):
    found = sentences(rnnt)
    assert len(found) == len(tiny.LECTURE_SENTENCES)
    for sentence in found:
        assert sentence.text == "".join(token.text for token in sentence.tokens).strip()
        assert sentence.text.endswith(".")
        assert sentence.start == sentence.tokens[0].start < sentence.end
        assert all(token.duration > 0 and 0 < token.confidence <= 1 for token in sentence.tokens)
        product = math.prod(token.confidence for token in sentence.tokens)
        assert sentence.confidence == pytest.approx(product ** (1 / len(sentence.tokens)))
    assert all(a.end <= b.start for a, b in itertools.pairwise(found))


def test_sentence_limits_split_and_lose_nothing(rnnt):
    whole = sentences(rnnt)
    by_words, by_time = sentences(rnnt, max_words=2), sentences(rnnt, max_duration=1.0)
    by_gap = sentences(rnnt, silence_gap=0.2)
    assert max(len(sentence.text.split()) for sentence in by_words) == 2
    assert all(sentence.duration <= 1.001 or " " not in sentence.text for sentence in by_time)
    for split in (by_words, by_time, by_gap):
        assert len(split) > len(whole)
        assert " ".join(each.text for each in split) == " ".join(each.text for each in whole)


@pytest.mark.parametrize("length", [0, 1, 399, 16_000])
def test_no_speech_is_an_empty_transcript(real, rnnt, length):
    for model in (real, rnnt):
        result = model.transcribe(np.zeros(length, np.float32))
        assert (result.text, result.sentences, result.tokens) == ("", [], [])


def test_bad_audio_is_refused(rnnt, tmp_path):
    with pytest.raises(AudioError, match="NaN"):
        rnnt.transcribe(np.full(16_000, np.nan))
    with pytest.raises(AudioError, match=r"absent\.wav"):
        rnnt.transcribe(tmp_path / "absent.wav")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: Beam(beam_size=0),
        lambda: Beam(duration_reward=2),
        lambda: Beam(beam_size=1000, patience=100),
        lambda: SentenceConfig(max_words=0),
        lambda: DecodingConfig(decoding="beam"),
        lambda: from_pretrained(tiny.RNNT, head="tdt"),
        lambda: from_pretrained(tiny.RNNT).stream(latency="none"),
    ],
)
def test_wrong_arguments_name_the_remedy(mistake):
    with pytest.raises(UsageError, match="; use "):
        mistake()


@pytest.mark.parametrize("name", ["", "parakeet", "/no/such/folder", "a/b/c", "x" * 5000, __file__])
def test_an_unknown_model_is_named(name):
    with pytest.raises(ModelError, match="neither a folder nor a Hugging Face id"):
        from_pretrained(name)


def test_the_package_exports_its_names_without_importing_a_runtime():
    assert all(getattr(captiond, name).__name__ == name for name in captiond.__all__)
    code = "import sys, captiond.decoder; print({'mlx', 'onnxruntime', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
