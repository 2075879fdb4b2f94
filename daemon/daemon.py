"""The daemon: rooms, one model for all of them, the site that shows them, and their upkeep."""

from __future__ import annotations

import asyncio
import logging
import signal
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

from captiond.daemon.apis.recognition import Recognition
from captiond.daemon.apis.speech_apis import SpeechApis
from captiond.daemon.feed.feed import Feed
from captiond.daemon.metrics import Metrics
from captiond.daemon.process import killed_by_signals
from captiond.daemon.rooms.room import Room, RoomContext
from captiond.daemon.rooms.term import Term
from captiond.daemon.rooms.translation.service import TranslationService
from captiond.daemon.service.notify import Notifier
from captiond.daemon.settings.serve import Settings, reloaded
from captiond.daemon.storage import clock
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.data_folder import DataFolder
from captiond.daemon.threads import in_thread
from captiond.daemon.web.daemon_site import DaemonSite
from captiond.errors import CaptiondError

if TYPE_CHECKING:
    from captiond.streaming.recogniser import Recogniser

log = logging.getLogger("captiond")

_UPKEEP_S = 1.0
_PRUNE_EVERY_S = 3600.0
_DAY_S = 86_400
_CLOSE_S = 0.5
_DISK_PATIENCE_S = 2.0


