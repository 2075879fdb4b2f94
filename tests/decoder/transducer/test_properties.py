"""The search on random networks, against plain Python and against itself."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.decoder.config import Beam, Greedy
from captiond.decoder.transducer import search as search_module
from tests.support.transducers import (
    RNNT,
    TDT,
    RandomTransducer,
    decode,
    exhaustive,
    ids,
    plain_beam,
    plain_greedy,
    search_with,
    winner,
)

quick = settings(max_examples=40, deadline=None)
seeds = st.integers(0, 10_000)
heads = st.sampled_from([RNNT, TDT, (0, 2, 12), (1, 2)])
penalties = st.sampled_from([0.0, 0.5, 1.0, 1.5])
rewards = st.sampled_from([0.0, 0.3, 0.7])
beams = st.builds(Beam, st.integers(2, 6), penalties, st.sampled_from([0.5, 1.0, 2.5]), rewards)


def assert_beam_holds(network, frames, beam, expected):
    search = search_with(network, beam)
    committed = ids(search.advance(frames))
    scores = {(committed + tokens, frame): score for (tokens, frame), score in search._beam.scores()}
    assert scores == pytest.approx(expected, abs=1e-4)
    assert committed + ids(search.commit()) == winner(expected, beam)


@quick
@given(seeds, heads, st.integers(1, 4), st.sampled_from([Greedy(), Beam(1)]))
def test_greedy_equals_the_plain_loop(seed, durations, max_symbols, decoding):
    network = RandomTransducer(seed, durations, max_symbols=max_symbols)
    frames = network.frames(16)
    found, expected = decode(network, decoding, frames), plain_greedy(network, frames)
    assert [astuple(each) for each in found] == [pytest.approx(astuple(each), abs=1e-5) for each in expected]


@quick
@given(seeds, st.sampled_from([RNNT, (0, 1, 2)]), st.integers(1, 3), penalties, rewards)
def test_a_wide_beam_equals_exhaustive_search(seed, durations, length, penalty, reward):
    network = RandomTransducer(seed, durations, letters=2, max_symbols=2, blank_bias=0)
    frames = network.frames(min(length, 2) if durations else length)
    beam = Beam(1000, length_penalty=penalty, duration_reward=reward)
    assert_beam_holds(network, frames, beam, exhaustive(network, frames, beam))


@quick
@given(seeds, heads, beams)
def test_a_narrow_beam_equals_the_plain_one(seed, durations, beam):
    network = RandomTransducer(seed, durations)
    frames = network.frames(6)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search_module, "BASE_MARGIN", 1000)
        assert_beam_holds(network, frames, beam, plain_beam(network, frames, beam))


@quick
@given(seeds, heads, beams | st.just(Greedy()), st.lists(st.integers(0, 80), max_size=12))
def test_any_split_and_any_peeking_give_the_same_emissions(seed, durations, decoding, cuts):
    network = RandomTransducer(seed, durations, jitter=0.05)
    frames = network.frames(80)
    search, emissions = search_with(network, decoding), []
    for chunk in np.split(frames, sorted(cuts)):
        emissions += search.advance(chunk)
        search.peek(network.frames(3))
    assert emissions + search.commit() == decode(network, decoding, frames)


@quick
@given(seeds, heads, beams | st.just(Greedy()), st.integers(0, 40))
def test_peeking_foretells_what_advancing_finds(seed, durations, decoding, cut):
    network = RandomTransducer(seed, durations)
    frames = network.frames(40)
    search = search_with(network, decoding)
    emissions = search.advance(frames[:cut])
    assert emissions + search.peek(frames[cut:]) == decode(network, decoding, frames)


@quick
@given(seeds, heads, beams)
def test_tokens_are_committed_in_order_and_soon(seed, durations, beam):
    network = RandomTransducer(seed, durations)
    search, times = search_with(network, beam), []
    for now, frame in enumerate(network.frames(100)):
        times += [emission.frame for emission in search.advance(frame[None])]
        assert all(now - emission.frame <= 35 for emission in search.peek(frame[:0]))
    assert times == sorted(times)


@pytest.mark.parametrize("durations", [RNNT, TDT])
def test_no_sequence_is_in_the_beam_twice(durations):
    network = RandomTransducer(3, durations, letters=2)
    search = search_with(network, Beam(8))
    for frame in network.frames(400):
        search.advance(frame[None])
        keys = [key for key, _ in search._beam.scores()]
        assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("durations", [RNNT, TDT])
def test_the_predictor_runs_in_batches_and_once_for_each_sequence(durations):
    network = RandomTransducer(1, durations)
    decode(network, Beam(5), network.frames(8))
    inputs = [row for batch in network.predicted for row in batch]
    assert len(set(inputs)) == len(inputs) > len(network.predicted)


@pytest.mark.parametrize("durations", [RNNT, TDT])
def test_a_long_stream_holds_no_more_than_a_short_one(durations):
    network = RandomTransducer(2, durations, blank_bias=-1)
    search = search_with(network, Beam(5))
    frames, sizes = network.frames(128), []
    for _ in range(16):
        assert search.advance(frames)
        sizes.append((search._beam.footprint(), len(search._predictions)))
    assert (np.max(sizes[12:], axis=0) < 2 * np.max(sizes[:4], axis=0)).all()


def test_searches_share_nothing():
    network = RandomTransducer(4, TDT)
    streams = [network.frames(40), network.frames(40)]
    searches, heard = [search_with(network, Beam()) for _ in streams], [[], []]
    for now in range(40):
        for search, frames, emissions in zip(searches, streams, heard, strict=True):
            emissions += search.advance(frames[now : now + 1])
    for search, frames, emissions in zip(searches, streams, heard, strict=True):
        assert emissions + search.commit() == decode(network, Beam(), frames)
