"""A connection to the broker, and keeping one."""

import asyncio
import logging
import math
import random
import secrets
import socket
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from captiond.daemon.outputs.mqtt.messages import MAX_MESSAGE_BYTES
from captiond.daemon.outputs.mqtt.settings import Broker, MqttSettings
from captiond.daemon.threads import in_thread
from captiond.errors import CaptiondError

log = logging.getLogger("captiond")
# What the library logs is either reported by us in plain words, or of no consequence.
_library_log = logging.getLogger("captiond.mqtt")
_library_log.disabled = True

# A broker publishes the will of a client that is silent for one and a half times this.
_KEEPALIVE_S = 5
_PATIENCE_S = 5.0
_FIRST_RETRY_S, _LAST_RETRY_S = 0.2, 2.0
_MESSAGES_A_TURN = 200
_BAD_LOGIN = ("Bad user name or password", "Not authorized")

# Takes the topic, the payload, and whether it is an old, retained message. It must not block.
Receiver = Callable[[str, bytes, bool], None]


class TopicDenied(aiomqtt.MqttError):
    """The broker is there, but will not take or give a topic."""


class Connection(aiomqtt.Client):
    """Good for one connection. It speaks MQTT 5, in which a broker says so when it drops a message."""

    def __init__(
        self, broker: Broker, name: str, receive: Receiver | None = None, will: aiomqtt.Will | None = None
    ) -> None:
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MAX_MESSAGE_BYTES + 1024  # Larger ones never leave the broker.
        super().__init__(
            broker.host,
            broker.port,
            username=broker.username,
            password=broker.password,
            tls_context=broker.tls,
            identifier=name,
            will=will,
            protocol=aiomqtt.ProtocolVersion.V5,
            properties=limits,
            keepalive=_KEEPALIVE_S,
            timeout=math.inf,  # Its own timeouts can swallow a cancellation on Python 3.11.
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            logger=_library_log,
        )
        self._receive, self._received = receive, 0
        self._verdict: ReasonCode | None = None
        for outcome in (self._connected, self._disconnected):
            outcome.add_done_callback(_retrieve)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Leaving by an exception cuts the line without a word, so that the broker publishes the will."""
        opening = asyncio.create_task(self.__aenter__())
        try:
            async with asyncio.timeout(2 * _PATIENCE_S):
                while not (await asyncio.wait([opening], timeout=0.1))[0]:
                    if self._misc_task and self._client.socket() is None:
                        raise ConnectionResetError(0, "it hung up")
            opening.result()
            yield
            async with asyncio.timeout(_PATIENCE_S):
                await self.__aexit__(None, None, None)
        finally:
            self._cut()
            # A thread may still be connecting: it cannot be stopped, only cut when it has done.
            if not self._connected.done():
                self._connected.set_exception(ConnectionAbortedError())
                _retrieve(self._connected)
            opening.add_done_callback(_retrieve)
            opening.add_done_callback(lambda _: self._cut())

    async def lost(self) -> None:
        """Wait for the connection to end, and raise."""
        await asyncio.wait([self._disconnected])
        raise ConnectionResetError(0, "the connection was lost")

    async def send(self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False) -> None:
        """Return once the broker has the message. One call at a time; it may raise `TopicDenied`."""
        self._verdict = None
        async with asyncio.timeout(_PATIENCE_S):
            await self.publish(topic, payload, qos, retain)
        if self._verdict:
            raise TopicDenied(f"it refuses {topic} ({self._verdict}). Check its access rules")

    def send_and_forget(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload)

    async def follow(self, topics: list[str], qos: int) -> None:
        async with asyncio.timeout(_PATIENCE_S):
            verdicts = await self.subscribe([(topic, qos) for topic in topics])
        for topic, verdict in zip(topics, verdicts, strict=False):
            if isinstance(verdict, ReasonCode) and verdict.is_failure:
                raise TopicDenied(f"it refuses {topic} ({verdict}). Check its access rules")

    def _cut(self) -> None:
        # The library has no way to drop a frozen broker, but it cleans up after an end of file.
        if isinstance(line := self._client.socket(), socket.socket):
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

    def _on_message(self, client: Any, userdata: Any, message: Any) -> None:
        # Straight to the receiver: the library's queue costs a task a message.
        self._received += 1
        if self._receive:
            self._receive(message.topic, message.payload, bool(message.retain))

    def _on_publish(self, client: Any, userdata: Any, mid: int, reason_code: Any, properties: Any) -> None:
        if reason_code.is_failure:
            self._verdict = reason_code
        super()._on_publish(client, userdata, mid, reason_code, properties)

    def _on_socket_open(self, client: Any, userdata: Any, sock: Any) -> None:
        # The library reads one message a turn of the loop, and turns are long while a crowd joins.
        def read() -> None:
            enough, before = self._received + _MESSAGES_A_TURN, -1
            while before < self._received < enough or (client.socket() is sock and decrypted()):
                before = self._received
                try:
                    client.loop_read()
                except Exception as error:  # noqa: BLE001 - the line is made again
                    if not self._disconnected.done():
                        self._disconnected.set_exception(error)
                    return

        def decrypted() -> bool:
            return isinstance(sock, ssl.SSLSocket) and sock.pending() > 0

        super()._on_socket_open(client, userdata, sock)
        self._watch(sock, self._loop.add_reader, read)

    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        self._watch(sock, self._loop.add_writer, client.loop_write)

    def _watch(self, sock: Any, add: Callable[[int, Any], None], callback: Callable[[], object]) -> None:
        # This happens a turn later, when the socket may be closed and its number a viewer's.
        def watch() -> None:
            if (line := self._client.socket()) and line is sock:
                add(line.fileno(), callback)

        self._loop.call_soon_threadsafe(watch)


class ReconnectingClient:
    """A connection that is made again whenever it fails. `trouble` is a line for people while it is down."""

    def __init__(self, settings: MqttSettings, who: str, connection: Callable[[Broker], Connection]) -> None:
        self.trouble = ""
        self.up = False
        self._settings, self._who, self._connection = settings, who, connection
        self._brief_stays = 0

    async def keep(self, converse: Callable[[Connection], Awaitable[None]]) -> None:
        """Run `converse` on each new connection, until it returns."""
        pause_s = _FIRST_RETRY_S
        while True:
            began = time.monotonic()
            try:
                # Read each time, so that a renewed password or certificate needs no restart.
                broker = await in_thread(Broker.of, self._settings)
            except CaptiondError as error:
                self._report(str(error))
            else:
                try:
                    return await self._stay(broker, converse)
                except (aiomqtt.MqttError, OSError) as error:
                    self._brief_stays += self.up and isinstance(error, ConnectionResetError)
                    if time.monotonic() - began > 2 * _PATIENCE_S:
                        pause_s, self._brief_stays = _FIRST_RETRY_S, 0
                    hint = " Has another computer a room of this name?" if self._brief_stays > 3 else ""
                    self._report(_explain(broker, error) + hint)
                finally:
                    self.up = False
            await asyncio.sleep(random.uniform(pause_s / 2, pause_s))
            pause_s = min(2 * pause_s, _LAST_RETRY_S)

    def works(self) -> None:
        """For `converse` to say, once the broker has taken what matters."""
        if self.trouble:
            log.info("%s: the MQTT broker is back.", self._who)
        self.trouble, self.up = "", True

    async def _stay(self, broker: Broker, converse: Callable[[Connection], Awaitable[None]]) -> None:
        connection = self._connection(broker)
        async with connection.opened():
            tasks = [asyncio.ensure_future(work) for work in (converse(connection), connection.lost())]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                next(task for task in tasks if task.done()).result()
            finally:
                for task in tasks:
                    task.cancel()
                    task.add_done_callback(_retrieve)

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s: %s Trying again.", self._who, trouble)
        self.trouble = trouble


async def probe(settings: MqttSettings) -> str:
    """Connect once, disturbing no daemon, and return the broker's address, or raise `CaptiondError`."""
    broker = Broker.of(settings)
    try:
        async with Connection(broker, f"captiond-probe-{secrets.token_hex(4)}").opened():
            return str(broker)
    except (aiomqtt.MqttError, OSError) as error:
        raise CaptiondError(_explain(broker, error)) from None


def _explain(broker: Broker, error: Exception) -> str:
    # The library hides the socket's own error behind its text.
    cause = error.__context__ if isinstance(error.__context__, OSError) else error
    if isinstance(error, TopicDenied):
        why = str(error)
    elif isinstance(error, aiomqtt.MqttCodeError) and str(error.rc) in _BAD_LOGIN:
        why = "it refuses the login. Check the username and password"
    elif isinstance(cause, ssl.SSLCertVerificationError):
        why = f"its certificate is not trusted ({cause.verify_message}). Check the host name and --mqtt-ca"
    elif isinstance(cause, TimeoutError):
        why = "it does not answer"
    else:
        text = getattr(cause, "strerror", None) or cause
        why = f"{text}. Check that it runs, speaks MQTT 5, and that mqtt:// or mqtts:// suits the port"
    return f"No captions pass the MQTT broker at {broker}: {why}."


def _retrieve(outcome: asyncio.Future[Any]) -> None:
    """Keep asyncio from logging an exception that has been dealt with another way."""
    if not outcome.cancelled():
        outcome.exception()
