"""Tells systemd how the daemon is doing, as sd_notify(3) describes. Elsewhere it does nothing."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    """No method blocks or raises: captions matter more than their supervisor.

    Attributes:
        watchdog_seconds: How often to call `alive`, or None if nothing is watching.
    """

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        limit_us = os.environ.get("WATCHDOG_USEC", "")
        watched = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        # A third of the limit, so that one late message is forgiven.
        interval = int(limit_us) / 3e6 if address and watched and limit_us.isdecimal() else 0
        self.watchdog_seconds = interval or None

    def ready(self) -> None:
        """Captions can flow. This also ends a reload."""
        self._send("READY=1")

    def alive(self) -> None:
        self._send("WATCHDOG=1")

    def status(self, text: str) -> None:
        """Set the line that `systemctl status` shows."""
        self._send("STATUS=" + " ".join(text.split())[:1000])

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.setblocking(False)
                sender.sendto(message.encode(errors="replace"), self._address)
