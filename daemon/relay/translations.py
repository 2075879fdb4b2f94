"""A relay's translations of one room. The room makes them, for as long as a relay keeps asking."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from captiond.daemon.feed.feed import Feed
from captiond.daemon.outputs.mqtt.translating import ASK_EVERY_S, FetchTranslations, TranslationPage
from captiond.protocol import Translation

_ASK_SOONER_S = 0.5


@dataclass
class _Language:
    edition: int = 0
    waiting: int | None = None
    asked_at: float = -math.inf


class TranslationReplica:
    def __init__(self, feed: Feed, relay: str, ask: Callable[[FetchTranslations], None]) -> None:
        self._feed, self._relay, self._ask = feed, relay, ask
        self._session = ""
        self._languages: dict[str, _Language] = {}
        feed.translations.waiting = self._waiting

    def follow(self, session: str) -> None:
        """A room that has restarted may have lost its last revisions, and would use their numbers again."""
        if session != self._session:
            self._session = session
            self._feed.translations.clear()
            self.start_again()

    def start_again(self) -> None:
        """Finals have come out of turn, and may have made a good translation look out of date."""
        self._languages = {}

    def take(self, translation: Translation) -> None:
        feed = self._feed
        if (
            translation.language in feed.translations.available
            and translation.first_seq <= translation.seq
            and feed.final(translation.first_seq)
            and feed.final(translation.seq)
            and feed.translations.is_news(translation)
        ):
            feed.publish(translation)

    def read(self, page: TranslationPage) -> None:
        """Call this only while level with the room."""
        known = self._languages.get(page.language)
        if known is None or (page.session, page.since) != (self._session, known.edition):
            return
        for translation in page.translations:
            self.take(translation)
        if all(translation.seq <= self._feed.last_seq for translation in page.translations):
            known.edition, known.waiting = page.edition, None if page.more else page.waiting

    def tick(self, now: float) -> None:
        for code in self._feed.translations.available:
            known = self._languages.setdefault(code, _Language())
            if not self._feed.translations.is_read(code):
                known.waiting = None
            elif now - known.asked_at >= (ASK_EVERY_S if known.waiting == 0 else _ASK_SOONER_S):
                known.asked_at = now
                self._ask(FetchTranslations(self._relay, code, known.edition))

    def _waiting(self, code: str) -> int | None:
        """From a room that is gone, no more will come."""
        if self._feed.status.state == "offline":
            return 0
        return self._languages.get(code, _Language()).waiting
