"""When a room's encoder steps: as the daemon is told, with the other rooms, and as the computer allows."""

import numpy as np
import pytest

from captiond.streaming.load_monitor import LoadMonitor
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from tests.support import tiny
from tests.support.models import WAV2VEC2_FIXTURES
from tests.support.parakeet import FIXTURES

RATE, BLOCK = 16_000, 512
NEMOTRON, NEMOTRON_STEP = FIXTURES / "nemotron", 8960
MODELS = pytest.mark.parametrize("model", [WAV2VEC2_FIXTURES / "group", NEMOTRON, FIXTURES / "tdt"])


def open_stream(model, latency="balanced"):
    return load_recogniser(RecognitionOptions(str(model), precision="float32", latency=latency)).stream()


def step_ends(stream, audio, *, packet=BLOCK, work=0.0):
    """The samples at which the encoder stepped, if each second of audio took `work` seconds."""
    stream.feed(audio[:0])
    encoder, ends = stream._segment.encoder, []

    def feed(samples, real=encoder.feed):
        steps = real(samples)
        ends.extend([stream._segment.speech.heard] * bool(steps))
        return steps

    encoder.feed = feed
    for start in range(0, len(audio), packet):
        stream.feed(audio[start : start + packet])
        stream.record_step_time(packet, work * packet / RATE)
    del encoder.feed
    return ends


@MODELS
def test_the_awaited_samples_are_exactly_those_that_complete_a_step(model, lecture):
    stream, fed = open_stream(model), RATE + 77
    assert stream.awaited_samples is None
    stream.feed(lecture[:fed])
    for _ in range(3):
        due = fed + stream.awaited_samples
        assert step_ends(stream, lecture[fed : due - 1], packet=RATE) == []
        assert step_ends(stream, lecture[due - 1 : due]) == [due]
        fed = due


@pytest.mark.parametrize("quiet", [0, 3000, 50_000])
@pytest.mark.parametrize("beat", [0, 5000, -123_456_789])
def test_rooms_that_keep_one_beat_step_together_whenever_speech_begins(quiet, beat, lecture):
    stream = open_stream(NEMOTRON)
    stream.align_steps(beat)
    _waking, *ends = step_ends(stream, np.concatenate([np.zeros(quiet), lecture[: 3 * RATE]]))
    assert len(ends) >= 3
    assert all((end - beat) % NEMOTRON_STEP < BLOCK for end in ends)


@pytest.mark.parametrize("beat", [1000, 4000, 7000])
def test_keeping_the_beat_leaves_the_words_and_their_times(beat):
    speech, finals = tiny.samples_of(tiny.SENTENCE), []
    for stream, sample in ((open_stream(tiny.RNNT), None), (open_stream(tiny.RNNT), beat)):
        stream.align_steps(sample)
        finals += [event for event in stream.feed(speech) + stream.finish() if hasattr(event, "words")]
    alone, together = finals
    assert together.text == alone.text == tiny.SENTENCE_TEXT
    assert together.start == pytest.approx(alone.start, abs=0.17)


@MODELS
def test_balanced_doubles_its_steps_on_a_computer_that_barely_keeps_up(model, lecture):
    gaps = np.diff(step_ends(open_stream(model), lecture[: 14 * RATE], work=0.9))
    assert gaps[-1] == pytest.approx(2 * gaps[3], abs=2 * BLOCK)


@pytest.mark.parametrize(("latency", "work"), [("balanced", 0.6), ("low", 0.9)])
def test_steps_keep_their_length_with_time_to_spare_or_another_latency(latency, work, lecture):
    gaps = np.diff(step_ends(open_stream(NEMOTRON, latency), lecture[: 14 * RATE], work=work))
    assert gaps[-1] == pytest.approx(gaps[3], abs=BLOCK)


def test_a_fit_ignores_one_stall_and_is_undone_only_when_shorter_steps_would_fit():
    fit, verdicts = LoadMonitor(), []
    for seconds in ([3] + [0.3] * 7, [0.9] * 8, [0.5] * 8, [0.3] * 8, [0.6] * 8):
        for each in seconds:
            fit.add(RATE, each)
        verdicts.append(fit.tight)
    assert verdicts == [False, True, True, False, False]
