"""What a wav2vec2 stream remembers, and how long it looks ahead."""

from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.models.wav2vec2.config import Config
from captiond.models.wav2vec2.kv_cache import KVCache
from captiond.models.wav2vec2.normaliser import RunningNormaliser
from captiond.models.wav2vec2.uncertainty import first_uncertain_frame
from tests.support.models import load

SYMBOLS = "-abc"


def remembered(counts):
    """Each frame's keys hold its own number. Every step also has frames that it does not settle."""
    config = Config(hidden_size=16, num_attention_heads=1, num_hidden_layers=1)
    history, done = KVCache(config, SimpleNamespace(zeros=np.zeros)), 0
    for count in counts:
        fresh = np.tile(np.arange(done, done + count + 5)[:, None], (1, 1, 1, 16))
        history.add([fresh, -fresh], count)
        done += count
    keys, values = history.read()
    np.testing.assert_array_equal(keys, -values)
    return sorted(keys[0, 0, :, 0].astype(int).tolist())


@given(st.lists(st.integers(0, 700), max_size=8))
def test_the_history_is_the_newest_frames_and_a_sample_of_those_before(counts):
    total, frames = sum(counts), remembered(counts)
    assert len(set(frames)) == len(frames) == min(total, 250)
    recent = list(range(max(0, total - 150), total))
    assert frames[len(frames) - len(recent) :] == recent
    assert frames == remembered([total])


def test_the_sample_reaches_back_evenly_for_over_twenty_seconds():
    older = remembered([24] * 200)[:100]
    assert set(np.diff(older)) == {11}
    assert 1200 < 4800 - older[0] < 1300


def scores(best, second, margin):
    logits = np.zeros((len(best), len(SYMBOLS)), np.float32)
    for frame, (winner, rival) in enumerate(zip(best, second, strict=True)):
        logits[frame, SYMBOLS.index(winner)] = 20
        if rival != " ":
            logits[frame, SYMBOLS.index(rival)] = 20 - margin
    return logits


@pytest.mark.parametrize(
    ("best", "second", "expected"),
    [
        ("-a-b-", "     ", 5),
        ("-a-b-", "   c ", 3),  # another letter
        ("-a-b-", " - c ", 1),  # a letter that may not be there
        ("a---b", "  c  ", 2),  # one that may be missing
        ("-a-a-", "  a  ", 2),  # one letter or two
        ("-a-b-", "a b  ", 5),  # only when a letter begins
        ("-aab-", "  -  ", 5),  # only when it ends
        ("", "", 0),
    ],
)
def test_only_a_close_call_that_changes_the_text_is_a_doubt(best, second, expected):
    assert first_uncertain_frame(scores(best, second, margin=1), blank=0) == expected
    assert first_uncertain_frame(scores(best, second, margin=8), blank=0) == len(best)


@given(st.lists(st.permutations(SYMBOLS), min_size=1, max_size=12))
def test_doubt_agrees_with_decoding_each_rival(rankings):
    def text(path):
        return [symbol for symbol, _ in groupby(path) if symbol != "-"]

    best, second = ([ranking[place] for ranking in rankings] for place in (0, 1))
    changes = [text([*best[:i], rival, *best[i + 1 :]]) != text(best) for i, rival in enumerate(second)]
    assert first_uncertain_frame(scores(best, second, margin=1), blank=0) == [*changes, True].index(True)


def test_muddled_speech_gets_more_look_ahead_than_clear_speech(wav2vec2, lecture):
    model, speech = load(wav2vec2, precision="int8"), lecture[: 5 * 16_000]
    clear, muddled = (
        [len(step.tentative) for step in model.encoder("balanced").feed(audio)]
        for audio in (speech, speech[::-1])
    )
    assert np.median(clear) == 12
    assert 30 < np.median(muddled) <= max(muddled) == 54


@pytest.mark.parametrize("level", [0, 1e-3])
def test_pauses_hardly_change_the_level_at_which_a_live_model_hears_speech(lecture, level):
    def last_level(pause_seconds):
        pause = np.random.default_rng(0).normal(0, level, pause_seconds * 16_000).astype(np.float32)
        normaliser, audio = (
            RunningNormaliser(Config(), live=True),
            np.concatenate([pause, lecture[:32_000]] * 4),
        )
        return [normaliser.normalise(part)[0] for part in np.split(audio, len(audio) // 4000)][-4].std()

    assert last_level(4) == pytest.approx(last_level(0), rel=0.15)


def test_a_quiet_voice_after_a_loud_one_is_soon_at_its_own_level():
    random, level = np.random.default_rng(0), RunningNormaliser(Config(), live=True)
    for gain in [0.3] * 60 + [0.02] * 14:
        heard, *_ = level.normalise(random.normal(0, gain, 8000).astype(np.float32))
    assert heard.std() == pytest.approx(1, abs=0.1)
