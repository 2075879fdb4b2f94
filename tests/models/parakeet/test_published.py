"""The default models' published configurations and tensors, cut to two layers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import captiond
from captiond.errors import ModelError, UsageError
from captiond.models.checkpoint import Checkpoint
from captiond.models.parakeet.languages import NEMOTRON_3_5 as TRAINED
from captiond.models.parakeet.languages import read_languages
from captiond.models.parakeet.vocabulary import make_alphabet, read_pieces
from captiond.models.published import NEMOTRON_3_5, NEMOTRON_ENGLISH, PARAKEET_V2, PARAKEET_V3
from captiond.protocol import Final
from tests.support import published
from tests.support.parakeet import encode, greedy_ids, load

LANGUAGES = {NEMOTRON_ENGLISH: 1, NEMOTRON_3_5: 29, PARAKEET_V2: 1, PARAKEET_V3: 25}


@pytest.mark.parametrize("name", published.PIECES)
def test_a_default_model_runs_live_and_from_a_file_on_both_back_ends(name, lecture, tmp_path, monkeypatch):
    assert len(published.tensor_shapes(name)) == published.TENSOR_COUNTS[name]
    monkeypatch.setenv("CAPTIOND_CACHE_DIR", str(tmp_path / "cache"))
    folder, speech = published.write_checkpoint(name, tmp_path / "model"), lecture[4000:13_000]
    model = captiond.from_pretrained(folder, backend="onnx", language="en")
    stream = model.stream()
    # Random weights say random things.
    assert any(isinstance(event, Final) for event in stream.feed(speech) + stream.finish())
    assert model.transcribe(speech).text

    # Only a few frames, since MLX is slow on a CPU.
    rounded, exact = load(folder, "onnx", "int8"), load(folder, "mlx")
    assert len(exact.languages) == LANGUAGES[name]
    for pace in ("file", "balanced"):
        ours, theirs = (encode(each.encoder(pace), speech[:3000]) for each in (rounded, exact))
        assert np.linalg.norm(ours - theirs) < 0.08 * np.linalg.norm(theirs)
    assert greedy_ids(exact, theirs[:1])
    shutil.rmtree(tmp_path)  # pytest would keep these 400 MB


@pytest.mark.parametrize(
    ("language", "prompt"),
    [
        (None, 101),
        ("en", 0),
        ("pt-BR", 12),
        ("zh", 4),
        ("zh-TW", 4),
        ("zh-Hans", 4),
        ("no", 103),
        ("no-NO", 103),
    ],
)
def test_only_prompts_that_were_trained_are_used(language, prompt):
    assert read_languages(published.PROMPTS, ()).prompt("model", language) == prompt


def test_a_language_that_is_only_listed_is_refused_unless_the_model_was_fine_tuned():
    languages = read_languages(published.PROMPTS, ())
    assert all(languages.prompt("model", code) for code in TRAINED - {"en"})
    for listed in ("sw", "th", "nn", "el"):
        with pytest.raises(UsageError, match="not trained"):
            languages.prompt("model", listed)
    assert read_languages({"auto": 101, "th-TH": 32}, ()).prompt("model", "th") == 32


def with_tokenizer(folder, content):
    (folder / "config.json").write_text("{}")
    (folder / "tokenizer.json").write_bytes(content)
    return Checkpoint("model", folder)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("google-t5/t5-small", "The second law, in Clausius's words: heat doesn't flow uphill."),
        ("FacebookAI/xlm-roberta-base", "Wärme fließt. Энтропия растёт! 熱力学の法則 قانون"),
    ],
)
def test_real_sentencepiece_tokenizers_spell_what_they_encoded(name, text, tmp_path):
    path = Path(hf_hub_download(name, "tokenizer.json"))
    tokenizer = Tokenizer.from_file(str(path)).compile()
    blank = tokenizer.get_vocab_size()
    alphabet = make_alphabet(
        read_pieces(with_tokenizer(tmp_path, path.read_bytes()), blank + 1, blank), blank
    )
    assert "".join(alphabet.pieces[index] for index in tokenizer.encode(text).ids) == f" {text}"


@pytest.mark.parametrize("content", [b"", b"{}", b"\xff\xfe", b'{"model": {"vocab": 3}}'])
def test_a_broken_tokenizer_is_refused_in_one_line(content, tmp_path):
    with pytest.raises(ModelError, match=r"^cannot read tokenizer.json .*; download .*files$"):
        read_pieces(with_tokenizer(tmp_path, content), 4, 3)


def test_another_models_tokenizer_is_refused(tmp_path):
    content = json.dumps(published.tokenizer_file(["<unk>", *"abcdefgh"])).encode()
    for size in (4, 20):
        with pytest.raises(ModelError, match=f"does not hold the {size} tokens"):
            read_pieces(with_tokenizer(tmp_path, content), size, size - 1)
