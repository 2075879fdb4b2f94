"""From a link, as a person would paste it, to the caption socket of a room or a course."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from captiond.errors import UsageError

_SECURE = {"http": False, "ws": False, "https": True, "wss": True}
_ROUTE = re.compile(
    r"/(?:v1/(?:rooms/(?P<room>[^/]+)|courses/(?P<course>[^/]+))/captions|join|console|course)?/?$"
)


@dataclass(frozen=True)
class Address:
    """`base` is the host, port and any path prefix. It holds no secret, so messages may quote it."""

    base: str
    secure: bool
    local: bool
    room: str | None
    code: str | None
    after: int | None
    course: str | None = None
    language: str | None = None

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Take a page's link, a caption socket's URL, or a bare HOST:PORT."""
        try:
            parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            query = dict(parse_qsl(parts.fragment) + parse_qsl(parts.query))
            after = int(query["after"]) if "after" in query else None
            if parts.scheme not in _SECURE or not parts.hostname or parts.port == 0 or " " in parts.netloc:
                raise ValueError
            parts.hostname.encode("idna")
        except ValueError:
            raise UsageError(
                "That is not a link to captions; give one like http://127.0.0.1:8765/?room=main."
            ) from None
        route = _ROUTE.search(parts.path)
        return cls(
            base=parts.netloc.rpartition("@")[2] + _ROUTE.sub("", parts.path),
            secure=_SECURE[parts.scheme],
            local=parts.hostname in ("localhost", "127.0.0.1", "::1"),
            room=unquote(route["room"]) if route and route["room"] else query.get("room"),
            code=query.get("code"),
            after=after,
            course=unquote(route["course"]) if route and route["course"] else query.get("course"),
            language=query.get("language") or None,
        )

    def rooms_url(self) -> str:
        return f"{'https' if self.secure else 'http'}://{self.base}/v1/rooms"

    def captions_url(self, room: str, after: int | None, lecture: str | None, cursor: str) -> str:
        fields = {"code": self.code, "after": after, "lecture": lecture, "cursor": cursor}
        fields["language"] = self.language
        place = f"rooms/{quote(room, safe='')}"
        if self.course:
            place, fields["room"] = f"courses/{quote(self.course, safe='')}", room or None
        query = urlencode({name: value for name, value in fields.items() if value is not None})
        scheme = "wss" if self.secure else "ws"
        return f"{scheme}://{self.base}/v1/{place}/captions?{query}"
