import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.text_encoding import decode_text

# Control characters and unassigned code points are not what people save.
TEXT = st.text(st.characters(exclude_categories=["C"]) | st.sampled_from("\n\t"), max_size=40)


@given(TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_comes_back_as_it_was_saved(text, encoding):
    assert decode_text(text.encode(encoding)) == (text, False)


@pytest.mark.parametrize("text", ["café", "ÉÀÇ\nÖÜ\n", 'title = "Hörsaal"\n'])
def test_windows_1252_is_read_and_marked_as_a_guess(text):
    assert decode_text(text.encode("cp1252")) == (text, True)


def test_a_file_cannot_claim_another_encoding():
    assert decode_text("# coding: cp1252\né".encode()) == ("# coding: cp1252\né", False)


def test_other_bytes_are_refused_with_the_remedy():
    with pytest.raises(ValueError, match="save it as UTF-8"):
        decode_text(b"\x81\x8d\x90")
