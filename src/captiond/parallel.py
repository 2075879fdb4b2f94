"""Works on the parts of a recording side by side."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from captiond.errors import AudioError

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(threads: int, work: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """Unlike `Executor.map`, it reads only a little ahead, and gives all that came before a failure."""
    if threads == 1:
        yield from map(work, items)
        return
    pool, failure = ThreadPoolExecutor(threads), None
    waiting: deque[Future[Result]] = deque()
    try:
        try:
            for item in items:
                waiting.append(pool.submit(work, item))
                while waiting and (len(waiting) > 2 * threads or waiting[0].done()):
                    yield waiting.popleft().result()
        except AudioError as error:
            failure = error
        yield from (each.result() for each in waiting)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failure:
        raise failure
