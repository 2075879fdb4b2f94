"""Which words of the look-ahead a reader is shown."""

from types import SimpleNamespace

import numpy as np
import pytest

from captiond import Greedy
from captiond.decoder.types import Alphabet
from captiond.models.types import Encoded
from captiond.streaming.stream import Stream
from captiond.streaming.word_reader import SearchSetup

SYMBOLS = "- ab"


def shown(path, speech):
    """The partial for one step's look-ahead, a symbol a frame. A capital only just beats the other letter."""
    logits = np.zeros((len(path), len(SYMBOLS)), np.float32)
    for frame, symbol in enumerate(path):
        logits[frame, 2:] = 19.5 * symbol.isupper()
        logits[frame, SYMBOLS.index(symbol.lower())] = 20
    steps = []
    encoder = SimpleNamespace(feed=lambda _: [steps.pop()] if steps else [], settle=list)
    alphabet = Alphabet(("", " ", "a", "b"), 0)
    model = SimpleNamespace(alphabet=alphabet, frame_samples=320, transducer=None, encoder=lambda *_: encoder)
    stream = Stream(SearchSetup(model, Greedy()), "balanced")
    stream.feed(speech)
    steps.append(Encoded(np.repeat(logits[:1], 30, axis=0), logits))
    (partial,) = stream.feed(speech[-512:])
    return partial.text.lower()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("-ab ba -----", "ab ba"),
        ("-ab ba------", "ab"),  # its end is not marked
        ("-ab BA -----", "ab"),  # unsure
        ("-AB ba -----", "ab ba"),  # unsure, but a sure word follows
        ("-ab ba" + "-" * 16, "ab ba"),
        ("-ab BA " + "-" * 15, "ab ba"),
    ],
)
def test_the_newest_word_waits_until_it_is_sure_and_whole_or_the_audio_has_moved_on(path, text, lecture):
    assert shown(path, lecture[: 40 * 512]) == text
