"""The date, for deciding what is old enough to delete, on a computer whose clock may jump."""

import time

_BOOTED = time.time() - time.monotonic()


def earliest() -> float:
    """Return the earliest Unix time that it can be. Ages are measured to this."""
    return min(time.time(), _BOOTED + time.monotonic())


def latest() -> float:
    """Return the latest Unix time that it can be. Records are dated with this."""
    return max(time.time(), _BOOTED + time.monotonic())
