"""A server that plays a script, for what a real daemon will not do on demand."""

import json
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlsplit

from websockets.asyncio.server import serve

from captiond.protocol import Final, Hello, Lecture, encode


def final(seq, text=None, **fields):
    return Final(seq, f"Caption {seq}." if text is None else text, seq, seq + 1, 0.9, (), **fields)


def hello(last_seq=0, lecture="first", protocol=1, **fields):
    current = Lecture(lecture, "", "2026-09-01T09:00:00Z", 1)
    return Hello(protocol, "main", "session", "listening", last_seq=last_seq, lecture=current, **fields)


@asynccontextmanager
async def scripted(*connections, rooms=("main",), reason="", **options):
    """Yield (HOST:PORT, requests). Each connection is a list of events, raw texts and a close code."""
    scripts, requests = iter(connections), []

    def answer(connection, request):
        if request.path.endswith("/v1/rooms"):
            return connection.respond(200, json.dumps({"rooms": [{"room": room} for room in rooms]}))
        return None if "/captions" in request.path else connection.respond(404, "")

    async def play(socket):
        target = urlsplit(socket.request.path)
        requests.append((target.path, dict(parse_qsl(target.query))))
        for step in next(scripts, ()):
            if isinstance(step, int):
                await socket.close(step, reason)
            else:
                await socket.send(step if isinstance(step, str) else encode(step), text=True)
        await socket.wait_closed()

    async with serve(play, "127.0.0.1", 0, **{"process_request": answer, **options}) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", requests
