"""What the handlers of the three WebSockets share."""

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketDisconnected

from captiond.daemon.web.server import SocketConnection

CLOSED = (WebSocketDisconnect, WebSocketDisconnected)


def connection_of(socket: WebSocket) -> SocketConnection:
    connection: SocketConnection = socket.state.connection()
    return connection


async def receive(socket: WebSocket) -> str | bytes:
    """Return the next message of either kind, or raise one of `CLOSED`."""
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message["code"])
    data: str | bytes = message["bytes"] if message.get("text") is None else message["text"]
    return data
