"""Rooms' threads that share MLX."""

import threading
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import psutil

from captiond.models.backends.mlx import MlxRuntime
from captiond.models.module import Module


class Doubling(Module):
    def __init__(self, on_call=lambda: None):
        super().__init__()
        self.on_call = on_call

    def __call__(self, x):
        self.on_call()
        return [2 * x]


def test_threads_that_come_and_go_leave_no_workers_behind():
    runtime = MlxRuntime("float32")
    step = runtime.compile("step", Doubling, None)

    def in_new_thread(value):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: runtime.to_numpy(step(np.float32([value]))[0])[0]).result()

    in_new_thread(0)
    before = psutil.Process().num_threads()
    assert [in_new_thread(n) for n in range(20)] == list(range(0, 40, 2))
    assert psutil.Process().num_threads() < before + 5


def test_no_step_starts_while_another_has_set_the_device():
    runtime, entered, overlaps = MlxRuntime("float32"), threading.Event(), []
    x = np.float32([1])
    other = runtime.compile("other", lambda: Doubling(entered.set), None)
    with ThreadPoolExecutor(1) as room:

        def let_the_other_try():
            room.submit(other, x)
            overlaps.append(entered.wait(0.2))

        runtime.compile("search", lambda: Doubling(let_the_other_try), None, small=True)(x)
    assert overlaps == [False] and entered.is_set()


def test_freed_buffers_are_not_hoarded():
    runtime = MlxRuntime("float32")
    for megabytes in range(60, 70):
        runtime.zeros((megabytes << 18,))
    assert mx.get_cache_memory() < 400 << 20
