"""Rooms that share one encoder."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from captiond.models.parakeet.batching import Batcher
from tests.support.parakeet import AUDIO, FIXTURES, encode, load, settled

FOR_EVER_S = 120


@pytest.fixture
def rooms():
    """Four threads that each keep their identity, as the daemon's rooms do."""
    with ExitStack() as stack:
        yield [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(4)]


def patient_batcher(run, rooms):
    """A batcher that expects every room, and waits for them however loaded this machine is."""
    batcher = Batcher(lambda requests: requests, patience_s=0)
    for room in rooms:
        room.submit(batcher.submit, "greeting", None).result()
    batcher._run, batcher._patience_s = run, FOR_EVER_S
    return batcher


def test_steps_that_are_due_together_run_together(rooms):
    batcher = patient_batcher(lambda requests: [(each, sorted(requests)) for each in requests], rooms)
    results = [room.submit(batcher.submit, "kind", index) for index, room in enumerate(rooms)]
    assert [result.result() for result in results] == [(index, [0, 1, 2, 3]) for index in range(4)]


def test_a_failed_batch_fails_each_of_its_rooms_and_no_later_one(rooms):
    batcher = patient_batcher(lambda requests: [1 / sum(requests)] * len(requests), rooms)
    for result in [room.submit(batcher.submit, "kind", 0) for room in rooms]:
        assert isinstance(result.exception(), ZeroDivisionError)
    assert [each.result() for each in [room.submit(batcher.submit, "kind", 1) for room in rooms]] == [
        0.25
    ] * 4


def test_a_room_that_falls_silent_delays_the_others_only_briefly(rooms):
    batcher = patient_batcher(lambda requests: requests, rooms)
    batcher._patience_s = 0.5
    assert [rooms[0].submit(batcher.submit, "kind", n).result(FOR_EVER_S) for n in range(3)] == [0, 1, 2]


def test_one_thread_never_waits_for_its_own_streams(rooms):
    batcher = Batcher(lambda requests: requests, patience_s=FOR_EVER_S)
    assert [rooms[0].submit(batcher.submit, "kind", n).result(FOR_EVER_S / 2) for n in range(3)] == [0, 1, 2]


def test_a_stuck_batch_does_not_stop_another_room(rooms):
    started, release = threading.Event(), threading.Event()

    def run(requests):
        if requests == ["stuck"]:
            started.set()
            release.wait(FOR_EVER_S)
        return requests

    batcher = Batcher(run)
    stuck = rooms[0].submit(batcher.submit, "kind", "stuck")
    assert started.wait(FOR_EVER_S)
    assert rooms[1].submit(batcher.submit, "kind", "free").result(FOR_EVER_S / 2) == "free"
    assert not stuck.done()
    release.set()


@pytest.mark.parametrize("backend", ["mlx", "onnx"])
def test_rooms_get_their_own_frames_as_they_join_and_leave_batches(backend, rooms):
    model = load(FIXTURES / "nemotron-3.5", backend)
    steps, sizes = model.steps, []
    talks = [
        AUDIO[start:stop] for start, stop in ((0, 60_000), (9000, 45_000), (70_000, 140_000), (500, 50_000))
    ]
    settings = [("balanced", None), ("balanced", "de"), ("balanced", "ja"), ("low", "en")]
    alone = [encode(model.encoder(*each), talk) for each, talk in zip(settings, talks, strict=True)]

    def attend_all(chunks):
        sizes.append(len(chunks))
        return steps.attend_all(chunks)

    steps._batcher = Batcher(attend_all, patience_s=0.2)
    encoders = [model.encoder(*each) for each in settings]
    head_start = encoders[0].feed(talks[0][:20_000])  # so that the rooms' caches are unequally full
    talks[0] = talks[0][20_000:]
    results = [room.submit(encode, *each) for room, *each in zip(rooms, encoders, talks, strict=True)]
    together = [result.result() for result in results]
    together[0] = np.concatenate([settled(head_start), together[0]])
    for ours, theirs in zip(together, alone, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert max(sizes) > 1
