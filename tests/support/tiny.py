"""The tiny trained transducers, and speech that they can hear. See tests/fixtures/tiny/README.md."""

import json
from pathlib import Path

import jiwer
import soundfile

from captiond.streaming.text.word_errors import plain_words

TINY = Path(__file__).parents[1] / "fixtures" / "tiny"
RNNT, TDT = TINY / "rnnt", TINY / "tdt"

SENTENCE, SENTENCE_TEXT = TINY / "sentence.opus", "We measure the second wave."
# Both models spell this "We wave the second law." unless something makes them prefer "waive".
HOMOPHONE = TINY / "homophone.opus"
LECTURE = TINY / "lecture.opus"
LECTURE_SENTENCES = json.loads((TINY / "lecture.json").read_text())
LECTURE_TEXT = " ".join(sentence["text"] for sentence in LECTURE_SENTENCES)


def samples_of(clip):
    """Mono float32 at 16 kHz."""
    return soundfile.read(clip, dtype="float32")[0]


def heard_by_transformers(model, clip):
    return json.loads((TINY / f"{model.name}-heard.json").read_text())[clip.stem]


def word_error_rate(reference, heard):
    """In per cent, blind to case and punctuation."""
    return 100 * jiwer.wer(" ".join(plain_words(reference)), " ".join(plain_words(heard)))
