"""A connection to the broker, and keeping one."""

import asyncio
import logging
import math
import secrets
import socket
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, cast

import aiomqtt
from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from captiond.backoff import Backoff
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


class Received(NamedTuple):
    """A `retained` message is an old one. `lecture` is the id that its sender gave it, if any."""

    topic: str
    payload: bytes
    retained: bool
    lecture: str | None


# It must not block.
Receiver = Callable[[Received], None]


class TopicDenied(aiomqtt.MqttError):
    """The broker is there, but will not take or give a topic."""


class Connection:
    """Good for one connection. It speaks MQTT 5, in which a broker says so when it drops a message."""

    def __init__(
        self, broker: Broker, name: str, receive: Receiver | None = None, will: aiomqtt.Will | None = None
    ) -> None:
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MAX_MESSAGE_BYTES + 1024  # Larger ones never leave the broker.
        self._mqtt = aiomqtt.Client(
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
            timeout=_PATIENCE_S,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            logger=_library_log,
        )
        self._loop = asyncio.get_running_loop()
        self._connected: asyncio.Future[None] = self._loop.create_future()
        self._session: asyncio.Task[None]
        self._receive, self._received, self._reading = receive, 0, False
        self._refusal: ReasonCode | None = None
        # aiomqtt discards the broker's refusal of a message, and cannot drop a connection so that the will
        # is published. Both are in the public API of the paho client inside it, which it does not expose.
        self._paho = self._mqtt._client
        self._confirm = cast(Callable[..., None], self._paho.on_publish)
        self._paho.on_publish = self._note_answer
        self._paho.on_message = self._deliver
        self._paho.on_socket_register_write = self._write_soon

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Leaving by an exception cuts the connection without a word, so that the will is published."""
        # Never cancelled: a thread may still be connecting, and can only be cut off when it has done.
        self._session = asyncio.create_task(self._stay_connected())
        self._session.add_done_callback(_retrieve)
        try:
            await asyncio.wait([self._connected, self._session], return_when=asyncio.FIRST_COMPLETED)
            if not self._connected.done():
                self._session.result()
            yield
            self._paho.disconnect()
            await asyncio.wait([self._session], timeout=_PATIENCE_S)
        finally:
            self._connected.cancel()
            self._cut()

    async def lost(self) -> None:
        """Wait for the connection to end, and raise."""
        await asyncio.wait([self._session])
        raise ConnectionResetError(0, "the connection was lost")

    async def send(
        self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False, lecture: str | None = None
    ) -> None:
        """Return once the broker has the message. One call at a time; it may raise `TopicDenied`."""
        self._refusal = None
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        if lecture:
            properties.UserProperty = ("lecture", lecture)
        async with asyncio.timeout(_PATIENCE_S):  # aiomqtt's own can swallow a cancellation on Python 3.11.
            await self._mqtt.publish(topic, payload, qos, retain, properties, timeout=math.inf)
        if self._refusal:
            raise TopicDenied(f"it refuses {topic} ({self._refusal}). Check its access rules")

    def send_and_forget(self, topic: str, payload: bytes) -> None:
        self._paho.publish(topic, payload)

    async def follow(self, topics: list[str], qos: int) -> None:
        async with asyncio.timeout(_PATIENCE_S):
            answers = await self._mqtt.subscribe([(topic, qos) for topic in topics], timeout=math.inf)
        for topic, answer in zip(topics, answers, strict=False):
            if isinstance(answer, ReasonCode) and answer.is_failure:
                raise TopicDenied(f"it refuses {topic} ({answer}). Check its access rules")

    async def _stay_connected(self) -> None:
        try:
            async with self._mqtt:
                if self._connected.cancelled():
                    self._cut()
                else:
                    self._connected.set_result(None)
                await anext(self._mqtt.messages)  # `_deliver` takes every message, so this only raises.
        finally:
            self._cut()

    def _cut(self) -> None:
        """The libraries clean up after an end of file."""
        if isinstance(stream := self._paho.socket(), socket.socket):
            with suppress(OSError):
                socket.socket.shutdown(stream, socket.SHUT_RDWR)

    def _note_answer(self, client: Any, userdata: Any, mid: int, answer: ReasonCode, *rest: Any) -> None:
        if answer.is_failure:
            self._refusal = answer
        self._confirm(client, userdata, mid, answer, *rest)

    def _deliver(self, _client: Any, _userdata: Any, message: MQTTMessage) -> None:
        self._received += 1
        if self._receive:
            lecture = dict(getattr(message.properties, "UserProperty", ())).get("lecture")
            self._receive(Received(message.topic, bytes(message.payload), bool(message.retain), lecture))
        if not self._reading:
            self._reading = True
            self._loop.call_soon(self._read_on)

    def _read_on(self) -> None:
        """aiomqtt reads one message a turn of the loop, and turns are long while a crowd joins."""
        enough, before = self._received + _MESSAGES_A_TURN, -1
        try:
            while before < self._received < enough:
                before = self._received
                self._paho.loop_read()
        except Exception:  # noqa: BLE001 - a broker's malformed packet; the connection is made again
            self._cut()
        self._reading = False

    def _write_soon(self, _client: Any, _userdata: Any, stream: Any) -> None:
        def watch() -> None:
            # This is a turn later, when the socket may be closed and its number a viewer's.
            if (current := self._paho.socket()) and current is stream:
                self._loop.add_writer(current.fileno(), self._paho.loop_write)

        self._loop.call_soon_threadsafe(watch)


class ReconnectingClient:
    """A connection that is made again whenever it fails. `trouble` is a line for people while it is down."""

    def __init__(self, settings: MqttSettings, who: str, connection: Callable[[Broker], Connection]) -> None:
        self.trouble = ""
        self.up = False
        self._settings, self._who, self._connection = settings, who, connection
        self._brief_stays = 0

    async def keep(self, session: Callable[[Connection], Awaitable[None]]) -> None:
        """Run `session` on each new connection, until it returns."""
        backoff = Backoff(_FIRST_RETRY_S, _LAST_RETRY_S)
        while True:
            began = time.monotonic()
            try:
                # Read each time, so that a renewed password or certificate needs no restart.
                broker = await in_thread(Broker.of, self._settings)
            except CaptiondError as error:
                self._report(str(error))
            else:
                try:
                    return await self._run_session(broker, session)
                except (aiomqtt.MqttError, OSError) as error:
                    self._brief_stays += self.up and isinstance(error, ConnectionResetError)
                    if time.monotonic() - began > 2 * _PATIENCE_S:
                        backoff.reset()
                        self._brief_stays = 0
                    hint = " Has another computer a room of this name?" if self._brief_stays > 3 else ""
                    self._report(_explain(broker, error) + hint)
                finally:
                    self.up = False
            await backoff.sleep()

    def works(self) -> None:
        """For `session` to say, once the broker has taken what matters."""
        if self.trouble:
            log.info("%s: the MQTT broker is back.", self._who)
        self.trouble, self.up = "", True

    async def _run_session(self, broker: Broker, session: Callable[[Connection], Awaitable[None]]) -> None:
        connection = self._connection(broker)
        async with connection.opened():
            tasks = [asyncio.ensure_future(work) for work in (session(connection), connection.lost())]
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
    else:
        text = (
            "it does not answer"
            if isinstance(cause, TimeoutError)
            else getattr(cause, "strerror", None) or cause
        )
        why = f"{text}. Check that it runs, speaks MQTT 5, and that mqtt:// or mqtts:// suits the port"
    return f"No captions pass the MQTT broker at {broker}: {why}."


def _retrieve(outcome: asyncio.Future[Any]) -> None:
    """Keep asyncio from logging an exception that has been dealt with another way."""
    if not outcome.cancelled():
        outcome.exception()