class Daemon:
    """Making one takes the data folder and the port. `read_settings` is called again on SIGHUP."""

    def __init__(self, read_settings: Callable[[], Settings]) -> None:
        self._read_settings = read_settings
        self.settings = settings = read_settings()
        self.folder = DataFolder(settings.data_dir)
        archive = AsyncStore(settings.data_dir)
        self._term = Term(self.folder, archive)
        self._translation = TranslationService(settings.translations)
        self._shared = RoomContext(self.folder, archive, Metrics(), self._term, translation=self._translation)
        self._shared.metrics.storing.set_function(lambda: not self._shared.archive.failing)
        self._feeds: dict[str, Feed] = {}
        self._rooms: dict[str, Room] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self.site = DaemonSite(self._feeds, self._rooms, settings, self._shared)
        self._api_recognition = Recognition(lambda: self.settings, self._rooms, self._shared.metrics.registry)
        self.site.apis, self.site.access.api_key = SpeechApis(self._api_recognition), settings.api_key
        self._notifier = Notifier()
        self._pruning: asyncio.Task[None] | None = None
        self._hung_up = asyncio.Event()

    async def run(self, opened: Callable[[], None] = lambda: None) -> None:
        """Serve until cancelled, then flush the last words. `opened` is called before the model loads."""
        self._listen_for_reloads()
        self._term.courses.set_base_url(self.site.base_url)
        await self._term.open(self.settings)
        self.folder.save_token()
        await self._shared.archive.open()
        await self._prune()
        for name in self.settings.rooms:
            await self._open_room(name, strict=len(self.settings.rooms) == 1)
        await self.folder.flush(_DISK_PATIENCE_S)
        async with self.site.serving():
            opened()
            watching = asyncio.create_task(self._term.timetable.watch())
            try:
                self._notifier.status("Loading the model")
                # KenLM holds the GIL while it reads its file, and there is nothing to flush yet.
                with killed_by_signals() if self.settings.recognition.lm else nullcontext():
                    recogniser = await in_thread(self._load)
                await self._api_recognition.start(recogniser)
                self.site.model = recogniser.description
                log.info("Model: %s", recogniser.description)
                if self._rooms:
                    self._shared.second_model.start(
                        self.settings.recognition, recogniser, self.settings.demand
                    )
                self._translation.start(recogniser, self._shared.metrics.translating)
                await self._keep_up(recogniser)
            finally:
                self._notifier.stopping()
                watching.cancel()
                await asyncio.gather(*map(self._stop_room, self._rooms))
                await asyncio.gather(
                    self._shared.archive.close(_CLOSE_S),
                    self.folder.flush(_CLOSE_S),
                    self._shared.second_model.close(),
                )

    def _load(self) -> Recogniser:
        # Imported here, in the loading thread, so that the page is up before MLX is.
        from captiond.streaming.recogniser import load_recogniser

        # First, so that a wrong file waits for no download.
        self._shared.annotation.load(sounds=self.settings.sounds, speaker_model=self.settings.speaker_model)
        languages = self.settings.demand.languages
        self._translation.check(self.settings, languages)
        recogniser = load_recogniser(self.settings.recognition, demand=self.settings.demand)
        for language in filter(None, languages):
            recogniser.stream(language=language)  # It raises for one that the model lacks.
        self._translation.check(self.settings, languages, recogniser)
        return recogniser

    async def _open_room(self, name: str, *, strict: bool = False) -> None:
        room = Room(name, self.settings, self._shared)
        await room.open(self.settings, strict=strict)
        self._rooms[name], self._feeds[name] = room, room.feed

    async def _stop_room(self, name: str) -> None:
        await self._rooms[name].stop()
        if task := self._running.pop(name, None):
            task.cancel()

    async def _keep_up(self, recogniser: Recogniser) -> None:
        ready, pruned_at = False, time.monotonic()
        pause_s = min(_UPKEEP_S, self._notifier.watchdog_seconds or _UPKEEP_S)
        while True:
            for name in self._rooms.keys() - self._running.keys():
                self._running[name] = asyncio.create_task(self._rooms[name].run(recogniser))
            for room in self._rooms.values():
                room.captioner.in_company = len(self._rooms) > 1
            self._raise_if_beyond_help()
            if not ready and all(room.captioner.started.is_set() for room in self._rooms.values()):
                ready = True
                self._notifier.ready()
            if ready:
                self._tell_the_service_manager()
            if self._term.courses:  # The computer may have joined a network since the start.
                self._term.courses.set_base_url(self.site.base_url)
            days = [self.settings.keep_days, *(course.keep_days for course in self._term.courses.values())]
            due = time.monotonic() - pruned_at > min(
                [_PRUNE_EVERY_S, *(each * _DAY_S for each in days if each)]
            )
            if due and (self._pruning is None or self._pruning.done()):
                # Not awaited, or a slow disk would stop the watchdog's messages.
                pruned_at, self._pruning = time.monotonic(), asyncio.create_task(self._prune())
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hung_up.wait(), pause_s if ready else 0.02)
                await self._reload()
                ready = False

    def _raise_if_beyond_help(self) -> None:
        for task in self._running.values():
            if task.done() and (error := task.exception()):
                raise error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        if self._rooms and all(room.captioner.given_up for room in self._rooms.values()):
            raise CaptiondError(
                "Recognition keeps hanging. Start captiond again; if it recurs, try another --backend."
            )

    def _tell_the_service_manager(self) -> None:
        self._notifier.status(", ".join(f"{name}: {feed.status.state}" for name, feed in self._feeds.items()))
        if not any(room.captioner.hung for room in self._rooms.values()):
            self._notifier.alive()

    async def _prune(self) -> None:
        with suppress(CaptiondError):  # The next round tries again.
            await self._term.prune(clock.earliest())

    def _listen_for_reloads(self) -> None:
        had_terminal = sys.stderr.isatty()

        def hung_up() -> None:
            # The same signal says that the terminal was closed: nobody expects us to go on listening then.
            if had_terminal and not sys.stderr.isatty():
                signal.raise_signal(signal.SIGTERM)
            else:
                self._hung_up.set()

        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hung_up)

    async def _reload(self) -> None:
        self._hung_up.clear()
        self._notifier.reloading()
        try:
            new, fixed = reloaded(self.settings, await in_thread(self._read_settings))
            self.site.reconfigure(new)
        except CaptiondError as error:
            self.site.settings_warning = (
                f"The settings were not reloaded, and the old ones still apply. {error}"
            )
            log.error(self.site.settings_warning)
            return
        self.settings, self.site.access.api_key = new, new.api_key
        self._term.configure(new)
        for name in self._rooms.keys() - new.rooms.keys():
            await self._stop_room(name)
            del self._rooms[name]
            self._feeds.pop(name).audience.dismiss(4404, "This room has been closed.")
            self._shared.metrics.forget(name)
        for name in new.rooms:
            await (self._rooms[name].configure(new) if name in self._rooms else self._open_room(name))
        self.site.settings_warning = ""
        log.info(
            "Settings reloaded.%s", f" These change only at a restart: {', '.join(fixed)}." if fixed else ""
        )
