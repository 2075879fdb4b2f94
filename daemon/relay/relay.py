"""The relay's process: its rooms, its site, and reloading."""

import asyncio
import logging
import signal
from collections.abc import Callable

from captiond.daemon.relay.site import RelaySite
from captiond.daemon.relay.subscriber import RoomSubscriber
from captiond.daemon.settings.relay import RelaySettings
from captiond.errors import CaptiondError

log = logging.getLogger("captiond")


class Relay:
    """Making one takes the port. `read_settings` is called again on SIGHUP."""

    def __init__(self, read_settings: Callable[[], RelaySettings]) -> None:
        self._read_settings = read_settings
        self._settings = read_settings()
        self._rooms = RoomSubscriber(self._settings.mqtt, self._settings.follow)
        self._site = RelaySite(self._rooms, self._settings)

    async def run(self) -> None:
        """Serve until cancelled. Viewers are not told `offline` then: they go to another relay."""
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._reload)
        following = asyncio.create_task(self._rooms.run())
        try:
            async with self._site.serving():
                log.info("Relaying captions at %s", self._site.base_url)
                await asyncio.shield(following)
        finally:
            following.cancel()

    def _reload(self) -> None:
        try:
            new = self._read_settings()
            self._site.reconfigure(new)
        except CaptiondError as error:
            log.error("The settings were not reloaded, and the old ones still apply. %s", error)
            return
        keys = ("host", "port", "mqtt", "follow")
        fixed = ", ".join(key for key in keys if getattr(new, key) != getattr(self._settings, key))
        log.info("Settings reloaded.%s", f" These change only at a restart: {fixed}." if fixed else "")
