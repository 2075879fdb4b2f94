"""Zoom's closed captions from a third party."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from captiond.daemon.outputs.meetings.meeting import Meeting, PostError, with_query
from captiond.daemon.outputs.meetings.posts import CaptionPost
from captiond.translations import same_language

if TYPE_CHECKING:
    import httpx


class Zoom(Meeting):
    kind = "zoom"
    service = "Zoom"
    # Zoom asks that every status be retried, but a caption for only about this long.
    retry_s = 5.0
    advice: ClassVar = {
        400: "The meeting has not started.",
        403: "Copy the API token from the meeting again.",
    }

    def request(self, line: CaptionPost) -> tuple[str, str]:
        if self.translation and not same_language(self.translation, self.language):
            language = _with_country(self.translation)
        else:
            language = self.language or _with_country(self._room.feed.language or "en")
        # Zoom runs one post into the next, unless it ends in a line break.
        return with_query(self.url, seq=line.number, lang=language), f"{line.text}\n"

    async def last_number(self, client: httpx.AsyncClient) -> int | None:
        base, _, query = self.url.partition("?")
        try:
            return int((await self.ask(client, f"{base.rstrip('/')}/seq?{query}"))[:15])
        except (PostError, ValueError):
            return None  # If something is wrong with the meeting, the post will say what.


def _with_country(language: str) -> str:
    """Zoom takes only codes such as de-DE."""
    import langcodes

    likely = langcodes.Language.get(language).maximize()
    return f"{likely.language}-{likely.territory}"
