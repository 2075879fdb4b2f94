"""The settings that a daemon and a relay have in common."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

DEFAULT_PORT = 8765
ROOM_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z"
TIMETABLE_URL = r"(?i)(https?|webcals?)://"

# These go into a header, so nothing but a scheme, a host and a port may pass.
_Origin = Annotated[str, Meta(pattern=r"^https?://(\*\.)?[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]{1,5})?/?\Z")]
_Origins = Annotated[
    tuple[_Origin, ...], Meta(description='a list of sites like "https://moodle.example.edu"')
]
_Token = Annotated[
    str, Meta(pattern=r"^[!-~]{16,200}\Z", description="16 to 200 ASCII characters, with no space")
]


class SiteSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    public_url: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    require_code: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None
    max_viewers: Annotated[int, Meta(ge=1)] = 10_000
    frame_ancestors: _Origins = ()
    metrics_token: _Token | None = None

    def __post_init__(self) -> None:
        if self.tls_key and not self.tls_cert:
            raise ValueError("`tls_key` needs `tls_cert` too")
        if self.public_url is not None and not _is_base_url(self.public_url):
            raise ValueError("`public_url` must be like https://school.example/captions/")
        if any("/" in name or ":" in name for name in self.allowed_hosts):
            raise ValueError("`allowed_hosts` takes bare names, with no scheme or port")


def _is_base_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        well_formed = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(well_formed) and url.isascii() and url.isprintable() and not set(url) & set("?#@ ")
