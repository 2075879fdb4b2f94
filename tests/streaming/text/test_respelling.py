import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.decoder.scoring.terms import Term
from captiond.streaming.glossary.reading import parse_glossary
from captiond.streaming.text.respelling import Respeller, TermIndex
from captiond.streaming.text.words import TimedToken, TimedWord, join_words

INDEX = TermIndex(
    parse_glossary(
        "mRNA\nNguyen = win\nNew York\nNew York Times\nYork Minster\nNavier-Stokes\nSchrödinger\n"
        "DNA = d n a\nCarnot Inc.\nEuler = oiler\nOiler\n"
    )
)


def words_of(text):
    return [
        TimedWord(word, 10 * n, 10 * n + 8, 0.5, (TimedToken(n, word, 10 * n, 10 * n + 8, 0.5),))
        for n, word in enumerate(text.split())
    ]


@pytest.mark.parametrize(
    ("heard", "shown"),
    [
        ("THE MRNA OF WIN", "THE mRNA OF Nguyen"),
        ("winner twin", "winner twin"),
        ('"Win," she said', '"Nguyen," she said'),
        ("schrodinger's cat", "Schrödinger's cat"),
        ("navier stokes.", "Navier-Stokes."),
        ("Navier-stokes", "Navier-Stokes"),
        ("new york times", "New York Times"),
        ("new york city", "New York city"),
        ("new new york", "new New York"),
        ("new york minster", "New York minster"),
        ("new. york minster", "new. York Minster"),
        ("carnot inc.", "Carnot Inc."),
        ("oiler", "Oiler"),
    ],
)
def test_terms_are_shown_as_written(heard, shown):
    assert join_words(Respeller(INDEX).peek(words_of(heard))) == shown


def test_words_that_become_one_keep_their_whole_span_and_their_tokens():
    (word,) = Respeller(INDEX).feed(words_of("D N A"))
    assert (word.text, word.start, word.end, word.verbatim) == ("DNA", 0, 28, True)
    assert [token.id for token in word.tokens] == [0, 1, 2]


def test_a_phrase_keeps_the_time_of_each_word():
    assert [(w.text, w.start) for w in Respeller(INDEX).peek(words_of("new york"))] == [
        ("New", 0),
        ("York", 10),
    ]


def test_only_words_that_may_become_a_phrase_are_held():
    respeller = Respeller(INDEX)
    fed = [join_words(respeller.feed([word])) for word in words_of("win in new york today new")]
    assert fed == ["Nguyen", "in", "", "", "New York today", ""]
    assert join_words(respeller.flush()) == "new"
    assert respeller.flush() == []


def test_held_words_survive_a_change_of_glossary():
    respeller = Respeller(INDEX)
    respeller.feed(words_of("new"))
    respeller.index = TermIndex([Term("NEW")])
    assert join_words(respeller.feed([])) == "NEW"


@given(st.lists(st.sampled_from(["new", "york", "york.", "times", "minster", "d", "n", "a", ",", "win"])))
def test_feeding_word_by_word_equals_respelling_the_whole(heard):
    words, respeller, shown = words_of(" ".join(heard)), Respeller(INDEX), []
    for word in words:
        respeller.peek(words_of("york"))
        shown += respeller.feed([word])
    assert shown + respeller.flush() == Respeller(INDEX).peek(words)
    assert [token for word in Respeller(INDEX).peek(words) for token in word.tokens] == [
        w.tokens[0] for w in words
    ]
