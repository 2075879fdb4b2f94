"""The search on scripted networks: one known fault or one setting at a time."""

import math
from string import ascii_lowercase

import numpy as np
import pytest

from captiond.decoder.config import Beam, Greedy
from captiond.decoder.types import Alphabet
from captiond.errors import ModelError
from tests.support.transducers import (
    RNNT,
    TDT,
    RandomTransducer,
    ScriptedTransducer,
    decode,
    ids,
    search_with,
)

PIECES = (" car", "ry", "ing", " no", " cat")
every_head = pytest.mark.parametrize("durations", [RNNT, TDT], ids=["rnnt", "tdt"])
every_search = pytest.mark.parametrize("decoding", [Greedy(), Beam()], ids=["greedy", "beam"])


def saying(*timed_pieces, certainty=0.95):
    """A script that says each piece on its frame, provided that it has said all those before."""
    cues, text = {}, ""
    for frame, piece in timed_pieces:
        cues[frame, text] = {piece: certainty, "": 1 - certainty}
        text += piece
    return lambda frame, text: cues.get((frame, text))


def heard(network, decoding, frames):
    return network.text(decode(network, decoding, network.frames(frames)))


@every_head
@every_search
def test_a_token_is_not_lost_when_it_follows_itself_across_a_pause(durations, decoding):
    network = ScriptedTransducer(
        PIECES, durations, saying((2, " car"), (60, " car"), (61, "ry"), (61, "ing"))
    )
    search, emissions = search_with(network, decoding), []
    for chunk in np.split(network.frames(70), 10):
        emissions += search.advance(chunk) + search.commit()
    assert [(each.id, each.frame) for each in emissions] == [(0, 2), (0, 60), (1, 61), (2, 61)]


@every_head
@every_search
def test_a_repeated_word_is_heard_every_time(durations, decoding):
    network = ScriptedTransducer(PIECES, durations, saying(*((frame, " no") for frame in range(0, 45, 3))))
    assert heard(network, decoding, 50) == " no" * 15


@every_head
@every_search
def test_a_looping_model_is_moved_on_after_max_symbols(durations, decoding):
    network = ScriptedTransducer(PIECES, durations, lambda frame, text: {" no": 1}, max_symbols=4)
    emissions = decode(network, decoding, network.frames(3))
    assert [each.frame for each in emissions] == [0] * 4 + [1] * 4 + [2] * 4


@every_search
def test_a_blank_of_no_duration_moves_on_at_once(decoding):
    asked = []
    network = ScriptedTransducer(
        PIECES, TDT, lambda frame, text: asked.append(frame) or {"": 1, 0: 1}, unlikely=0
    )
    assert heard(network, decoding, 3) == ""
    assert asked == [0, 1, 2]


@every_search
def test_a_jump_carries_over_the_end_of_a_chunk_and_over_a_commit(decoding):
    network = ScriptedTransducer(PIECES, TDT, lambda frame, text: {" no": 1, 4: 1})
    search, emissions = search_with(network, decoding), []
    for frame in network.frames(10):
        emissions += search.advance(frame[None]) + search.commit()
    assert [(each.frame, each.frames) for each in emissions] == [(0, 4), (4, 4), (8, 4)]


