"""A request's `language`, and waiting for the translations that a download needs."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from captiond.daemon.feed.feed import Feed
from captiond.daemon.feed.translations import matching, not_offered
from captiond.errors import UsageError
from captiond.translations import same_language

# A request is cut off after 30 s.
PATIENCE_S = 25.0
_POLL_S = 0.25


def language_for(request: HTTPConnection, feed: Feed) -> str | None:
    try:
        return feed.translations.choose(request.query_params.get("language"))
    except UsageError as refusal:
        raise HTTPException(400, str(refusal)) from None


def offered_by(feeds: Collection[Feed]) -> tuple[str, ...]:
    """A course may meet in any room."""
    return tuple(dict.fromkeys(code for feed in feeds for code in feed.translations.offered))


def language_among(request: HTTPConnection, feeds: Collection[Feed]) -> str | None:
    """For a course or a past lecture, which need not be in the language that a room has now."""
    asked = request.query_params.get("language")
    found = matching(asked, [code for feed in feeds for code in feed.translations.available])
    if asked and not found and not any(same_language(asked, feed.language) for feed in feeds):
        raise HTTPException(400, str(not_offered(offered_by(feeds))))
    return found


async def until_translated(*parts: Callable[[], Awaitable[int | None]]) -> None:
    """Each of `parts` sets about its work, and tells how many sentences are left, if it knows."""
    left = None
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_S):
            for catch_up in parts:
                while (left := await catch_up()) != 0:
                    await asyncio.sleep(_POLL_S)
            return
    progress = f", with {left:,} sentences of a lecture to go" if left else ""
    raise HTTPException(
        503, f"The translation is being made{progress}. Try again shortly.", {"Retry-After": "5"}
    )
