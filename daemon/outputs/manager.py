"""Which outputs a room has: those in its settings, and the meetings pasted into its console."""

import asyncio
import logging
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from captiond.daemon.outputs.meetings.links import SERVICES, MeetingSettings, as_settings, read_link
from captiond.daemon.outputs.meetings.meeting import Meeting, meeting_id
from captiond.daemon.outputs.mqtt.settings import MqttSettings
from captiond.daemon.outputs.state import OutputState, SavedMeeting
from captiond.daemon.outputs.types import Output, OutputRoom, OutputSupervisor
from captiond.daemon.threads import in_thread
from captiond.errors import UsageError
from captiond.translations import same_language

log = logging.getLogger("captiond")

MAX_PASTED = 8
# A link that nobody removes must not carry tomorrow's classes to today's meeting.
PASTED_LASTS_S = 12 * 3600
_CHECK_EVERY_S = 30.0
_SAVE_S = 0.2


class _Wanted(NamedTuple):
    kind: type[Meeting]
    url: str
    translation: str | None


class OutputManager:
    def __init__(self, room: OutputRoom, outputs: OutputSupervisor, file: Path) -> None:
        self._room, self._outputs, self._file = room, outputs, file
        self._memory: OutputState
        self._lapsing: asyncio.Task[None] | None = None
        self._mqtt: MqttSettings | None = None
        self._configured: dict[str, _Wanted] = {}
        self._meetings: dict[str, Meeting] = {}
        self._language: str | None = None
        self._matching = asyncio.Lock()

    async def configure(
        self, mqtt: MqttSettings | None, meetings: Sequence[str | MeetingSettings], language: str | None
    ) -> None:
        """Start and stop outputs to match the settings. Those that have not changed are left alone."""
        if self._lapsing is None:
            self._memory = await in_thread(OutputState, self._file)
            self._lapsing = asyncio.create_task(self._let_links_lapse())
        self._language = language
        configured = [_Wanted(*read_link(one.url), one.language) for one in map(as_settings, meetings)]
        self._configured = {meeting_id(one.url): one for one in configured}
        await self._match_meetings()
        if mqtt != self._mqtt:
            self._mqtt = mqtt
            await self._outputs.remove("mqtt")
            if mqtt:
                self._outputs.add(_mqtt_output(self._room, mqtt, self._memory))

    async def add_meeting(self, link: str, service: str | None, language: str | None = None) -> None:
        """A link that is pasted again takes the new language."""
        kind, url = read_link(link, service)
        language = self._room.feed.translations.choose(language)
        id_ = meeting_id(url)
        if id_ not in self._memory.pasted and len(self._memory.pasted) >= MAX_PASTED:
            raise UsageError(f"This room already sends to {MAX_PASTED} meetings; remove one first.")
        if id_ not in self._configured:
            self._memory.pasted[id_] = SavedMeeting(url, kind.kind, time.time() + PASTED_LASTS_S, language)
            await self._match_meetings()
        elif language and not same_language(language, self._configured[id_].translation):
            raise UsageError("That meeting is in the settings file; give it its language there, and reload.")

    async def remove_meeting(self, id_: str) -> None:
        if id_ in self._configured:
            raise UsageError("That meeting is in the settings file; remove it there, and reload.")
        if self._memory.pasted.pop(id_, None) is None:
            raise UsageError("This room sends to no such meeting.")
        await self._match_meetings()

    async def remove_pasted(self) -> None:
        if self._memory.pasted:
            self._memory.pasted = {}
            await self._match_meetings()

    async def close(self) -> None:
        await self._outputs.close()
        if self._lapsing:
            self._lapsing.cancel()
            await self._memory.saved(_SAVE_S)

    async def _match_meetings(self) -> None:
        async with self._matching:
            await self._start_and_stop_meetings()
        await self._memory.saved(_SAVE_S)

    async def _start_and_stop_meetings(self) -> None:
        memory = self._memory
        memory.pasted = {
            id_: pasted
            for id_, pasted in memory.pasted.items()
            if pasted.lapses > time.time() and pasted.service in SERVICES and id_ not in self._configured
        }
        asked = {
            id_: _Wanted(SERVICES[one.service], one.url, one.language) for id_, one in memory.pasted.items()
        }
        wanted = {id_: self._as_offered(one) for id_, one in (asked | self._configured).items()}
        stale = [
            id_
            for id_, meeting in self._meetings.items()
            if (type(meeting), meeting.url, meeting.translation) != wanted.get(id_)
            or meeting.status.removable != (id_ in memory.pasted)
        ]
        self._meetings = {id_: meeting for id_, meeting in self._meetings.items() if id_ not in stale}
        await self._outputs.remove(*stale)
        for id_, (kind, url, translation) in wanted.items():
            if id_ not in self._meetings:
                meeting = kind(url, translation, self._room, memory, removable=id_ in memory.pasted)
                meeting.label = self._free_label(kind.service)
                self._meetings[id_] = meeting
                self._outputs.add(meeting)
            self._meetings[id_].language = self._language
        # A link that is removed and pasted again must go on counting, so the latest counts outlive theirs.
        for id_ in [id_ for id_ in memory.posted if id_ not in wanted][:-MAX_PASTED]:
            del memory.posted[id_]

    def _as_offered(self, wanted: _Wanted) -> _Wanted:
        """A pasted link outlives a restart, and the offer of its language may not."""
        try:
            return wanted._replace(translation=self._room.feed.translations.choose(wanted.translation))
        except UsageError as error:
            log.warning(
                "Room %s: %s gets no translation. %s", self._room.feed.room, wanted.kind.service, error
            )
            return wanted._replace(translation=None)

    def _free_label(self, service: str) -> str:
        """No part of a link may be shown, so the meetings of one service are told apart by number."""
        taken = {meeting.label for meeting in self._meetings.values()}
        labels = (f"{service} {number}" if number > 1 else service for number in count(1))
        return next(label for label in labels if label not in taken)

    async def _let_links_lapse(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_EVERY_S)
            if any(pasted.lapses <= time.time() for pasted in self._memory.pasted.values()):
                await self._match_meetings()


def _mqtt_output(room: OutputRoom, settings: MqttSettings, memory: OutputState) -> Output:
    # Most rooms have no broker, and start sooner without it.
    from captiond.daemon.outputs.mqtt.publisher import MqttPublisher

    return MqttPublisher(room, settings, memory)
