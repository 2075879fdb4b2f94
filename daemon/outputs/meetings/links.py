"""Telling from a pasted link which service it is for. No message here repeats the link: it is a secret."""

from collections.abc import Iterable, Sequence
from urllib.parse import SplitResult, parse_qs, urlsplit

from msgspec import Struct

from captiond.daemon.addresses import is_loopback
from captiond.daemon.feed.translations import matching
from captiond.daemon.outputs.meetings.meeting import Meeting
from captiond.daemon.outputs.meetings.teams import Teams
from captiond.daemon.outputs.meetings.youtube import YouTube
from captiond.daemon.outputs.meetings.zoom import Zoom
from captiond.errors import UsageError

SERVICES: dict[str, type[Meeting]] = {service.kind: service for service in (Zoom, Teams, YouTube)}
_DOMAINS = ("zoom.us", "zoom.com", "microsoft.com", "live.com", "youtube.com", "youtu.be")
_MAX_LENGTH = 4000
_WHERE = (
    "Paste Zoom's API token for captioning, Teams' CART link, or YouTube's captions ingestion URL; "
    "the link for joining will not do."
)


class MeetingSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of `meetings` that is more than a link. `language` is one of `translate`."""

    url: str
    language: str | None = None


def as_settings(entry: str | MeetingSettings) -> MeetingSettings:
    return MeetingSettings(entry) if isinstance(entry, str) else entry


def check_meetings(room: str, entries: Iterable[str | MeetingSettings], offered: Sequence[str]) -> None:
    for number, meeting in enumerate(map(as_settings, entries), 1):
        try:
            read_link(meeting.url)
            if meeting.language and not matching(meeting.language, offered):
                choices = f"one of {', '.join(offered)}" if offered else "none"
                raise UsageError(f"Its language is not in `translate`. Add it there, or choose {choices}.")
        except UsageError as error:
            raise UsageError(f"Entry {number} of room {room}'s `meetings`: {error}") from None


def read_link(text: str, service: str | None = None) -> tuple[type[Meeting], str]:
    """Return the service and the URL to post to, or raise `UsageError`."""
    url = text.strip().strip("<>\"'").partition("#")[0]
    try:
        parts = urlsplit(url)
        host = parts.hostname if parts.port != 0 else None
    except ValueError:
        host = None
    plain = url.isascii() and url.isprintable() and " " not in url and len(url) <= _MAX_LENGTH
    if not (plain and host and parts.scheme in ("http", "https")):
        raise UsageError(f"That is not a link. {_WHERE}")
    vendors = any(f".{host}".endswith(f".{domain}") for domain in _DOMAINS)
    found = _service(parts, host)
    if found is None and (vendors or service is None):
        raise UsageError(f"That is not a link for captions. {_WHERE}")
    if parts.scheme == "http" and not is_loopback(host):
        if not vendors:
            raise UsageError(
                "A link for captions must begin with https://, or anyone on the way could read them."
            )
        url = "https" + url[len("http") :]  # YouTube hands out plain links.
    chosen = SERVICES[service] if service else found
    assert chosen is not None
    return chosen, url


def _service(parts: SplitResult, host: str) -> type[Meeting] | None:
    name, query = parts.path.rstrip("/").rpartition("/")[2].lower(), parse_qs(parts.query)
    if name == "cartcaption" and query:
        return Teams
    if name == "closedcaption" and query:
        youtube = host.endswith(".youtube.com") or "cid" in query or query.get("key") == ["yt_qc"]
        return YouTube if youtube else Zoom
    return None
