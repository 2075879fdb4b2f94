"""Times work on this computer, allowing for other programs."""

import time
from dataclasses import dataclass

import psutil

from captiond.models import probe
from captiond.models.backends.runtime import RuntimePlan

# The share of the whole computer that other programs must take before a timing is doubted.
_BUSY_SHARE = 0.2
_MANY_ROWS = 128
_PROBE_S = 0.4


@dataclass(frozen=True)
class Work:
    """What a network does for each second of audio: the weights that it reads, and its multiplications."""

    reads: float
    products: float


@dataclass(frozen=True)
class Speed:
    """Seconds to read one weight from memory, and for one multiplication."""

    read_s: float
    product_s: float
    busy: bool

    def cost(self, work: Work) -> float:
        return work.reads * self.read_s + work.products * self.product_s


class Stopwatch:
    def __init__(self) -> None:
        self._wall, self._own, self._all = time.monotonic(), time.process_time(), _all_cpu_seconds()

    @property
    def busy(self) -> bool:
        """Whether other programs have been competing for the computer."""
        others = _all_cpu_seconds() - self._all - (time.process_time() - self._own)
        return others > _BUSY_SHARE * (psutil.cpu_count() or 1) * (time.monotonic() - self._wall)

    def seconds(self, *, busy: bool) -> float:
        """Other programs stretch the wall clock; but processor time counts every thread, and no GPU."""
        wall = time.monotonic() - self._wall
        return min(wall, time.process_time() - self._own) if busy else wall


def time_computer(plan: RuntimePlan) -> Speed:
    """The best of several products. With one row the time goes in reading, and with many in arithmetic."""
    product = probe.open_product(plan)
    whole = Stopwatch()

    def timings(rows: int) -> list[tuple[float, float]]:
        taken: list[tuple[float, float]] = []
        while len(taken) < 2 or sum(wall for wall, _ in taken) < _PROBE_S:
            watch = Stopwatch()
            product(rows)
            taken.append((watch.seconds(busy=False), watch.seconds(busy=True)))
        return taken

    one, many = timings(1), timings(_MANY_ROWS)
    busy = whole.busy
    read_s, many_s = (min(each[busy] for each in taken) / probe.WEIGHTS for taken in (one, many))
    return Speed(read_s, many_s / _MANY_ROWS, busy)


def _all_cpu_seconds() -> float:
    """Of every program, and of the other guests of a virtual machine's host."""
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system + getattr(times, "steal", 0))
