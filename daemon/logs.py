"""Log lines, on standard error. No caption text and no secret is ever logged."""

import logging
import os
import sys
from contextlib import suppress


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # A closed terminal or a full disk must not stop captions.
            # Looked up each time, because a progress bar or live view redirects it while it draws.
            print(self.format(record).rstrip(), file=sys.stderr, flush=True)


class _Priorities(logging.Formatter):
    """The journal reads a line's priority from its prefix, and adds the time itself."""

    def format(self, record: logging.LogRecord) -> str:
        priority = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}.get(record.levelno, 3)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


def goes_to_journal(descriptor: int) -> bool:
    # The variable is inherited, so it counts only if it names our own stream.
    stream = os.fstat(descriptor)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def start_logging(level: int = logging.INFO) -> None:
    handler = _Lines()
    if goes_to_journal(2):
        handler.setFormatter(_Priorities())
    form = "%(message)s" if sys.stderr.isatty() else "%(asctime)s %(levelname)s %(message)s"
    logging.basicConfig(format=form, datefmt="%Y-%m-%d %H:%M:%S", handlers=[handler], force=True)
    logging.getLogger("captiond").setLevel(level)
