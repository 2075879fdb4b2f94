import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond import protocol

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def test_the_documented_final_reads_and_unknown_fields_are_ignored():
    final = protocol.decode(
        '{"type":"final","seq":12,"text":"The","start":61.2,"end":63.0,"confidence":0.93,"volume":2,'
        '"words":[{"text":"The","start":61.2,"end":61.3,"confidence":0.99}]}'
    )
    assert final == protocol.Final(12, "The", 61.2, 63.0, 0.93, (protocol.Word("The", 61.2, 61.3, 0.99),))
    assert protocol.decode(protocol.encode(final)) == final


def test_an_unknown_type_is_none():
    assert protocol.decode('{"type":"applause"}') is None


@pytest.mark.parametrize(
    "message", ["", "[]", "{}", '{"type":"final"}', b"\xff", '{"a":' + "[" * 100_000], ids=range(6)
)
def test_nonsense_is_a_value_error(message):
    with pytest.raises(ValueError):
        protocol.decode(message)


@given(st.sampled_from(["partial", "correction"]), st.fixed_dictionaries({"seq": JSON, "text": JSON}))
def test_whatever_decodes_has_the_right_types(kind, fields):
    with suppress(ValueError):
        event = protocol.decode(json.dumps({"type": kind, "stable": 0, "revision": 1, **fields}))
        assert type(event.seq) is int and type(event.text) is str
