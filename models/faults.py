"""Failures to get a model running that are no fault of the model, and may pass."""

import errno

from captiond.errors import ModelError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class TransientError(ModelError):
    """The hub, the disk or the memory was not to be had."""


class OfflineError(TransientError):
    """The hub did not answer, so other downloads may not be worth waiting for."""


class DiskFullError(TransientError):
    """What was fetched for this model is in the way of a smaller one."""
