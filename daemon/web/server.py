"""Runs the app on uvicorn, with the limits on connections that uvicorn and ASGI leave out."""

import asyncio
import logging
import socket
import ssl
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.utils import ClientDisconnected
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from captiond.daemon.web.listen import BACKLOG

MAX_VIEWER_MESSAGE_BYTES = 4096
# A viewer this far behind is cut off. It loses nothing: it reconnects and replays.
MAX_UNSENT_BYTES = 128 * 1024
_KERNEL_BUFFER_BYTES = 32 * 1024
_MAX_HEADER_BYTES = 64 * 1024
_REQUEST_S = 30.0
_FAREWELL_S = 0.4
_TOO_MANY = (
    b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n"
    b"This server has too many connections.\n"
)


class ConnectionLimit:
    """Keeps to `most` connections, since each holds a descriptor.

    One that has not been admitted to a room has a deadline, and gives way to a newer one. So idle sockets
    can shut nobody out.
    """

    def __init__(self, most: Callable[[], int]) -> None:
        self._most = most
        self._admitted: set[HttpConnection | SocketConnection] = set()
        self._deadlines: dict[HttpConnection | SocketConnection, asyncio.TimerHandle] = {}

    def add(self, connection: "HttpConnection | SocketConnection") -> None:
        self.remove(connection)
        self._deadlines[connection] = connection.loop.call_later(_REQUEST_S, connection.transport.abort)
        if len(self._deadlines) + len(self._admitted) > self._most():
            oldest = next(iter(self._deadlines))
            self.remove(oldest)
            oldest.abort()

    def admit(self, connection: "HttpConnection | SocketConnection") -> None:
        self.remove(connection)
        self._admitted.add(connection)

    def remove(self, connection: "HttpConnection | SocketConnection") -> None:
        self._admitted.discard(connection)
        if deadline := self._deadlines.pop(connection, None):
            deadline.cancel()


class HttpConnection(H11Protocol):
    def __init__(self, *, limit: ConnectionLimit, **arguments: Any) -> None:
        arguments["app_state"] = {"connection": weakref.ref(self)}
        super().__init__(**arguments)
        self._limit = limit

    def admit(self) -> None:
        """Lift the deadline until the response is complete."""
        if not self.transport.is_closing():
            self._limit.admit(self)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._limit.add(self)

    def on_response_complete(self) -> None:
        if not self.transport.is_closing():
            self._limit.add(self)
        super().on_response_complete()

    def handle_websocket_upgrade(self, event: Any) -> None:
        self._limit.remove(self)
        super().handle_websocket_upgrade(event)

    def connection_lost(self, exc: Exception | None) -> None:
        self._limit.remove(self)
        super().connection_lost(exc)

    def abort(self) -> None:
        if self.cycle is None and not self.transport.is_closing():
            self.transport.write(_TOO_MANY)
            self.transport.close()
        else:
            self.transport.abort()


class SocketConnection(WebSocketsSansIOProtocol):
    """What lies under a Starlette WebSocket, whose handler finds it as `state.connection()`."""

    def __init__(self, *, limit: ConnectionLimit, **arguments: Any) -> None:
        # Weak, so that a viewer's memory is freed when it leaves, and not at the next full collection.
        arguments["app_state"] = {"connection": weakref.ref(self)}
        super().__init__(**arguments)
        self._limit = limit

    @property
    def is_open(self) -> bool:
        return not (self.close_sent or self.transport.is_closing())

    @contextmanager
    def admitted(self, max_message_bytes: int) -> Iterator[None]:
        self.conn.max_message_size = max_message_bytes
        if self.is_open:
            self._limit.admit(self)
        try:
            yield
        finally:
            if not self.disconnected:
                self._limit.add(self)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        with suppress(OSError):
            transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_SNDBUF, _KERNEL_BUFFER_BYTES
            )
        self._limit.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._limit.remove(self)
        super().connection_lost(exc)

    def keepalive_timeout(self) -> None:
        if self.read_paused and self.writable.is_set():  # The answer may lie behind what we have yet to read.
            self.pong_timer = self.loop.call_later(_REQUEST_S, self.keepalive_timeout)
        else:
            self.abort()  # A close would wait for a peer that does not read.

    def shutdown(self) -> None:
        if self.handshake_complete:
            self.close(1001, "The server is stopping.")
        else:
            super().shutdown()

    async def send(self, message: Any) -> None:
        await self.drain()
        if not self.is_open:
            raise ClientDisconnected
        await super().send(message)

    def write(self, frames: bytes) -> None:
        if self.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self.abort()
        elif self.is_open:
            self.transport.write(frames)

    async def gather(self, seconds: float) -> None:
        """Unless a message is waiting, let those that come in this time be read all at once."""
        if self.queue.empty() and self.is_open:
            self.transport.pause_reading()
            try:
                await asyncio.sleep(seconds)
            finally:
                self.transport.resume_reading()

    async def drain(self) -> None:
        await self.writable.wait()

    def close(self, code: int, reason: str) -> None:
        async def close() -> None:
            with suppress(ClientDisconnected):
                await self.send({"type": "websocket.close", "code": code, "reason": reason})

        task = asyncio.create_task(close())
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    def abort(self) -> None:
        self.transport.abort()


def _is_own_fault(record: logging.LogRecord) -> bool:
    """What a stranger's bad request causes is not news, and uvicorn's other lines quote access codes."""
    error = record.exc_info[1] if record.exc_info else None
    return str(record.msg).startswith("Exception in ASGI") and isinstance(error, Exception)


logging.getLogger("uvicorn.error").addFilter(_is_own_fault)


@asynccontextmanager
async def serving(
    app: ASGIApp, listener: socket.socket, tls: ssl.SSLContext | None, limit: ConnectionLimit
) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        http=cast(type[HttpConnection], partial(HttpConnection, limit=limit)),
        ws=cast(type[SocketConnection], partial(SocketConnection, limit=limit)),
        lifespan="off",
        backlog=BACKLOG,
        ssl_context_factory=(lambda *_: tls) if tls else None,
        h11_max_incomplete_event_size=_MAX_HEADER_BYTES,
        ws_max_size=MAX_VIEWER_MESSAGE_BYTES,
        ws_per_message_deflate=False,  # It would triple the cost of a viewer, in time and in memory.
        proxy_headers=False,
        server_header=False,
        access_log=False,
        log_config=None,
        log_level="error",
    )
    config.load()
    # Not `Server.serve`, which would take over the process's signals.
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    try:
        yield
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(server.shutdown(), _FAREWELL_S)
        for stalled in list(server.server_state.connections):
            stalled.transport.abort()
