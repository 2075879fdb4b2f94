"""The relay's process: its rooms, its site, and reloading."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import nullcontext

from captiond.daemon.relay.archive import RelayArchive
from captiond.daemon.relay.site import RelaySite
from captiond.daemon.relay.subscriber import RoomSubscriber
from captiond.daemon.settings.relay import RelaySettings
from captiond.errors import CaptiondError

log = logging.getLogger("captiond")


class Relay:
    """Making one takes the port, and any data folder. `read_settings` is called again on SIGHUP."""

    def __init__(self, read_settings: Callable[[], RelaySettings]) -> None:
        self._read_settings = read_settings
        self._settings = read_settings()
        self._rooms = RoomSubscriber(self._settings.mqtt, self._settings.follow)
        data_dir = self._settings.data_dir
        self._archive = RelayArchive(data_dir, self._settings) if data_dir else None
        self._site = RelaySite(self._rooms, self._settings, self._archive)

    async def run(self) -> None:
        """Serve until cancelled. Viewers are not told `offline` then: they go to another relay."""
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._reload)
        archive = self._archive
        async with archive.opened() if archive else nullcontext():
            following = asyncio.create_task(self._follow())
            try:
                async with self._site.serving():
                    log.info("Relaying captions at %s", self._site.base_url)
                    if archive:
                        archive.courses.set_base_url(self._site.base_url)
                        log.info(
                            "Every room: %srooms; it asks for the token in %s",
                            self._site.base_url,
                            archive.folder.token_file,
                        )
                    await asyncio.shield(following)
            finally:
                following.cancel()

    async def _follow(self) -> None:
        await asyncio.gather(self._rooms.run(), *([self._archive.copier.run()] if self._archive else []))

    def _reload(self) -> None:
        try:
            new = self._read_settings()
            self._site.reconfigure(new)
        except CaptiondError as error:
            log.error("The settings were not reloaded, and the old ones still apply. %s", error)
            return
        if self._archive:
            self._archive.courses.set_base_url(self._site.base_url)
        keys = ("host", "port", "mqtt", "follow", "data_dir")
        fixed = ", ".join(key for key in keys if getattr(new, key) != getattr(self._settings, key))
        log.info("Settings reloaded.%s", f" These change only at a restart: {fixed}." if fixed else "")
