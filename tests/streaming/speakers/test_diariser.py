"""Labels by voice, with a model that reads each voice from the samples' value."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.protocol import Final, Word
from captiond.streaming.speakers.diariser import Diariser
from captiond.streaming.speakers.splitting import split
from captiond.streaming.speakers.voices import Voices

BLOCK_S = 0.032
WORD_BLOCKS = 10
A, B, C = np.eye(3, 64, dtype=np.float32)
EMBEDDINGS = {"a": A, "b": B, "c": C, "?": (A + B) / np.sqrt(2)}


class Talk:
    """Each letter is a word in that voice, and a space is a pause. A voice's samples are its code."""

    def __init__(self):
        self.voices, self.blocks = Voices(), 0
        self.diariser = Diariser(self, self.voices)

    def embed(self, samples):
        return EMBEDDINGS[chr(int(np.median(samples[samples > 0])))]

    def say(self, letters):
        words = []
        for letter in f"{letters} ":
            start = self.blocks * BLOCK_S
            for _ in range(WORD_BLOCKS):
                self.blocks += 1
                block = np.full(512, ord(letter) * (letter != " "), np.float32)
                self.diariser.hear(block, 512 * self.blocks, speaking=letter != " ")
            words += [Word(letter, start, self.blocks * BLOCK_S, 0.9)] * (letter != " ")
        text = " ".join(word.text for word in words)
        finals = self.diariser.label(Final(1, text, words[0].start, words[-1].end, 0.9, tuple(words)))
        return [(final.text.replace(" ", "").lower(), final.speaker, final.turn) for final in finals]


def test_a_change_of_voice_divides_the_caption_and_voices_keep_their_labels():
    talk = Talk()
    assert talk.say("aaaaaa bbbbb") == [("aaaaaa", "Speaker 1", True), ("bbbbb", "Speaker 2", True)]
    assert talk.say("bbbb") == [("bbbb", "Speaker 2", False)]
    assert talk.say("aaa ccccc bbb") == [
        ("aaa", "Speaker 1", True),
        ("ccccc", "Speaker 3", True),
        ("bbb", "Speaker 2", True),
    ]


def test_a_new_voice_is_marked_at_once_and_named_when_it_has_said_enough():
    talk = Talk()
    talk.say("aaaaaaaaaa")
    assert talk.say("bbb") == [("bbb", None, True)]
    assert talk.say("bbb") == [("bbb", "Speaker 2", False)]


def test_a_voice_between_two_others_gets_no_name_until_they_are_merged():
    talk = Talk()
    talk.say("aaaaaa bbbbbb cccccc")
    assert talk.say("???") == [("???", None, True)]
    talk.say("cccccc")
    talk.voices.names = {"Speaker 2": "Speaker 1"}
    assert talk.say("???") == [("???", "Speaker 1", True)]


def test_a_label_that_is_in_use_goes_to_no_new_voice():
    talk = Talk()
    talk.voices.names = {"Speaker 1": "Speaker 2"}
    assert talk.say("aaaaaa") == [("aaaaaa", "Speaker 3", True)]


@settings(max_examples=30)
@given(st.lists(st.text("abc", min_size=1, max_size=8).map(" ".join), min_size=1, max_size=4))
def test_no_word_is_lost_or_repeated(captions):
    talk = Talk()
    for caption in captions:
        assert "".join(text for text, _, _ in talk.say(caption)) == caption.replace(" ", "")


def parts(text, words, change_s):
    timed = tuple(Word(word, 0.3 * at, 0.3 * (at + 1), 0.9) for at, word in enumerate(words))
    final = Final(1, text, 0, timed[-1].end, 0.9, timed)
    return [part.text for _, part in split(final, [(round(16_000 * change_s),) * 2])]


def test_a_cut_prefers_the_end_of_a_sentence_nearby():
    assert parts("Is it? yes it is", ["Is", "it?", "yes", "it", "is"], 0.9) == ["Is it?", "Yes it is"]
    assert parts("Is it yes it is", ["Is", "it", "yes", "it", "is"], 0.9) == ["Is it yes", "It is"]


def test_a_cut_adds_no_spaces():
    assert parts("这是熵对 OK", ["这", "是", "熵", "对", "OK"], 0.9) == ["这是熵", "对 OK"]
