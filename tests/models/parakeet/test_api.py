"""The seeded checkpoints through the public API. Their words are nonsense, but always the same nonsense."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import captiond
from captiond.errors import ModelError
from captiond.protocol import Final
from tests.support.parakeet import AUDIO, FIXTURES, edit_json, expected, seeded, spoken

SPEECH_SAMPLES = 80_000
LAST_CHUNK_S = len(AUDIO) / 16_000 - 1.12


@pytest.mark.parametrize(
    ("name", "options", "key"),
    [
        ("ctc", {}, "ids"),
        ("tdt", {}, "ids"),
        ("nemotron", {}, "ids_13"),
        ("mlx-hybrid", {"head": "transducer"}, "ids"),
        ("mlx-hybrid", {"head": "ctc"}, "ids_ctc"),
    ],
)
def test_transcribe_gives_the_oracles_tokens(name, options, key):
    model = captiond.from_pretrained(FIXTURES / name, precision="float32", **options)
    tokens = model.transcribe(AUDIO, speech_only=False).tokens
    pieces = seeded(name).alphabet.pieces
    # A boundary that no letter follows belongs to no word.
    ours, theirs = (
        [token for token in ids if pieces[token].strip()]
        for ids in ([token.id for token in tokens], spoken(seeded(name), expected(name)[key]))
    )
    if name == "nemotron":  # whose last chunk also hears the silence that we add
        before = sum(bool(pieces[token.id].strip()) for token in tokens if token.start < LAST_CHUNK_S)
        theirs = theirs[: max(before, len(theirs) // 2)]
    # A transducer may say more in that silence.
    assert (ours if "ctc" in (name, options.get("head")) else ours[: len(theirs)]) == theirs


@pytest.mark.parametrize("decoding", [captiond.Greedy(), captiond.Beam(beam_size=3)], ids=["greedy", "beam"])
@pytest.mark.parametrize(("name", "options"), [("ctc", {}), ("nemotron-3.5", {"language": "de"})])
def test_any_split_gives_the_same_finals(name, options, decoding, lecture):
    model = captiond.from_pretrained(FIXTURES / name, precision="float32", **options)

    def finals(cuts):
        stream = model.stream(decoding_config=captiond.DecodingConfig(decoding=decoding))
        events = [event for piece in np.split(lecture[:SPEECH_SAMPLES], cuts) for event in stream.feed(piece)]
        return [event for event in events + stream.finish() if isinstance(event, Final)]

    whole = finals([])
    assert whole

    @settings(max_examples=3)
    @given(st.lists(st.integers(0, SPEECH_SAMPLES), min_size=5, max_size=40).map(sorted))
    def check(cuts):
        assert finals(cuts) == whole

    check()


def test_other_layouts_are_refused_with_a_remedy(tmp_path):
    archive = tmp_path / "parakeet.nemo"
    archive.write_bytes(b"")
    for name in (archive, tmp_path):
        with pytest.raises(ModelError, match=r"\.nemo archive.*transformers or mlx-community"):
            captiond.from_pretrained(name)

    config = tmp_path / "config.json"
    config.write_bytes((FIXTURES / "tdt" / "config.json").read_bytes())
    with pytest.raises(ModelError, match=r"no model\.safetensors"):
        captiond.from_pretrained(tmp_path)
    edit_json(config, lambda content: content.update(model_type="parakeet_encoder"))
    with pytest.raises(ModelError, match=r"'parakeet_encoder'.*use a Parakeet"):
        captiond.from_pretrained(tmp_path)
