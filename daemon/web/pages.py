"""The web pages and the files that they load."""

from functools import cache
from http import HTTPStatus
from importlib.resources import files
from pathlib import Path

from websockets.http11 import Response

from captiond.daemon.web.http import TEXT, Refusal, respond

PAGES: dict[tuple[str, ...], str] = {(): "viewer.html", ("join",): "join.html", ("console",): "console.html"}

# Not `mimetypes`: it believes the system's tables, and a browser refuses a module of the wrong type.
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".txt": TEXT,
    ".woff2": "font/woff2",
}


@cache
def _contents() -> dict[str, bytes]:
    folder = Path(str(files("captiond.clients"))) / "web"
    found = (file for file in folder.rglob("*") if file.suffix in _TYPES)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def static_file(name: str) -> Response:
    # A request only ever picks from this table, so no path of its own reaches the file system.
    if name not in _contents():
        raise Refusal(HTTPStatus.NOT_FOUND, "There is no such file.")
    return respond(_contents()[name], _TYPES[Path(name).suffix])
