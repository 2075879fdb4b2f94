"""Several microphones: each voice once, under its own name."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.errors import AudioError
from captiond.protocol import Final, Partial
from captiond.streaming.annotation import Annotator
from captiond.streaming.microphones.bleed import Bleed
from captiond.streaming.microphones.captions import CaptionQueue
from captiond.streaming.microphones.gate import BleedGate
from captiond.streaming.microphones.names import Microphone
from captiond.streaming.microphones.recording import transcribe_microphones
from captiond.streaming.microphones.stream import MicrophoneStream
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from captiond.streaming.stream import RoomStream
from tests.support import tiny
from tests.support.microphones import NAMES, RATE, picked_up, turns
from tests.support.streams import finals, heard
from tests.support.voices import tune

ADA, BEN = BOTH = [Microphone(name) for name in NAMES]


@pytest.fixture(scope="module")
def recogniser():
    return load_recogniser(RecognitionOptions(str(tiny.RNNT), precision="float32"))


def run(recogniser, packets, microphones=BOTH):
    stream = MicrophoneStream(recogniser.stream, microphones)
    events = [event for packet in packets for event in stream.feed(packet)] + stream.skip(0)
    assert_coherent(events)
    return events


def assert_coherent(events):
    """As a client sees them: one open caption, whose stable words and speaker hold until its final."""
    shown = Partial(1, "", 0)
    for event in events:
        assert event.seq == shown.seq
        assert event.text.startswith(shown.text[: shown.stable])
        assert not shown.stable or (event.speaker, event.turn) == (shown.speaker, shown.turn)
        shown = event if isinstance(event, Partial) else Partial(event.seq + 1, "", 0)
    assert not shown.text


def spoken(events):
    return [(final.speaker, final.text) for final in finals(events)]


@pytest.mark.parametrize(
    "setting",
    [{}, {"gain_db": -15, "hiss_db": 12}, {"gain_db": 15}, {"hiss_db": 20}, {"delay_s": 0.06}],
    ids=str,
)
def test_quick_turns_are_captioned_once_under_the_right_name(recogniser, setting):
    voices, said = turns(4)
    events = run(recogniser, [picked_up(voices, **setting)])
    assert spoken(events) == said
    assert all(final.turn for final in finals(events))
    for final in finals(events):
        assert voices[round((final.start + final.end) / 2 * RATE) :][:3200, NAMES.index(final.speaker)].any()


def test_two_who_speak_at_once_are_both_captioned_however_the_audio_is_split(recogniser):
    voices, said = turns(2, gap_s=-1.2)
    audio = picked_up(voices)
    events = run(recogniser, [audio])
    assert spoken(events) == said
    cuts = np.sort(np.random.default_rng(1).integers(len(audio), size=200))
    assert run(recogniser, np.split(audio, cuts)) == events


@pytest.mark.parametrize(("gap_s", "overlapping"), [(0.2, False), (-1.0, True)])
def test_the_mix_is_unbroken_and_overlaps_are_reported(recogniser, gap_s, overlapping):
    voices, stream = turns(2, gap_s)[0], MicrophoneStream(recogniser.stream, BOTH)
    stream.skip(1000)
    stream.feed(picked_up(voices))
    stream.skip(0)
    assert stream.mix[0][0] == 1000
    assert all(start + len(samples) == after for (start, samples), (after, _) in pairwise(stream.mix))
    assert (
        np.corrcoef(np.concatenate([samples for _, samples in stream.mix]), voices.sum(axis=1))[0, 1] > 0.95
    )
    assert bool(stream.overlaps) == overlapping


def test_a_voice_that_is_as_far_from_both_is_captioned_once(recogniser):
    voices, said = turns(2)
    events = run(recogniser, [picked_up(np.repeat(voices.sum(axis=1, keepdims=True), 2, axis=1) / 2)])
    assert tiny.word_error_rate(" ".join(text for _, text in said), heard(events)) == 0
    assert sum(final.turn for final in finals(events)) == 1


def test_recognition_follows_the_speech_and_not_the_number_of_microphones(recogniser, monkeypatch):
    fed, feed = [], RoomStream.feed
    monkeypatch.setattr(
        RoomStream, "feed", lambda self, samples: fed.append(len(samples)) or feed(self, samples)
    )
    voices, said = turns(3)
    idle = voices.sum(axis=1, keepdims=True) / 10 + np.random.default_rng(2).normal(0, 2e-4, (len(voices), 6))
    audio = np.hstack([picked_up(voices), idle.astype(np.float32)])
    assert spoken(run(recogniser, [audio], BOTH + [Microphone("Idle") for _ in range(6)])) == said
    assert sum(fed) < 1.7 * len(audio)


def test_a_microphone_that_joins_in_mid_word_cuts_nothing(recogniser):
    voices, said = turns(2)
    audio, stream = picked_up(voices), MicrophoneStream(recogniser.stream, [ADA])
    events = stream.feed(audio[:20_000, :1]) + stream.set_microphones(BOTH) + stream.feed(audio[20_000:])
    events += stream.set_microphones([ADA])
    assert_coherent(events)
    assert spoken(events) == said


def test_a_microphone_that_is_switched_on_late_does_not_take_the_other_voice():
    voices = turns(5, gap_s=0.5)[0]
    voices = np.stack([voices.sum(axis=1), 0 * voices[:, 1]], axis=1)
    audio = picked_up(voices)
    audio[: 6 * RATE, 1] = np.random.default_rng(3).normal(0, 2e-5, 6 * RATE)
    blocks = BleedGate(Bleed(BOTH)).feed(audio)
    kept = np.concatenate([block.samples for block in blocks], axis=1)[:, 6 * RATE :]
    shares = np.square(kept).sum(axis=1) / np.square(audio[6 * RATE :]).sum(axis=0)
    assert shares[0] > 0.99
    assert shares[1] < 0.02


def test_a_recording_gives_its_sentences_in_order_even_if_it_breaks_off(recogniser):
    voices, said = turns(4, gap_s=-0.5)

    def cut_short():
        yield from np.array_split(picked_up(voices), 7)
        raise AudioError("cut short")

    read = []
    with pytest.raises(AudioError):
        read.extend(transcribe_microphones(recogniser.setup(), cut_short(), BOTH))
    assert spoken(read) == said
    assert [(final.seq, final.turn) for final in read] == [(seq, True) for seq in range(1, 5)]
    assert read[-1].end == read[-1].words[-1].end == pytest.approx(len(voices) / RATE - 0.5, abs=0.5)


def test_a_recording_names_even_a_first_speaker_who_is_louder_in_the_other_microphone(recogniser):
    voices, said = turns(4)
    audio = picked_up(voices, gain_db=18, hiss_db=-18) / 4
    assert spoken(transcribe_microphones(recogniser.setup(), [audio], BOTH)) == said


@pytest.mark.parametrize("live", [True, False])
def test_music_that_every_microphone_hears_is_captioned_once(recogniser, live):
    voices, said = turns(2)
    music = np.outer(tune(6), [1, 0.8])
    audio = picked_up(np.concatenate([voices, music, voices]))
    stream = MicrophoneStream(recogniser.stream, BOTH)
    stream.set_annotator(Annotator(sounds=True))
    recording = transcribe_microphones(recogniser.setup(), [audio], BOTH, sounds=True)
    captions = spoken(stream.feed(audio) + stream.skip(0) if live else recording)
    assert [text for speaker, text in captions if not speaker] == ["[music]"]
    assert (captions[:2], captions[-1]) == (said, said[-1])


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["word", "guess", "end"])), max_size=40))
def test_captions_that_wait_their_turn_lose_nothing(steps):
    microphones, queue = [ADA, BEN, Microphone(None)], CaptionQueue()
    opened, said, events = ["", "", ""], [[], [], []], []
    for number, (who, what) in enumerate([*steps, *((who, "end") for who in range(3))]):
        if what == "end" and opened[who]:
            said[who].append(opened[who])
            queue.add(microphones[who], Final(0, opened[who], 0, 0, 1, ()))
            opened[who] = ""
        else:
            opened[who] += f"{number} " * (what == "word")
            queue.add(microphones[who], Partial(0, opened[who] + "?" * (what == "guess"), len(opened[who])))
        events += queue.release()
    assert_coherent(events)
    speech = finals(events)
    assert [[final.text for final in speech if final.speaker == each.speaker] for each in microphones] == said
    assert all(after.turn == (after.speaker != before.speaker) for before, after in pairwise(speech))
