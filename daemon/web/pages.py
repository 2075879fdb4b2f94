"""The web pages and the files that they load."""

import mimetypes

from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

# The system's tables can be wrong, and a browser refuses a module of the wrong type.
for _suffix, _type in {".js": "text/javascript", ".css": "text/css", ".woff2": "font/woff2"}.items():
    mimetypes.add_type(_type, _suffix)

_FILES = StaticFiles(packages=[("captiond.clients", "web")])


async def static_file(request: Request, name: str | None = None) -> Response:
    response = await _FILES.get_response(name or request.path_params["name"], request.scope)
    # A browser keeps a file, and asks whether it has changed. A page's address holds the code, so not that.
    if name is None:
        response.headers["Cache-Control"] = "no-cache"
    return response
