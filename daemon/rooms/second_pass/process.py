"""The process that runs the second model. It answers each pickled message on its input with one.

The first holds the arguments of `load_second_model`, and the rest are requests. An answer may be an error.
"""

import os
import pickle
import resource
import struct
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from captiond.daemon.threads import LOW_PRIORITY
from captiond.errors import CaptiondError

LENGTH = struct.Struct("<Q")


def framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def describe_fault(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {place.filename}:{place.lineno}"


def main() -> None:
    _give_way()
    messages: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(open(0, "rb"), messages), daemon=True).start()  # noqa: SIM115
    with open(os.dup(1), "wb") as answers:  # noqa: PTH123
        os.dup2(2, 1)  # What a library prints must not pass for an answer.
        model = _Model()
        _answer(answers, model.load, messages.get())
        while True:
            _answer(answers, model.read, messages.get())


class _Model:
    def load(self, arguments: Any) -> tuple[str, str] | None:
        # Imported only now, so that any threads of these libraries inherit the low priority.
        from captiond.streaming.second_pass.loading import load_second_model
        from captiond.streaming.second_pass.reading import StretchReader

        if (loaded := load_second_model(*arguments)) is None:
            return None
        self._reader = StretchReader(loaded)
        return loaded.name, loaded.description

    def read(self, request: Any) -> object:
        return self._reader.read(request)


def _give_way() -> None:
    # Ctrl-C is for the daemon. A session of its own would do too, but Linux would then ignore its priority.
    os.setpgid(0, 0)
    os.nice(LOW_PRIORITY)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A crash must not put audio on the disk.
    with suppress(OSError):  # When memory runs out, Linux kills this process first.
        Path("/proc/self/oom_score_adj").write_text("1000")


def _receive(pipe: BinaryIO, messages: SimpleQueue[Any]) -> None:
    """The process ends with the daemon, even in the middle of a download."""
    try:
        while pipe.read(LENGTH.size):
            messages.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _answer(pipe: BinaryIO, work: Callable[[Any], object], message: object) -> None:
    try:
        answer = work(message)
    except CaptiondError as error:
        answer = CaptiondError(str(error))
    except Exception as error:  # noqa: BLE001 - The daemon logs it. Its message may quote what was said.
        answer = CaptiondError(f"the model raised {describe_fault(error)}")
    pipe.write(framed(answer))
    pipe.flush()


if __name__ == "__main__":
    main()
