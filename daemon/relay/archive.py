"""A relay's data folder: its own token and course codes, and its copies of the rooms' lectures."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from captiond.daemon.courses.copier import LectureCopier
from captiond.daemon.courses.library import Library
from captiond.daemon.courses.registry import Courses
from captiond.daemon.settings.relay import RelaySettings
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.data_folder import DataFolder

_CLOSE_S = 0.5


class RelayArchive:
    """Making one takes the folder."""

    def __init__(self, path: Path, settings: RelaySettings) -> None:
        self.folder = DataFolder(path)
        self.courses = Courses(self.folder)
        self._store = AsyncStore(path)
        self.library = Library(self._store)
        self.copier = LectureCopier(settings.mqtt, settings.follow, self._store, self.courses)

    @property
    def warnings(self) -> list[str]:
        """Some may be empty."""
        return [
            self.folder.warning,
            self.courses.warning,
            *self._store.warnings,
            *self.copier.problems.values(),
        ]

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        self.folder.save_token()
        await self._store.open()
        try:
            yield
        finally:
            await self._store.close(_CLOSE_S)
            await self.folder.flush(_CLOSE_S)
