"""The published models on the bundled lecture. Run with `pytest --real-weights`: it downloads about 15 GB."""

import jiwer
import pytest

import captiond
from captiond.protocol import Final
from captiond.sample import TRANSCRIPT

pytestmark = [pytest.mark.real_weights, pytest.mark.timeout(3600)]

MODELS = [
    ("nvidia/nemotron-speech-streaming-en-0.6b", {}),
    ("nvidia/nemotron-3.5-asr-streaming-0.6b", {"language": "en-US"}),
    ("nvidia/parakeet-ctc-0.6b", {}),
    ("mlx-community/parakeet-tdt-0.6b-v2", {}),
    ("mlx-community/parakeet-tdt-0.6b-v3", {}),
    ("mlx-community/parakeet-rnnt-0.6b", {}),
    ("mlx-community/parakeet-tdt_ctc-110m", {"head": "transducer"}),
    ("mlx-community/parakeet-tdt_ctc-110m", {"head": "ctc"}),
]


def word_error_rate(text):
    plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])
    return jiwer.wer(*(" ".join(plain(each).split()) for each in (TRANSCRIPT, text)))


@pytest.mark.parametrize(("name", "options"), MODELS)
def test_a_published_model_hears_the_lecture(name, options, lecture):
    model = captiond.from_pretrained(name, **options)
    for decoding in (captiond.Greedy(), captiond.Beam()):
        result = model.transcribe(lecture, decoding_config=captiond.DecodingConfig(decoding=decoding))
        assert word_error_rate(result.text) < 0.1
    stream = model.stream()
    events = stream.feed(lecture) + stream.finish()
    assert word_error_rate(" ".join(event.text for event in events if isinstance(event, Final))) < 0.15
