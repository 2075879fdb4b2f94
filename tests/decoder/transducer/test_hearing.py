"""The tiny trained models, through the Python API and the live daemon."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from captiond import Beam, DecodingConfig, Greedy, from_pretrained
from captiond.protocol import Final
from captiond.streaming.text.word_errors import plain_words
from tests.support import tiny
from tests.support.daemon import Daemon

LECTURE = tiny.samples_of(tiny.LECTURE)
TWO_SENTENCES = LECTURE[: int(16_000 * tiny.LECTURE_SENTENCES[2]["start"])]
every_search = pytest.mark.parametrize("decoding", [Greedy(), Beam()], ids=["greedy", "beam"])


@pytest.fixture(scope="module")
def model(folder):
    return from_pretrained(folder)


def transcribe(model, samples, decoding):
    return model.transcribe(samples, decoding_config=DecodingConfig(decoding=decoding))


def events_of(model, decoding, packets):
    stream = model.stream(decoding_config=DecodingConfig(decoding=decoding))
    return [event for packet in packets for event in stream.feed(packet)] + stream.finish()


@cache
def events_of_whole(model, decoding):
    return events_of(model, decoding, [TWO_SENTENCES])


async def caption(folder, tmp_path, samples, *flags):
    async with Daemon(tmp_path, *flags, model=folder) as daemon, daemon.viewer(after=0) as viewer:
        await daemon.send((samples * 32767).astype("<i2").tobytes())
        daemon.end_input()
        await viewer.next("status", state="ended")
    return viewer


async def test_the_daemon_hears_as_well_as_transformers(folder, tmp_path):
    reference = tiny.word_error_rate(tiny.LECTURE_TEXT, tiny.heard_by_transformers(folder, tiny.LECTURE))
    rates = {}
    for decoding in ("greedy", "beam"):
        viewer = await caption(folder, tmp_path / decoding, LECTURE, "--decoding", decoding)
        rates[decoding] = tiny.word_error_rate(tiny.LECTURE_TEXT, viewer.text)
        words = " ".join(plain_words(viewer.text))
        assert "slowly no no no the light" in words
        assert "slow car carrying water" in words
        ends = [final["end"] for final in viewer.finals if final["text"].endswith(".")]
        assert ends == pytest.approx([sentence["end"] for sentence in tiny.LECTURE_SENTENCES], abs=0.6)
    assert reference < 10
    assert rates["beam"] <= rates["greedy"] <= reference + 2


def test_a_file_gives_the_words_that_transformers_does(folder):
    model = from_pretrained(folder, precision="float32")
    for clip in (tiny.SENTENCE, tiny.HOMOPHONE):
        assert model.transcribe(clip).text == tiny.heard_by_transformers(folder, clip)


@every_search
@settings(max_examples=3)
@given(st.lists(st.integers(0, len(TWO_SENTENCES)), min_size=1, max_size=40))
@example(range(160, len(TWO_SENTENCES), 160))
@example(range(1600, len(TWO_SENTENCES), 1600))
def test_any_split_of_the_audio_gives_the_same_events(model, decoding, cuts):
    whole = events_of_whole(model, decoding)
    assert len(whole) > 2
    assert events_of(model, decoding, np.split(TWO_SENTENCES, sorted(cuts))) == whole


def test_audio_that_ends_with_the_speech_keeps_its_last_token(model):
    for sentence in tiny.LECTURE_SENTENCES[:4]:
        clip = LECTURE[int(16_000 * (sentence["start"] - 0.3)) : int(16_000 * sentence["end"])]
        *_, live = (event for event in events_of(model, Greedy(), [clip]) if isinstance(event, Final))
        for heard in (live, model.transcribe(clip).sentences[-1]):
            assert heard.text.endswith(sentence["text"].split()[-1])
            assert heard.end <= len(clip) / 16_000 + 0.08


def test_a_beam_loses_no_words_from_a_quiet_speaker(model):
    quiet = LECTURE * 10 ** (-30 / 20)
    greedy, beam = (transcribe(model, quiet, decoding).text for decoding in (Greedy(), Beam()))
    assert len(plain_words(beam)) >= len(plain_words(greedy))
    assert tiny.word_error_rate(tiny.LECTURE_TEXT, beam) < 10


async def test_a_glossary_rescues_a_word_live(folder, tmp_path):
    glossary = tmp_path / "terms.txt"
    glossary.write_text("Waive\n")
    viewer = await caption(folder, tmp_path, tiny.samples_of(tiny.HOMOPHONE), "--glossary", glossary)
    assert viewer.text == "We Waive the second law."
