"""Reading stored lectures: a course's list, one lecture, a search and exports. It checks no credential."""

from captiond.daemon.courses.export import (
    ExportFormat,
    check_course_format,
    export_course,
    export_lecture,
    translations_for,
)
from captiond.daemon.courses.paragraphs import section
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.rows import Hit, StoredLecture, Summary
from captiond.daemon.threads import in_thread
from captiond.errors import UsageError

MAX_QUERY = 200
MAX_HITS = 500


class NoSuchLecture(UsageError):
    def __init__(self) -> None:
        super().__init__("There is no such lecture. It may have been deleted.")


class Library:
    """Every method raises `CaptiondError` if the store cannot be read."""

    def __init__(self, store: AsyncStore) -> None:
        self._store = store

    async def lectures(self, course: str, *, with_held: bool = False) -> list[Summary]:
        """Return a course's lectures, newest first, with the one in progress."""
        found = await self._store.read(lambda store: store.summaries(course=course))
        return [one for one in found if with_held or not one.held]

    async def summary(self, lecture: str) -> Summary:
        if found := await self._store.read(lambda store: store.summaries(lecture=lecture)):
            return found[0]
        raise NoSuchLecture

    async def read(self, lecture: str) -> StoredLecture:
        if found := await self._store.read(lambda store: store.whole(lecture)):
            return found
        raise NoSuchLecture

    async def search(self, course: str, query: str, *, with_held: bool = False, limit: int = 50) -> list[Hit]:
        if len(query) > MAX_QUERY:
            raise UsageError(f"A search can have at most {MAX_QUERY} characters. Shorten it.")
        limit = min(max(limit, 0), MAX_HITS)
        return await self._store.read(
            lambda store: store.search(course, query, with_held=with_held, limit=limit)
        )

    async def export(
        self,
        lecture: str,
        format: ExportFormat,
        title: str = "",
        *,
        paragraphs: bool = False,
        language: str | None = None,
    ) -> bytes:
        stored = await self.read(lecture)
        translations = translations_for(stored, language)
        return await in_thread(
            export_lecture, stored, format, title, paragraphs=paragraphs, translations=translations
        )

    async def export_course(
        self,
        course: str,
        title: str,
        format: ExportFormat,
        *,
        with_held: bool = False,
        language: str | None = None,
    ) -> bytes:
        """Return the lectures that have any text, oldest first, as txt, html or docx."""
        check_course_format(format)
        sections = []
        # One at a time, so that other readers get their turn and only paragraphs stay in memory.
        for one in reversed(await self.lectures(course, with_held=with_held)):
            if one.captions:
                stored = await self.read(one.id)
                sections.append(await in_thread(section, stored, stored.translations_into(language)))
        return await in_thread(export_course, sections, format, title)
