"""A room's translations on the broker, and what relays ask of them.

A relay with readers of a language asks again and again for what is new in it. That keeps the language
being translated, and brings whatever the relay has missed.
"""

import asyncio
from contextlib import ExitStack
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from captiond.daemon.feed.feed import Feed
from captiond.daemon.feed.translations import matching
from captiond.daemon.outputs.mqtt.messages import ANNOUNCE_EVERY_S, MAX_MESSAGE_BYTES, Code, Count, RelayName
from captiond.protocol import Translation

ASK_EVERY_S = ANNOUNCE_EVERY_S
_READ_FOR_S = 3 * ASK_EVERY_S + 1
_PAGE_BYTES = MAX_MESSAGE_BYTES // 4
_MAX_QUEUED = 1000
_MAX_FETCHES = 256


class FetchTranslations(Struct, frozen=True, tag="fetch-translations"):
    """A relay asks for those that were made after edition `since`, or for all with 0."""

    relay: RelayName
    language: Code
    since: Count


class TranslationPage(Struct, frozen=True, tag="translations"):
    """The answer, up to `edition`, which counts within `session`. `waiting` sentences are still to come."""

    language: str
    session: str
    since: Count
    edition: Count
    translations: list[Translation]
    more: bool
    waiting: Annotated[int, Meta(ge=0)] | None


class TranslationSource:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._queued: dict[tuple[str, int], Translation] = {}
        self._fetches: dict[tuple[str, str], FetchTranslations] = {}
        self._reading: dict[str, tuple[ExitStack, asyncio.TimerHandle]] = {}
        self._always = ExitStack()

    def open(self, languages: tuple[str, ...]) -> None:
        """These are translated whether or not anybody is known to read them."""
        for asked in languages:
            code = matching(asked, self._feed.translations.available)
            self._always.enter_context(self._feed.translations.reading(code, backlog=False))

    def close(self) -> None:
        self._always.close()
        for language in list(self._reading):
            self._stop_reading(language)

    def put(self, translation: Translation) -> None:
        self._queued[translation.language, translation.seq] = translation
        if len(self._queued) > _MAX_QUEUED:
            del self._queued[next(iter(self._queued))]

    def next(self, last_seq: int) -> Translation | None:
        """Return the next of finals up to `last_seq`. It stays in the queue until it is `sent`."""
        for translation in list(self._queued.values()):
            if not self._feed.translations.is_current(translation):
                self.sent(translation)  # Its words have been corrected, withdrawn or deleted.
            elif translation.seq <= last_seq:
                return translation
        return None

    def sent(self, translation: Translation) -> None:
        if self._queued.get((translation.language, translation.seq)) is translation:
            del self._queued[translation.language, translation.seq]

    def ask(self, fetch: FetchTranslations) -> None:
        language = fetch.language
        if language not in self._feed.translations.available or len(self._fetches) >= _MAX_FETCHES:
            return
        self._fetches[fetch.relay, language] = fetch
        reading = ExitStack()
        reading.enter_context(self._feed.translations.reading(language))
        self._stop_reading(language)
        lapsing = asyncio.get_running_loop().call_later(_READ_FOR_S, self._stop_reading, language)
        self._reading[language] = (reading, lapsing)

    def answer(self) -> tuple[str, TranslationPage] | None:
        """Return a relay's name and its page, if any has asked."""
        if not self._fetches:
            return None
        fetch, feed = self._fetches.pop(next(iter(self._fetches))), self._feed
        found: list[Translation] = []
        size, reached, more = 0, fetch.since, False
        for edition, message in feed.translations.since(fetch.language, fetch.since):
            if more := size > _PAGE_BYTES:
                break
            found.append(msgspec.json.decode(message, type=Translation))
            size, reached = size + len(message), edition
        waiting = feed.translations.waiting(fetch.language)
        return fetch.relay, TranslationPage(
            fetch.language, feed.session, fetch.since, reached, found, more, waiting
        )

    def _stop_reading(self, language: str) -> None:
        if language in self._reading:
            reading, lapsing = self._reading.pop(language)
            lapsing.cancel()
            reading.close()
