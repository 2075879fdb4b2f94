"""The translations of a feed's current lecture, the languages on offer, and which of them are being read."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from captiond.errors import UsageError
from captiond.protocol import Translation, encode
from captiond.translations import same_language

# A WebSocket's reason for closing has room for 123 bytes.
_MAX_REFUSAL = 120
_POLL_S = 0.2
_LONGEST_CATCH_UP_S = 3600.0


@dataclass(slots=True)
class _Held:
    first_seq: int
    edition: int
    message: bytes
    withdrawn: bool
    # False once one of its finals has other text. It is then given to nobody.
    current: bool = True


class FeedTranslations:
    def __init__(self) -> None:
        self.spoken: str | None = None
        # The operator's languages, and those of them that have no model from the one that is spoken now.
        self.available: tuple[str, ...] = ()
        self.lacking: tuple[str, ...] = ()
        # Each is called when a language gets its first reader, or loses its last.
        self.watchers: list[Callable[[], None]] = []
        # Tells how many sentences are still to be translated into a language, if that is known.
        self.waiting: Callable[[str], int | None] = lambda _: 0
        self._catching_up: dict[str, asyncio.Task[None]] = {}
        self._readers = Counter[tuple[str, bool]]()
        # By language and `seq`, in the order of their editions.
        self._held: dict[str, dict[int, _Held]] = {}

    @property
    def offered(self) -> tuple[str, ...]:
        return tuple(
            code
            for code in self.available
            if code not in self.lacking and not same_language(code, self.spoken)
        )

    def choose(self, asked: str | None) -> str | None:
        """Return the code to read for the language asked for, or None if the captions will do as they are.

        Raises:
            UsageError: It is not on offer.
        """
        found = matching(asked, [code for code in self.available if code not in self.lacking])
        if asked and not found and not same_language(asked, self.spoken):
            raise not_offered(self.offered)
        return found

    @contextmanager
    def reading(self, language: str | None, *, backlog: bool = True) -> Iterator[None]:
        """Have the language translated meanwhile; with `backlog`, also what was said before."""
        if language is None:
            yield
            return
        self._count(language, backlog, 1)
        try:
            yield
        finally:
            self._count(language, backlog, -1)

    async def catch_up(self, language: str) -> int | None:
        """Have all that was said translated, for a download, and return how many sentences are `waiting`."""
        if language not in self._catching_up:
            self._catching_up[language] = asyncio.create_task(self._read_to_the_end(language))
            self._catching_up[language].add_done_callback(lambda _: self._catching_up.pop(language))
        return self.waiting(language)

    def is_read(self, language: str, *, backlog: bool = False) -> bool:
        return bool(self._readers[language, True] or (not backlog and self._readers[language, False]))

    def get(self, language: str, seq: int) -> Translation | None:
        """Return the last revision, even if it is out of date."""
        held = self._held.get(language, {}).get(seq)
        return None if held is None else msgspec.json.decode(held.message, type=Translation)

    def is_news(self, translation: Translation) -> bool:
        known = self.get(translation.language, translation.seq)
        return known is None or (known.revision <= translation.revision and not self.is_current(translation))

    def is_current(self, translation: Translation) -> bool:
        held = self._held.get(translation.language, {}).get(translation.seq)
        return held is not None and held.current and held.message == encode(translation)

    def keep(self, translation: Translation, edition: int) -> None:
        held = self._held.setdefault(translation.language, {})
        held.pop(translation.seq, None)
        held[translation.seq] = _Held(
            translation.first_seq, edition, encode(translation), not translation.text
        )

    def outdate(self, seq: int) -> None:
        """That final's text has changed."""
        for held in self._held.values():
            for last, one in held.items():
                if one.first_seq <= seq <= last and not one.withdrawn:
                    one.current = False

    def forget(self, seq: int) -> None:
        for held in self._held.values():
            held.pop(seq, None)

    def clear(self) -> None:
        self._held = {}

    def covering(
        self, language: str | None, after: int, before: int | None = None, *, or_since: int | None = None
    ) -> list[bytes]:
        """Return, encoded and in order, those of any final between the two, or since that edition."""
        found = [
            (seq, one.message)
            for seq, one in self._held.get(language or "", {}).items()
            if one.current
            and (
                (seq > after and (before is None or one.first_seq < before))
                or (or_since is not None and one.edition > or_since)
            )
        ]
        return [message for _, message in sorted(found)]

    def since(self, language: str, edition: int) -> Iterator[tuple[int, bytes]]:
        """Yield each later one with its edition, in the order in which they were made."""
        for one in self._held.get(language, {}).values():
            if one.current and one.edition > edition:
                yield one.edition, one.message

    async def _read_to_the_end(self, language: str) -> None:
        with self.reading(language):
            for _ in range(round(_LONGEST_CATCH_UP_S / _POLL_S)):
                done = self.waiting(language) == 0
                await asyncio.sleep(2 * _POLL_S if done else _POLL_S)  # Whoever asked must see that too.
                if done:
                    return

    def _count(self, language: str, backlog: bool, change: int) -> None:
        self._readers[language, backlog] += change
        if self._readers[language, backlog] == max(change, 0):
            for watcher in self.watchers:
                watcher()


def matching(asked: str | None, codes: Sequence[str]) -> str | None:
    """Return that very code, or else the first of the same language."""
    alike = (code for code in codes if same_language(asked, code))
    return min(alike, key=lambda code: _plain(code) != _plain(asked or ""), default=None)


def not_offered(codes: Sequence[str]) -> UsageError:
    if not codes:
        return UsageError("No translation is on offer here; leave out the language.")
    refusal = f"That language is not on offer; choose from {', '.join(codes)}."
    return UsageError(
        refusal if len(refusal) <= _MAX_REFUSAL else f"{refusal[:110].rpartition(',')[0]} and more."
    )


def _plain(code: str) -> str:
    return code.strip().lower().replace("_", "-")
