"""The timetable's file or URL, read again and again. The last good one is kept, also across restarts."""

import asyncio
import hashlib
import logging
import math
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec

from captiond.daemon.courses.entries import Entry
from captiond.daemon.http_client import http_client
from captiond.daemon.settings.site import TIMETABLE_URL
from captiond.daemon.storage.data_folder import DataFolder
from captiond.daemon.threads import in_thread
from captiond.errors import UsageError

log = logging.getLogger("captiond")

FILE_NAME = "timetable.json"
MAX_BYTES = 20_000_000
_FILE_EVERY_S, _URL_EVERY_S = 2.0, 60.0
_FETCH_PATIENCE_S, _EXPAND_PATIENCE_S = 20.0, 300.0
# Entries reach over a year ahead, so a timetable that has not changed is seldom expanded again.
_FRESH_FOR_S = 30 * 86_400
# Google and others date every event anew at each download.
_STAMP = re.compile(rb"^DTSTAMP[:;].*$", re.MULTILINE)


class _Unreachable(ValueError):
    """A fault that may pass by itself."""


class _Good(msgspec.Struct):
    """Only a digest of the source is kept, since a calendar's URL is its password."""

    source: str
    content: str
    expanded: float
    entries: list[Entry]


def is_url(source: str) -> bool:
    return bool(re.match(TIMETABLE_URL, source))


class Timetable:
    """`entries` is None until there has been a good one. `changed` is called whenever they are replaced."""

    def __init__(self, folder: DataFolder, now: Callable[[], float], changed: Callable[[], None]) -> None:
        self.warning = ""
        self._folder, self._now, self._changed = folder, now, changed
        self._source: str | None = None
        self._good: _Good | None = None
        self._refused = ("", "")  # The content that was last found broken, and why.
        self._read_at = -math.inf

    @property
    def entries(self) -> list[Entry] | None:
        return self._good.entries if self._good and self._source else None

    async def open(self, source: str | None) -> None:
        """Raises `UsageError` if the timetable is broken, and has never been good."""
        self._source = source
        if source is None:
            return
        with suppress(OSError, ValueError):
            saved = msgspec.json.decode(
                await in_thread((self._folder.path / FILE_NAME).read_bytes), type=_Good
            )
            self._good = saved if saved.source == _digest(source.encode(errors="replace")) else None
        # With a copy in hand, a class under way is not kept waiting for the network.
        if not (self._good and is_url(source)):
            await self.refresh(strict=self._good is None)

    def use(self, source: str | None) -> None:
        """Turn to another source. The old entries stay until that has given good ones."""
        self._source, self._read_at = source, -math.inf
        if source is None:
            self.warning = ""

    async def watch(self) -> None:
        while True:
            if self._source and (
                not is_url(self._source) or time.monotonic() - self._read_at >= _URL_EVERY_S
            ):
                try:
                    await self.refresh()
                except Exception as error:  # noqa: BLE001 - its message may hold the URL
                    self._warn(f"Reading the timetable raised {type(error).__name__}. It will be read again.")
            await asyncio.sleep(_FILE_EVERY_S)

    async def refresh(self, *, strict: bool = False) -> None:
        if (source := self._source) is None:
            return
        self._read_at = time.monotonic()
        try:
            await self._read(source)
        except ValueError as error:
            where = f"at {_host(source)}" if is_url(source) else source
            problem = f"The timetable {where} cannot be used: {error}."
            if strict and not isinstance(error, _Unreachable):
                raise UsageError(
                    f"{problem} Check --timetable, or export it again as an .ics file."
                ) from None
            outcome = (
                "The last good one stays in force." if self._good else "No class begins by itself until then."
            )
            self._warn(f"{problem} It will be read again. {outcome}")
        else:
            self._warn("")

    async def _read(self, source: str) -> None:
        data = await _download(source) if is_url(source) else await in_thread(_read_file, Path(source))
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 10**6} MB")
        name, now, good = _digest(source.encode(errors="replace")), self._now(), self._good
        content = await in_thread(lambda: _digest(_STAMP.sub(b"", data)))
        if (
            good
            and (good.source, good.content) == (name, content)
            and abs(now - good.expanded) < _FRESH_FOR_S
        ):
            return
        answer = self._refused[1] if content == self._refused[0] else await _expand(data, now)
        if isinstance(answer, str):
            self._refused = (content, answer)
            raise ValueError(answer)
        if source == self._source:
            self._good = _Good(name, content, now, answer)
            self._folder.save(self._folder.path / FILE_NAME, msgspec.json.encode(self._good))
            self._changed()

    def _warn(self, warning: str) -> None:
        if warning and warning != self.warning:
            log.warning(warning)
        elif self.warning and not warning:
            log.info("The timetable can be read again.")
        self.warning = warning


def _host(url: str) -> str:
    """The rest of a calendar's URL is its password, and so is for no log."""
    return re.split("[/?#]", url.partition("://")[2])[0].rpartition("@")[2]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(error.strerror) from None


async def _download(source: str) -> bytes:
    url = re.sub("^webcals?:", "https:", source, flags=re.IGNORECASE)
    client = await in_thread(http_client, url)
    import httpx

    data = bytearray()
    try:
        async with (
            asyncio.timeout(_FETCH_PATIENCE_S),
            client,
            client.stream("GET", url, follow_redirects=True) as response,
        ):
            if not response.is_success:
                passing = response.is_server_error or response.status_code in (408, 429)
                raise (_Unreachable if passing else ValueError)(f"the server answers {response.status_code}")
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > MAX_BYTES:
                    break
    except httpx.InvalidURL:
        raise ValueError("its address is not a valid URL") from None
    except (httpx.HTTPError, OSError) as error:  # Their messages may hold the URL.
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        raise _Unreachable(
            "its certificate is not trusted" if untrusted else "it cannot be reached"
        ) from None
    return bytes(data)


async def _expand(data: bytes, now: float) -> list[Entry] | str:
    """Return the entries, or why the file has none."""
    command = (sys.executable, "-P", "-m", "captiond.daemon.courses.ical", str(now))
    try:
        process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    except OSError as error:
        raise _Unreachable(f"no process can be started to read it ({error.strerror})") from None
    try:
        output, _ = await asyncio.wait_for(process.communicate(data), _EXPAND_PATIENCE_S)
    except TimeoutError:
        return "it has too many events, or one that repeats too often, to be read in five minutes"
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        raise _Unreachable("the process that reads it was stopped")
    answer: list[Entry] | str = msgspec.json.decode(output, type=list[Entry] | str)
    return answer
