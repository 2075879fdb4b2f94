"""Log lines, on standard error. No caption text and no secret is ever logged."""

import logging
import os
import queue
import sys
import threading
from contextlib import suppress

_MAX_WAITING_LINES = 1000
_FLUSH_S = 0.3


class _Lines(logging.Handler):
    """Writes from a thread, since a stalled disk or a full pipe must not stop captions.

    logging's own QueueListener would wait for that disk when the process exits.
    """

    def __init__(self) -> None:
        super().__init__()
        self._waiting: queue.Queue[str | threading.Event] = queue.Queue(_MAX_WAITING_LINES)
        threading.Thread(target=self._write, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(self.format(record).rstrip())

    def flush(self) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(written := threading.Event())
            written.wait(_FLUSH_S)

    def _write(self) -> None:
        while True:
            if isinstance(line := self._waiting.get(), threading.Event):
                line.set()
                continue
            with suppress(OSError, ValueError):  # The terminal or the stream is closed, or the disk full.
                if sys.stderr.isatty():  # A progress bar or live view redirects it while it draws.
                    print(line, file=sys.stderr, flush=True)
                else:  # Python aborts at exit if a thread is stuck inside its buffer.
                    os.write(2, f"{line}\n".encode(errors="backslashreplace"))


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
