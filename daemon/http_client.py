"""The HTTP client for every service outside this computer."""

from __future__ import annotations

import logging
import ssl
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from captiond.daemon.addresses import is_loopback

if TYPE_CHECKING:
    import httpx


def http_client(url: str) -> httpx.AsyncClient:
    """Importing httpx and reading the certificates are too slow for the event loop."""
    import httpx
    import truststore

    for library in ("httpx", "httpcore"):
        logging.getLogger(library).setLevel(logging.WARNING)  # Below this they log every URL.
    # A campus may need its proxy to reach the service, but no proxy can reach this computer.
    use_proxy = not is_loopback(urlsplit(url).hostname or "")
    # The system's authorities, among which is the campus's own.
    trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.AsyncClient(timeout=None, trust_env=use_proxy, verify=trust)
