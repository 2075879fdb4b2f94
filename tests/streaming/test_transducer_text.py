"""What a transducer writes late or in pieces, from a model that emits what it is told."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from tokenizers import Tokenizer

from captiond import Beam, Greedy
from captiond.models.parakeet.vocabulary import make_alphabet
from captiond.models.types import Encoded
from captiond.protocol import Final
from captiond.streaming.glossary.reading import parse_glossary
from captiond.streaming.stream import RoomStream
from captiond.streaming.word_reader import SearchSetup
from tests.support.published import tokenizer_file
from tests.support.transducers import RNNT, ScriptedTransducer

FRAME = 1280
SPEECH = np.full(20 * FRAME, 0.1, np.float32)
PIECES = (" Is", " it", " hot", "?", ".")
QUESTION = {4: " Is", 10: " it", 16: " hot"}


@pytest.fixture(autouse=True)
def any_sound_is_speech(monkeypatch):
    monkeypatch.setattr(
        "captiond.streaming.audio.voice.VoiceDetector.probability", lambda _, block: float(block.any())
    )


@dataclass
class Model:
    """Its frames are their own numbers, one to a step."""

    transducer: ScriptedTransducer
    frame_samples = FRAME
    samples = 0

    def __post_init__(self):
        self.alphabet = self.transducer.alphabet

    def encoder(self, pace, language):
        return self

    def feed(self, samples):
        first, self.samples = self.samples // FRAME, self.samples + len(samples)
        frames = self.transducer.frames(self.samples // FRAME)[first:]
        return [Encoded(frame[None], frames[:0]) for frame in frames]

    def settle(self):
        return []

    finish = settle

    def set_step_size(self, step_size):
        pass


def saying(timetable, pieces=PIECES):
    """Each piece comes at its frame, but only if the predictor remembers all that went before."""

    def script(frame, text):
        due = frame in timetable and text == "".join(piece for at, piece in timetable.items() if at < frame)
        return {timetable[frame]: 1} if due else None

    return Model(ScriptedTransducer(pieces, RNNT, script))


def open_stream(model):
    return RoomStream(SearchSetup(model, Greedy(), spare_beam=Beam()), "balanced")


def silence(seconds):
    return np.zeros(int(seconds * 16_000), np.float32)


def finals(events):
    return [event.text for event in events if isinstance(event, Final)]


@pytest.mark.parametrize("mark_frame", [18, 33, 42])
def test_a_mark_that_comes_in_the_pause_ends_its_caption(mark_frame):
    stream = open_stream(saying(QUESTION | {mark_frame: "?"}))
    assert finals(stream.feed(SPEECH) + stream.feed(silence(3))) == ["Is it hot?"]


def test_a_mark_that_comes_with_the_next_words_ends_the_caption_before_them():
    stream = open_stream(saying(QUESTION | {38: "?", 40: " Is", 44: " it", 48: "."}))
    events = stream.feed(np.concatenate([SPEECH, silence(1.3), SPEECH, silence(1)]))
    assert finals(events) == ["Is it hot?", "Is it."]


def test_words_with_no_mark_are_stable_at_the_pause_and_final_soon_after():
    stream = open_stream(saying(QUESTION))
    *_, partial = stream.feed(SPEECH) + stream.feed(silence(1.2))
    assert partial.text[: partial.stable] == "Is it hot"
    assert finals(stream.feed(silence(1.2))) == ["Is it hot"]
    assert stream.awaited_samples is None


def test_a_glossary_that_arrives_does_not_make_the_predictor_forget():
    stream = open_stream(saying(QUESTION | {18: "?", 64: " it", 66: " hot", 68: "."}))
    events = stream.feed(np.concatenate([SPEECH, silence(1.2), SPEECH]))
    stream.set_glossary(parse_glossary("hot"))
    assert finals(events + stream.feed(SPEECH) + stream.finish()) == ["Is it hot?", "it hot."]


@pytest.mark.parametrize(
    ("text", "stray"),
    [("a naïve café", []), ("a 熱力学 a", []), ("a 😀=1", []), ("a é", ["<0xE7>", "<0x86>"])],
)
def test_characters_that_fall_back_to_bytes_are_spelled(text, stray):
    pieces = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", *"acefnvQ"]
    tokenizer = Tokenizer.from_str(json.dumps(tokenizer_file(pieces))).compile()
    tokens = [*stray, *(pieces[index] for index in tokenizer.encode(text).ids), *stray]
    model = saying(dict(enumerate(tokens, 1)), pieces)
    model.alphabet = make_alphabet([*pieces, ""], len(pieces))
    stream = open_stream(model)
    assert finals(stream.feed(np.tile(SPEECH, 2)) + stream.finish()) == [text]
