"""The courses that this computer knows, with their students' codes and lecturers' tokens."""

import hashlib
import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from captiond.daemon.storage.data_folder import DataFolder, new_code, new_token
from captiond.daemon.storage.rows import CourseFacts
from captiond.errors import CaptiondError, UsageError

log = logging.getLogger("captiond")

FILE_NAME = "courses.json"
LANGUAGE = r"^(auto|[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3})\Z"
_MAX_ID = 64
_DURABLE_S = 2.0


class Course(Struct, frozen=True):
    """With `hold`, each new lecture is kept from students until it is released. See also `CourseFacts`."""

    id: str
    title: str
    code: str
    token: str
    language: str | None = None
    hold: bool = False
    keep_days: float = 0.0
    last_class: float = 0.0
    # The language and hold that the settings last gave: a lecturer's choice stands until those change.
    configured: tuple[str | None, bool] = (None, False)


class SavedCourses(Struct):
    version: Literal[1] = 1
    base_url: str = ""
    courses: dict[str, Course] = {}


def course_id(title: str) -> str:
    """Return the same id on every computer, whatever the title's case and spacing. An id maps to itself."""
    plain = " ".join(unicodedata.normalize("NFKC", title).casefold().split())
    letters = unicodedata.normalize("NFKD", plain).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall("[a-z0-9]+", letters))
    if slug and len(slug) <= _MAX_ID and re.fullmatch("[a-z0-9 -]+", plain):
        return slug
    # The slug has lost something, and "C++" must not become the course "C#".
    digest = hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:8]
    return f"{slug[:48].rstrip('-')}-{digest}".lstrip("-")


def course_link(base_url: str, course: Course) -> str:
    return f"{base_url}course?course={course.id}#code={course.code}"


def read_courses(folder: Path) -> SavedCourses:
    """Raises `OSError` or `ValueError` if the file is there but cannot be read."""
    try:
        return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=SavedCourses)
    except (FileNotFoundError, NotADirectoryError):
        return SavedCourses()


class Courses(Mapping[str, Course]):
    """Making one blocks. A change holds at once, and reaches the disk when it can."""

    def __init__(self, folder: DataFolder) -> None:
        # Each is called after any change, and must not block.
        self.watchers: list[Callable[[], None]] = []
        self.warning = ""
        self._folder = folder
        self._saved = SavedCourses()
        self._may_overwrite = True
        try:
            self._saved = read_courses(folder.path)
        except (OSError, ValueError) as error:
            self._may_overwrite = isinstance(error, ValueError)
            self.warning = (
                f"{folder.path / FILE_NAME} cannot be read, so the courses have new codes and tokens. "
                "Restore it from a backup, or hand out the new ones from `captiond courses`."
            )
            log.warning(self.warning)

    def __getitem__(self, course: str) -> Course:
        return self._saved.courses[course]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._saved.courses))

    def __len__(self) -> int:
        return len(self._saved.courses)

    def find(self, name: str) -> Course:
        """Return the course with this id or title, or raise `UsageError`."""
        if course := self.get(course_id(name)):
            return course
        raise UsageError("There is no such course; `captiond courses` lists them.")

    def facts(self) -> list[CourseFacts]:
        return [CourseFacts(one.id, one.title, one.keep_days, one.last_class) for one in self.values()]

    def learn(self, courses: Iterable[CourseFacts]) -> None:
        """Add courses, or bring them up to date."""
        self._put(
            replace(self.get(facts.id) or Course(facts.id, "", new_code(), new_token()), **asdict(facts))
            for facts in courses
        )

    def configure(self, course: str, language: str | None, hold: bool) -> None:
        known = self[course]
        if language != known.configured[0]:
            known = replace(known, language=language)
        if hold != known.configured[1]:
            known = replace(known, hold=hold)
        self._put([replace(known, configured=(language, hold))])

    def forget(self, courses: Collection[str]) -> None:
        if courses:
            self._saved.courses = {id_: course for id_, course in self.items() if id_ not in courses}
            self._save()

    def set_base_url(self, base_url: str) -> None:
        """Record where the server is, for the links that `captiond courses` prints."""
        if base_url != self._saved.base_url:
            self._saved.base_url = base_url
            if self:
                self._save()

    async def renew(self, course: str, secret: Literal["code", "token"]) -> Course:
        """Raises `CaptiondError` if the old secret is void now, but might come back at a restart."""
        return await self._change(course, {secret: new_code() if secret == "code" else new_token()})

    async def choose(
        self, course: str, *, language: str | UnsetType | None = UNSET, hold: bool | UnsetType = UNSET
    ) -> Course:
        """Take a lecturer's choices. With no language, the course has that of its room."""
        if isinstance(language, str) and not re.match(LANGUAGE, language):
            raise UsageError('Give the language as a code, like "de" or "pt-BR", or as "auto".')
        choices = {"language": language, "hold": hold}
        return await self._change(
            course, {key: value for key, value in choices.items() if value is not UNSET}
        )

    async def _change(self, course: str, fields: dict[str, Any]) -> Course:
        changed = replace(self.find(course), **fields)
        self._put([changed])
        problem = (
            await self._folder.flush(_DURABLE_S) if self._may_overwrite else f"{FILE_NAME} cannot be read"
        )
        if problem:
            raise CaptiondError(f"That is done, but it may not hold after a restart: {problem}.")
        return changed

    def _put(self, courses: Iterable[Course]) -> None:
        if changed := {course.id: course for course in courses if course != self.get(course.id)}:
            self._saved.courses |= changed
            self._save()

    def _save(self) -> None:
        if self._may_overwrite:
            self._folder.save(self._folder.path / FILE_NAME, msgspec.json.encode(self._saved))
        for watcher in self.watchers:
            watcher()
