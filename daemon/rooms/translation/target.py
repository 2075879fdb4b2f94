"""One language on offer: its models, and the thread that translates every room's sentences into it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from prometheus_client import Summary

from captiond.daemon.rooms.translation.sentences import is_label, source_of
from captiond.daemon.threads import Worker
from captiond.decoder.types import Floats
from captiond.errors import CaptiondError
from captiond.lines import joined
from captiond.protocol import Final
from captiond.streaming.sounds.labels import label
from captiond.translations import same_language

if TYPE_CHECKING:
    from captiond.decoder.scoring.terms import Term
    from captiond.streaming.recogniser import Recogniser
    from captiond.streaming.translation.translator import Translator, Translators

log = logging.getLogger("captiond")

_HUNG_S = 60.0
# A model that has translated nothing for this long gives its memory back.
_IDLE_S = 300.0


class TargetLanguage:
    """`source` is the language that was spoken. Translating raises `CaptiondError`, whatever went wrong."""

    def __init__(self, code: str, translators: Translators, recogniser: Recogniser, timer: Summary) -> None:
        self.code = code
        self._translators, self._recogniser, self._timer = translators, recogniser, timer
        self._worker = Worker(f"translate {code}", low_priority=True)
        self._found: dict[tuple[str, bool], asyncio.Future[str]] = {}
        self._loaded: dict[str, Translator] = {}  # Only the worker touches it.
        self._unloading: asyncio.TimerHandle | None = None
        self._hung: asyncio.Future[str] | None = None
        self.fault = ""

    def find_model(self, source: str, *, download: bool = True) -> asyncio.Future[str]:
        """Say why there is no text model from that language, or nothing if there is. It is sought once."""
        key = (source, download or (source, True) in self._found)
        if key not in self._found:
            self._found[key] = self._worker.call(self._try_model, *key)
            self._found[key].add_done_callback(lambda _: self._plan_unloading())
        return self._found[key]

    async def has_model(self, source: str, *, download: bool = True) -> bool:
        return not await asyncio.shield(self.find_model(source, download=download))

    def why_no_model(self, source: str) -> str | None:
        """What `find_model` has said, or None if it has not yet."""
        found = self._found.get((source, True))
        return found.result() if found and found.done() else None

    def can_hear(self, source: str | None) -> bool:
        """Tell whether the speech model could stand in for a text model."""
        return (
            same_language(self.code, "en")
            and not same_language(source, "en")
            and self._recogniser.translates_speech
        )

    def needs(self, finals: Sequence[Final]) -> bool:
        """Tell whether this sentence has any words that are in another language."""
        return any(final.text for final in finals) and not same_language(source_of(finals), self.code)

    def warm_up(self, source: str) -> None:
        """Load the model now, so that the first sentence does not wait for it."""
        self._worker.call(self._model, source).cancel()  # Any fault is met again by that sentence.
        self._plan_unloading()

    async def translate(self, finals: Sequence[Final], terms: Sequence[Term], names: Sequence[str]) -> str:
        if is_label(finals):
            return label(finals[0].sound or "", self.code)
        source, text = source_of(finals), joined(final.text for final in finals)
        self._plan_unloading()
        return await self._call(lambda: self._model(source).translate(text, terms, names) or text)

    async def translate_speech(self, samples: Floats, source: str) -> str:
        return await self._call(lambda: self._recogniser.translate_speech(samples, source))

    async def _call(self, translate: Callable[[], str]) -> str:
        if self._hung and not self._hung.done():
            raise CaptiondError(self.fault)
        call = self._worker.call(self._timer.time()(translate))
        try:
            text = await asyncio.wait_for(asyncio.shield(call), _HUNG_S)
        except Exception as error:  # noqa: BLE001 - captions must go on
            self._hung = call
            # Not its message, which may quote what was said.
            cause = "has hung" if isinstance(error, TimeoutError) else f"raised {type(error).__name__}"
            fault = f"Translation into {self.code} {cause}. If that lasts, restart captiond."
            if fault != self.fault:
                log.error(fault)
            self.fault = fault
            raise CaptiondError(fault) from None
        self.fault = ""
        return text

    def _plan_unloading(self) -> None:
        if self._unloading:
            self._unloading.cancel()
        self._unloading = asyncio.get_running_loop().call_later(
            _IDLE_S, self._worker.call, self._loaded.clear
        )

    # The methods below run in the worker.

    def _try_model(self, source: str, download: bool) -> str:
        try:
            translator = self._loaded[source] = self._translators.load(source, self.code, download=download)
        except Exception as error:  # noqa: BLE001 - captions must go on
            cause = f"{str(error).rstrip('.')}."
            if self.can_hear(source):
                log.info(
                    "Translation from %s into %s: the speech model's own, since %s", source, self.code, cause
                )
                return cause
            problem = f"There is no translation from {source} into {self.code}: {cause}"
            log.warning(problem)
            return problem
        log.info("Translation from %s into %s: %s", source, self.code, translator.description)
        if translator.notice:
            log.warning(translator.notice)
        return ""

    def _model(self, source: str) -> Translator:
        if source not in self._loaded:
            self._loaded[source] = self._translators.load(source, self.code, download=False)
        return self._loaded[source]
