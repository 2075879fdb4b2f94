"""Which finals are translated together."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.daemon.rooms.translation.sentences import Sentence, group
from captiond.protocol import Final


def lecture(*captions):
    """Each is a text, its seconds, and perhaps other fields. A number is a silence."""
    finals, at = [], 0.0
    for caption in captions:
        if isinstance(caption, float):
            at += caption
            continue
        text, seconds, *fields = caption
        finals.append(Final(len(finals) + 1, text, at, at + seconds, 1.0, (), **dict(*fields)))
        at += seconds
    return finals


@pytest.mark.parametrize(
    ("captions", "expected"),
    [
        ([("Heat flows", 2), ("downhill.", 1), ("Why?", 1)], [(1, 2), (3, 3)]),
        ([("Ask Dr.", 1), ("Kelvin.", 1)], [(1, 2)]),
        ([("熵", 1), ("增。", 1), ("熵", 1)], [(1, 2), (3, 3)]),
        ([("If it is hot,", 2), ("and stays hot,", 2.5), ("it glows.", 2)], [(1, 2), (3, 3)]),
        ([("it goes", 4.5), ("on and", 3), ("on", 3)], [(1, 2), (3, 3)]),
        ([("so", 1), 2.0, ("next", 1)], [(1, 1), (2, 2)]),
        ([("so", 1), ("pardon", 1, {"turn": True})], [(1, 1), (2, 2)]),
        ([("so", 1, {"speaker": "Ada"}), ("pardon", 1, {"speaker": "Audience"})], [(1, 1), (2, 2)]),
        ([("so", 1, {"language": "en"}), ("also", 1, {"language": "de"})], [(1, 1), (2, 2)]),
        ([("so", 1), ("Page 4", 0, {"kind": "note"}), ("then", 1)], [(1, 1), (2, 2), (3, 3)]),
        ([("so", 1), ("[1 s not captioned]", 1, {"kind": "gap"}), ("then", 1)], [(1, 1), (3, 3)]),
    ],
)
def test_where_a_sentence_ends(captions, expected):
    assert group(lecture(*captions), ()) == expected


CAPTIONS = st.lists(st.tuples(st.sampled_from(["and", "so,", "Yes.", ""]), st.floats(0.2, 6.5)), max_size=30)


@given(CAPTIONS, CAPTIONS, st.integers(1, 3))
def test_whatever_is_corrected_translated_sentences_keep_their_bounds_and_each_final_is_in_one(
    said, corrected, step
):
    kept = group(lecture(*said), ())[::step]
    finals = lecture(*corrected[: len(said)], *said[len(corrected) :])
    sentences = group(finals, kept)
    assert set(kept) <= set(sentences)
    assert [seq for one in sentences for seq in Sentence(*one).seqs] == [final.seq for final in finals]
