import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.daemon.audio.backlog import RATE, Audio, Backlog, Barrier, Skip


def zeros(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def drained(backlog):
    return [backlog.take() for _ in iter(backlog.__bool__, False)]


@given(
    st.lists(st.tuples(st.sampled_from(["audio", "skip", "take", "fail", "shed"]), st.integers(0, 3 * RATE)))
)
def test_no_sample_leaves_the_clock(actions):
    backlog, put, taken = Backlog(), 0, []
    for action, size in actions:
        if action == "audio":
            backlog.push(zeros(size / RATE), 0, can_wait=True)
            put += size
        elif action == "skip":
            backlog.put(Skip(size))
            put += size
        elif action == "shed":
            backlog.shed()
        elif backlog and action == "fail":
            backlog.put_back(backlog.take())
        elif backlog:
            taken.append(backlog.take())
    taken += drained(backlog)
    assert sum(len(item.samples) if isinstance(item, Audio) else item.samples for item in taken) == put
    assert backlog.samples == 0


def test_shedding_makes_one_gap_and_keeps_markers():
    backlog, marker = Backlog(), Barrier(print)
    backlog.push(zeros(3), 0, can_wait=False)
    backlog.put(marker)
    backlog.shed()
    assert [backlog.take(), backlog.take()] == [Skip(3 * RATE, "dropped"), marker]


@pytest.mark.parametrize(
    ("can_wait", "pace", "recorded"),
    [(True, 1, False), (True, 2, True), (True, 1000, True), (False, 1000, False)],
)
def test_only_a_pipe_that_outruns_speech_is_a_recording(can_wait, pace, recorded):
    backlog = Backlog()
    for tenth in range(100):
        backlog.push(zeros(0.1), 50 + tenth * 0.1 / pace, can_wait=can_wait)
    assert {audio.recorded for audio in drained(backlog)} == {recorded}


def test_a_live_pipe_is_live_again_soon_after_the_burst_that_waited_in_it():
    backlog = Backlog()
    backlog.push(zeros(4), 50, can_wait=True)
    for tenth in range(1, 101):
        backlog.push(zeros(0.1), 50 + tenth * 0.1, can_wait=True)
    recorded = [audio.recorded for audio in drained(backlog)]
    assert all(recorded[:8]) and not any(recorded[-10:])


def test_a_pipe_that_is_held_back_stays_a_recording_however_slowly_it_is_taken():
    backlog = Backlog()
    backlog.push(zeros(30), 0, can_wait=True)
    for second in range(1, 200):
        assert backlog.take().recorded
        backlog.push(zeros(0.5), second, can_wait=True)
    assert backlog.behind_s(199) > 20
