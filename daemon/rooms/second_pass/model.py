"""The model of the second pass, which all rooms share.

It has a process of its own. A thread of low priority would hold up live captions whenever it lost the
processor with Python's lock in hand, and could not be stopped when it hung or when its audio had to go.
"""

from __future__ import annotations

import asyncio
import logging
import pickle
import sys
import time
from contextlib import suppress
from dataclasses import replace
from subprocess import PIPE
from typing import TYPE_CHECKING, Any, Literal

from captiond.backoff import Backoff
from captiond.daemon.rooms.second_pass import process as child
from captiond.daemon.rooms.second_pass.process import LENGTH, framed
from captiond.errors import CaptiondError
from captiond.models.published import REVISIONS

if TYPE_CHECKING:
    from captiond.streaming.options import Demand, RecognitionOptions
    from captiond.streaming.recogniser import Recogniser
    from captiond.streaming.second_pass.request import Request
    from captiond.streaming.text.words import TimedWord

log = logging.getLogger("captiond")

_COMMAND = (sys.executable, "-P", "-m", child.__name__)
_READING_PATIENCE_S = 60.0
_FIRST_RETRY_S, _LAST_RETRY_S = 5.0, 600.0
_EXIT_PATIENCE_S = 0.5
_PROGRESS_EVERY_S = 30.0
_DIED = "its process was stopped, perhaps for lack of memory"

State = Literal["off", "loading", "working", "failed"]


class ProcessError(CaptiondError):
    """The model's process hung or died, as its `problem` says."""


def is_wanted(options: RecognitionOptions, live_model: str) -> bool:
    """`auto` adds a model only to one that `--model auto` chose from those published."""
    if options.second_pass == "auto":
        return options.model == "auto" and live_model in REVISIONS
    return options.second_pass != "off"


class SecondModel:
    """Rooms hold `turn` while they `read`. `problem` is a line for the console, or empty."""

    def __init__(self) -> None:
        self.state: State = "off"
        self.name = self.problem = ""
        self.language: str | None = None  # of captions that name none
        self.turn = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._running: asyncio.Task[None] | None = None
        self._logging: asyncio.Task[None] | None = None
        self._backoff = Backoff(_FIRST_RETRY_S, _LAST_RETRY_S)

    def start(self, options: RecognitionOptions, live: Recogniser, demand: Demand) -> None:
        """Begin to load it, if the options ask for one. Nothing waits for that."""
        if not is_wanted(options, live.name):
            return
        if len(live.model.languages) == 1:
            (self.language,) = live.model.languages
        self.state, self.name = "loading", "" if options.second_pass == "auto" else options.second_pass
        self._running = asyncio.create_task(self._run(options, live.name, demand))

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def read(self, request: Request) -> list[TimedWord]:
        """Cancelling this ends the process, and with it the audio that it was given.

        Raises:
            CaptiondError: The model refused or failed.
            ProcessError: It hung or died.
        """
        try:
            async with asyncio.timeout(_READING_PATIENCE_S):
                reading: list[TimedWord] = await self._ask(request)
        except TimeoutError:
            self._fail("its model hung, or has too little of the processor")
            raise ProcessError from None
        except (EOFError, OSError):
            self._fail(_DIED)
            raise ProcessError from None
        except asyncio.CancelledError:
            self.state = "loading"
            self._kill()
            raise
        self._backoff.reset()
        return reading

    async def _run(self, options: RecognitionOptions, live_model: str, demand: Demand) -> None:
        while self.state != "off":
            try:
                await self._serve(replace(options, second_pass=self.name or "auto"), live_model, demand)
            except CaptiondError as error:
                self._fail(str(error))
            except (EOFError, OSError):
                self._fail(_DIED)
            finally:
                await self._reap()
            if self.state == "failed":
                await self._backoff.sleep()

    async def _serve(self, options: RecognitionOptions, live_model: str, demand: Demand) -> None:
        self._process = await asyncio.create_subprocess_exec(*_COMMAND, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        assert self._process.stderr
        self._logging = asyncio.create_task(_log_lines(self._process.stderr))
        loaded = await self._ask((options, live_model, demand))
        if loaded is None:
            self.state, self.problem = "off", ""
            log.info("There is no second pass: no better model fits beside %s.", live_model)
            return
        self.name, description = loaded
        self.state, self.problem = "working", ""
        log.info("Second pass: %s", description)
        await self._process.wait()
        if self.state == "working":
            raise EOFError

    async def _ask(self, message: object) -> Any:
        assert self._process and self._process.stdin and self._process.stdout
        stdin, stdout = self._process.stdin, self._process.stdout
        if stdin.is_closing():
            raise EOFError
        stdin.write(framed(message))
        (length,) = LENGTH.unpack(await stdout.readexactly(LENGTH.size))
        answer = pickle.loads(await stdout.readexactly(length))
        if isinstance(answer, CaptiondError):
            raise answer
        return answer

    def _fail(self, cause: str) -> None:
        problem = f"The second pass is not running, but live captions go on: {cause}."
        if problem != self.problem:
            log.error("%s It is tried again from time to time.", problem)
        self.state, self.problem = "failed", problem
        self._kill()

    def _kill(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                self._process.kill()

    async def _reap(self) -> None:
        self._kill()
        if self._process and self._process.stdin:
            self._process.stdin.close()
            with suppress(TimeoutError):  # A process that is stuck in a driver outlives even that signal.
                await asyncio.wait_for(self._process.wait(), _EXIT_PATIENCE_S)


async def _log_lines(stream: asyncio.StreamReader) -> None:
    """The process has no terminal, where a download's bar would be drawn over the daemon's lines."""
    shown_at = time.monotonic()
    while not stream.at_eof():
        with suppress(ValueError):  # The line is longer than the stream's buffer.
            line = (await stream.readline()).decode(errors="replace").strip()
            if line and (not line.endswith("so far") or time.monotonic() - shown_at > _PROGRESS_EVERY_S):
                shown_at = time.monotonic()
                log.info("Second pass: %s", line)
