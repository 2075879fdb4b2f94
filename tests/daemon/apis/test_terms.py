import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.daemon.apis.terms import terms_in_prompt, terms_of


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Carnot cycle, Node.js, and GPT-4.", {"Carnot cycle": 1, "Node.js": 1, "GPT-4": 1}),
        ("Today we met Dr Laguesse in the islets", {"today": 0.5, "Dr": 1, "Laguesse": 1, "islets": 0.5}),
        ("Hello, and welcome to the show.", {"hello": 0.5, "welcome": 0.5}),
        ("", {}),
    ],
)
def test_a_prompt_is_a_list_or_prose(prompt, expected):
    assert {term.text: term.weight for term in terms_in_prompt(prompt)} == expected


@settings(max_examples=30)
@given(st.text("aB .,:\n\x00\u200b熵"))
def test_no_prompt_is_refused(prompt):
    assert all(term.text.strip() == term.text != "" for term in terms_in_prompt(prompt))


def test_weights_are_kept_within_range():
    terms = terms_of(["a:2.5", "b:-1", "c:99", "12:30 train", " "], weighted=True)
    assert [(term.text, term.weight) for term in terms] == [
        ("a", 2.5),
        ("b", 0),
        ("c", 5),
        ("12:30 train", 1),
    ]
