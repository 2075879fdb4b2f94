"""Opening the port, and its certificate."""

import errno
import resource
import socket
import ssl
from contextlib import suppress
from pathlib import Path

from captiond.errors import CaptiondError, UsageError

# A whole campus may reconnect in the same second.
BACKLOG = 4096
_DESCRIPTORS = 65_536
_RESERVED_DESCRIPTORS = 100

_REMEDIES = {
    errno.EADDRINUSE: "Stop the program that uses it (another captiond?), or choose another with --port.",
    errno.EACCES: "Choose a --port above 1023.",
}


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket. Port 0 takes any that is free."""
    _allow_many_descriptors()
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(address, family=family, backlog=BACKLOG, dualstack_ipv6=host == "::")
    except (OSError, ValueError) as error:
        remedy = _REMEDIES.get(getattr(error, "errno", 0), "Give --host an address of this computer.")
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise CaptiondError(f"Cannot listen on port {port} of {host}: {cause}. {remedy}") from None


def _allow_many_descriptors() -> None:
    """The usual soft limit, 256 or 1,024, is less than one lecture hall."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
    for wanted in (10_240, most):  # macOS refuses more than the first.
        if 0 <= soft < wanted <= most:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def descriptors_for_connections() -> int:
    """Some are held back, so that a crowd cannot keep a microphone or the store from opening."""
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return (_DESCRIPTORS if soft == resource.RLIM_INFINITY else soft) - _RESERVED_DESCRIPTORS


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


class Certificate:
    """A TLS context whose certificate can be renewed while it serves."""

    def __init__(self, certificate: Path, key: Path | None) -> None:
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.load(certificate, key)

    def load(self, certificate: Path, key: Path | None) -> None:
        try:
            # A failed load leaves a context half changed, so a spare one tries it first.
            for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.context):
                context.load_cert_chain(certificate, key, password="")
        except (OSError, ValueError) as error:
            cause = "not a matching pair" if isinstance(error, ssl.SSLError) else error.args[-1]
            raise UsageError(
                f"Cannot use the certificate {certificate} with the key {key or certificate}: {cause}. "
                "Give --tls-cert and --tls-key readable PEM files, the key without a password."
            ) from None