@every_head
def test_a_beam_does_not_prefer_silence_to_faint_speech(durations):
    def faint(frame, text):
        letter = ascii_lowercase[frame // 4]
        return {letter: 0.55, "": 0.45} if frame % 4 == 0 and letter not in text else None

    network = ScriptedTransducer(ascii_lowercase, durations, faint)
    assert heard(network, Beam(), 104) == heard(network, Greedy(), 104) == ascii_lowercase


@every_head
def test_a_long_unsure_silence_buys_no_words(durations):
    """Its cost, divided by a length of two and not one, would outweigh the cost of two invented tokens."""

    def script(frame, text):
        return (
            {"": 0.9, " no": 0.02, " cat": 0.02} if frame > 597 else {"": 0.9} | dict.fromkeys(PIECES, 1e-4)
        )

    network = ScriptedTransducer(PIECES, durations, lambda frame, text: script(frame, text) | {1: 1, 2: 1e-4})
    assert heard(network, Beam(), 600) == ""


def garden_path(frame, text):
    """The likelier word at first is "cat", but only "car" fits what follows on frame 10."""
    if (frame, text) == (0, ""):
        return {" cat": 0.6, " car": 0.4}
    if frame == 10 and text in (" cat", " car"):
        return {"ry": 1} if text == " car" else dict.fromkeys(PIECES, 1)
    return None


@every_head
def test_the_whole_beam_outlives_a_chunk(durations):
    network = ScriptedTransducer(PIECES, durations, garden_path)
    frames, search = network.frames(12), search_with(network, Beam())
    assert search.advance(frames[:7]) == []
    assert network.text(search.peek(frames[:0])) == " cat"
    assert network.text(search.advance(frames[7:]) + search.commit()) == " carry"
    assert heard(network, Greedy(), 12).startswith(" cat")


@every_head
def test_what_all_agree_on_is_committed_at_once(durations):
    network = ScriptedTransducer(PIECES, durations, saying((1, " no"), certainty=1))
    assert network.text(search_with(network, Beam()).advance(network.frames(2))) == " no"


@every_head
@pytest.mark.parametrize("leader", [" cat", ""])
@pytest.mark.parametrize(("rival_odds", "frames_held"), [(0.99, 24), (0.01, 13), (1e-4, 1)])
def test_a_dispute_ends_within_two_seconds_and_sooner_if_it_is_not_close(
    durations, leader, rival_odds, frames_held
):
    cues = {(0, ""): {leader: 1, " car": rival_odds, 1: 1}, (1, leader): {" no": 1}, (1, " car"): {" no": 1}}
    network = ScriptedTransducer(PIECES, durations, lambda *cue: cues.get(cue), unlikely=0)
    frames, search = network.frames(frames_held + 1), search_with(network, Beam(length_penalty=0))
    assert search.advance(frames[:-1]) == []
    assert network.text(search.advance(frames[-1:])) == leader + " no"


def test_merged_paths_outvote_a_likelier_one_and_keep_the_likeliest_time():
    cues = {(0, ""): {" cat": 0.4, " car": 0.2, "": 0.4}, (1, ""): {" car": 1}}
    network = ScriptedTransducer(PIECES, RNNT, lambda *cue: cues.get(cue))
    assert [(each.id, each.frame) for each in decode(network, Beam(), network.frames(3))] == [(0, 1)]


@pytest.mark.parametrize(("penalty", "text"), [(0, " cat"), (1, " carry")])
def test_length_penalty_favours_the_longer(penalty, text):
    cues = {(0, ""): {" cat": 0.55, " car": 0.45}, (0, " car"): {"ry": 1}}
    network = ScriptedTransducer(PIECES, RNNT, lambda *cue: cues.get(cue))
    assert heard(network, Beam(length_penalty=penalty), 1) == text


@every_head
def test_narrowing_keeps_fewer_hypotheses_until_it_is_undone(durations):
    network = RandomTransducer(5, durations)
    search, widest = search_with(network, Beam(8)), []
    for narrowed in (False, True, False):
        search.narrow(narrowed)
        network.predicted.clear()
        search.advance(network.frames(30))
        widest.append(max(map(len, network.predicted)))
    assert widest[1] == 2 < min(widest[0], widest[2])


@every_search
def test_confidence_is_one_minus_relative_entropy(decoding):
    cues = {(0, ""): {" no": 0.5, " cat": 0.25, " car": 0.25}}
    network = ScriptedTransducer(PIECES, TDT, lambda *cue: cues.get(cue), unlikely=0)
    (emission,) = decode(network, decoding, network.frames(1))
    assert emission.confidence == pytest.approx(1 - 1.5 * math.log(2) / math.log(6))


@every_search
def test_ties_go_to_the_lower_token(decoding):
    network = ScriptedTransducer(PIECES, RNNT, lambda frame, text: None if text else {" cat": 1, " no": 1})
    assert heard(network, decoding, 2) == " no"


def test_markers_reach_the_predictor_but_not_the_text():
    network = RandomTransducer(6, RNNT, blank_bias=0)
    frames = network.frames(30)
    everything = ids(decode(network, Greedy(), frames))
    pieces = list(network.alphabet.pieces)
    pieces[everything[0]] = ""
    network.alphabet = Alphabet(tuple(pieces), network.alphabet.blank)
    assert ids(decode(network, Greedy(), frames)) == tuple(
        each for each in everything if each != everything[0]
    )


@every_search
@pytest.mark.parametrize(
    "odds", [{" no": math.nan}, {" no": math.inf}, {" no": 0, 1: 1}, {"": 1, 2: math.nan}]
)
def test_scores_that_are_not_numbers_are_an_error(decoding, odds):
    network = ScriptedTransducer(PIECES, TDT, lambda frame, text: odds, unlikely=0)
    with pytest.raises(ModelError, match="not numbers"):
        heard(network, decoding, 1)


@every_head
def test_an_error_within_a_frame_loses_no_earlier_words(durations):
    cues = {(0, ""): {" cat": 0.6, " car": 0.4}, (2, " cat"): {"": math.nan}}
    network = ScriptedTransducer(PIECES, durations, lambda *cue: cues.get(cue))
    search = search_with(network, Beam())
    with pytest.raises(ModelError):
        search.advance(network.frames(3))
    assert network.text(search.commit()) == " cat"


def test_a_vocabulary_of_the_wrong_size_is_an_error():
    network = RandomTransducer(0, TDT)
    network.alphabet = Alphabet(("a", ""), blank=1)
    with pytest.raises(ModelError, match="11 scores for 2 tokens and 5 durations"):
        decode(network, Greedy(), network.frames(1))
