"""An uploaded recording, recognised a step at a time."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from captiond.daemon.apis.pump import Pump
from captiond.daemon.apis.recognition import Recognition
from captiond.daemon.audio.backlog import RATE
from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Floats
from captiond.protocol import Final
from captiond.streaming.audio.framing import MemoryFile

T = TypeVar("T")

_STEP_SAMPLES = RATE


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Cancel the work if the client goes away. The request's body must have been read."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        leaving.cancel()
        await asyncio.wait([working])
    if working.cancelled():
        raise ClientDisconnect
    return working.result()


class Upload:
    """`seconds` and `language` are known once `finals` has ended."""

    def __init__(
        self,
        recognition: Recognition,
        file: MemoryFile,
        *,
        language: str | None,
        terms: Sequence[Term],
        translate: bool,
    ) -> None:
        self.seconds = 0.0
        self.language = language
        self._recognition, self._file = recognition, file
        self._terms, self._translate = recognition.terms_for(terms), translate

    async def finals(self) -> AsyncGenerator[Final | None, None]:
        """Yield the speech, and None after each step. The first step checks the file and the options.

        Raises:
            CaptiondError: The file is not audio or is damaged, or the model cannot do what was asked.
            HTTPException: The recording is too long.
        """
        pump = Pump("upload", self._transcribe)
        try:
            finals = [final async for final in pump.feed()]
            while True:
                for final in (*finals, None):
                    yield final
                if pump.ended:
                    return
                before_s = self.seconds
                async with self._recognition.turn(live=False):
                    finals = [final async for final in pump.feed()]
                self._recognition.heard.inc(self.seconds - before_s)
        finally:
            await pump.close()

    def _transcribe(self, wait_for_turn: Callable[[], object]) -> Iterator[Final]:
        from captiond.streaming.audio.media import duration_seconds

        wait_for_turn()
        self._check_length(duration_seconds(self._file) or 0.0)
        finals = self._recognition.recogniser.transcribe(
            self._audio(wait_for_turn), language=self.language, terms=self._terms, translate=self._translate
        )
        yield from (final for final in finals if final.kind == "speech")
        self.language = finals.language

    def _audio(self, wait_for_turn: Callable[[], object]) -> Iterator[Floats]:
        from captiond.streaming.audio.media import read_audio

        read = allowed = 0
        for samples in read_audio(self._file):
            if read >= allowed:
                wait_for_turn()
                allowed = read + _STEP_SAMPLES
            read += len(samples)
            self.seconds = read / RATE
            self._check_length(self.seconds)  # A file need not say how long it is.
            yield samples

    def _check_length(self, seconds: float) -> None:
        if seconds > 60 * (minutes := self._recognition.settings.api_upload_minutes):
            remedy = "split it, or raise `api_upload_minutes`"
            raise HTTPException(413, f"A recording may last at most {minutes:g} minutes; {remedy}.")
