"""What a daemon's rooms share of translation: the languages on offer, and the turn for work that can wait."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from prometheus_client import Summary

from captiond.daemon.rooms.translation.target import TargetLanguage
from captiond.daemon.settings.serve import Settings
from captiond.errors import UsageError
from captiond.streaming.languages import AUTO, normalise
from captiond.translations import same_language

if TYPE_CHECKING:
    from captiond.daemon.rooms.translation.live import LiveTranslator
    from captiond.streaming.recogniser import Recogniser
    from captiond.streaming.translation.translator import Translators

_REST_S = 1.0


class TranslationService:
    def __init__(self, languages: Iterable[str] = ()) -> None:
        self.codes = tuple(dict.fromkeys(map(_as_code, languages)))
        # Filled once the recogniser has loaded.
        self.targets: dict[str, TargetLanguage] = {}
        # Each room enters its own while it is open.
        self.rooms: dict[str, LiveTranslator] = {}
        self._translators: Translators | None = None
        self._backlog_turn = asyncio.Lock()

    def check(
        self, settings: Settings, asked: Iterable[str | None], recogniser: Recogniser | None = None
    ) -> None:
        """Raise `UsageError` for a language into which no room could be translated. This blocks.

        `asked` are the rooms' and courses' languages. Without the recogniser, which is slow to load, it
        refuses what is wrong whichever that will be.
        """
        if not self.codes:
            return
        from captiond.streaming.translation.translator import Translators

        options = settings.recognition
        self._translators = self._translators or Translators(
            settings.translation_model, backend=options.backend, precision=options.precision
        )
        default = options.language or ("en" if options.model == "auto" else AUTO)
        spoken = {
            recogniser.stream(language=one).language or AUTO if recogniser else normalise(one or default)
            for one in asked
        }
        for code in self.codes:
            if not (same_language(code, "en") and (recogniser is None or recogniser.translates_speech)):
                _check_pairs(self._translators, spoken, code)

    def start(self, recogniser: Recogniser, timer: Summary) -> None:
        """Call `check` first."""
        for code in self.codes:
            assert self._translators is not None
            self.targets[code] = TargetLanguage(code, self._translators, recogniser, timer.labels(code))

    @asynccontextmanager
    async def backlog_turn(self) -> AsyncIterator[None]:
        """Old sentences go one at a time, so a new one waits for one at most; slowly, if a room lags."""
        async with self._backlog_turn:
            if any(room.is_lagging for room in self.rooms.values()):
                await asyncio.sleep(_REST_S)
            yield


def _as_code(written: str) -> str:
    try:
        return normalise(written)
    except UsageError:
        return written  # `check` refuses it, and knows the choices.


def _check_pairs(translators: Translators, spoken: Collection[str], code: str) -> None:
    """One pair is enough: the language is offered in the rooms that have one."""
    refusals = []
    for source in sorted(spoken):
        if source == AUTO and same_language(code, "en"):
            return
        if not same_language(source, code):
            try:
                translators.check("en" if source == AUTO else source, code)
                return
            except UsageError as refusal:
                refusals.append(refusal)
    if refusals:
        raise refusals[0]
