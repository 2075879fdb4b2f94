"""The `[mqtt]` settings: which broker, how to get in, and what to publish."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import truststore
from msgspec import Meta, Struct

from captiond.errors import UsageError
from captiond.text_encoding import decode_text

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_Prefix = Annotated[
    str,
    Meta(pattern=r"^[\w.-]+(/[\w.-]+)*\Z", max_length=100, description='a topic, such as "campus/captions"'),
]


class MqttSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str = ""
    username: str | None = None
    password: str | None = None
    password_file: Path | None = None
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None
    prefix: _Prefix = "captiond"
    partials: bool = True
    translate: tuple[str, ...] = ()
    commands: bool = False
    home_assistant: bool = False


def nest_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return `flags` as the file would have them: --mqtt and --mqtt-* in an `mqtt` table."""
    own = {key: value for key, value in flags.items() if key.partition("_")[0] == "mqtt"}
    table = {key.partition("_")[2] or "url": value for key, value in own.items()}
    return {key: value for key, value in flags.items() if key not in own} | ({"mqtt": table} if own else {})


def merge_layers(*layers: Mapping[str, Any]) -> MqttSettings | None:
    """Return the checked `mqtt` tables of `layers`, the later over the earlier, or None without a broker.

    Raises:
        UsageError: As `Broker.of` does.
    """
    table: dict[str, Any] = {}
    for layer in layers:
        if "password" in layer.get("mqtt", {}):
            table.pop("password_file", None)
        table |= layer.get("mqtt", {})
    if not table.get("url"):
        return None
    settings = MqttSettings(**table)
    Broker.of(settings)
    return settings


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    username: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None

    @classmethod
    def of(cls, settings: MqttSettings) -> "Broker":
        """Read the files that the settings name.

        Raises:
            UsageError: The URL or a file is wrong. The message does not repeat the URL and its password.
        """
        try:
            url = urlsplit(settings.url.strip())
            host, port = (url.hostname or "").encode("idna").decode(), url.port
        except ValueError:
            host = ""
        if not host or url.scheme not in _PORTS or port == 0 or url.path.strip("/") or url.query:
            raise UsageError("The MQTT broker must be like mqtt://HOST:1883, or mqtts://HOST:8883 for TLS.")
        if url.scheme == "mqtt" and (settings.ca or settings.cert or settings.key):
            raise UsageError(
                "MQTT certificates are only used with TLS; begin the broker's URL with mqtts://."
            )
        username = settings.username or unquote(url.username or "") or None
        password = _password(settings) or unquote(url.password or "") or None
        if password and not username:
            raise UsageError("The MQTT password needs a username; give --mqtt-username.")
        tls = _tls(settings) if url.scheme == "mqtts" else None
        return cls(host, port or _PORTS[url.scheme], username, password, tls)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _password(settings: MqttSettings) -> str | None:
    if settings.password_file is None:
        return settings.password
    try:
        with settings.password_file.open("rb") as file:
            return decode_text(file.read(4096)).text.partition("\n")[0].removesuffix("\r")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UsageError(
            f"Cannot read the MQTT password from {settings.password_file}: {cause}. Check `password_file`."
        ) from None


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    if settings.key and not settings.cert:
        raise UsageError("`mqtt.key` needs `mqtt.cert` too.")
    reading = settings.ca
    try:
        context = (
            ssl.create_default_context(cafile=settings.ca)
            if settings.ca
            else truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        if reading := settings.cert:
            context.load_cert_chain(reading, settings.key, password="")
    except (OSError, ValueError) as error:
        cause = "it is not a usable certificate" if isinstance(error, ssl.SSLError) else error.args[-1]
        raise UsageError(
            f"Cannot use {reading} for MQTT: {cause}. Give PEM files, and a key without a password."
        ) from None
    return context
