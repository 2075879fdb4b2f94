import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from captiond.streaming.audio.ring import AudioRing


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 30)), min_size=1))
def test_it_holds_the_end_of_what_was_added(steps):
    ring, whole = AudioRing(20), np.zeros(0, np.float32)
    for skipped, count in steps:
        samples = np.arange(count, dtype=np.float32) + len(whole) + 1
        ring.add(len(whole) + skipped, samples)
        whole = np.concatenate([whole, np.zeros(skipped, np.float32), samples])
    assert ring.read(0, len(whole) + 5).tolist() == whole[max(steps[0][0], len(whole) - 20) :].tolist()


def test_nothing_from_before_a_clearing_can_be_read():
    ring = AudioRing(20)
    ring.add(0, np.ones(10, np.float32))
    ring.clear()
    ring.add(12, np.full(3, 2, np.float32))
    assert ring.read(0, 15).tolist() == [2, 2, 2]


def test_what_is_forgotten_is_overwritten_in_the_ring_but_not_for_the_caller():
    ring, samples = AudioRing(20), np.arange(1, 7, dtype=np.float32)
    ring.add(0, samples)
    ring.forget_before(4)
    assert ring.read(0, 9).tolist() == [5, 6]
    assert [piece.tolist() for _, piece in ring._pieces] == [[0, 0, 0, 0, 5, 6]]
    assert samples.all()
