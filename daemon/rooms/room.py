"""A room: its audio, recognition, transcript and outputs, the state that viewers see, and its commands."""

from __future__ import annotations

import asyncio
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from captiond.daemon import commands
from captiond.daemon.audio.inputs import open_inputs
from captiond.daemon.audio.intake import Intake, MissingSource
from captiond.daemon.audio.sources import is_file
from captiond.daemon.feed.feed import Feed
from captiond.daemon.metrics import Metrics, RoomMetrics
from captiond.daemon.outputs.manager import OutputManager
from captiond.daemon.outputs.types import OutputSupervisor
from captiond.daemon.rooms.captioner import Captioner
from captiond.daemon.rooms.classes import BEGINNING, ClassControl, Glossaries
from captiond.daemon.rooms.glossary import Glossary
from captiond.daemon.rooms.health import health_of
from captiond.daemon.rooms.recovery import recover
from captiond.daemon.rooms.second_pass.corrector import SecondPass
from captiond.daemon.rooms.second_pass.model import SecondModel
from captiond.daemon.rooms.speakers import RoomSpeakers
from captiond.daemon.rooms.term import Term
from captiond.daemon.rooms.transcript import Transcript
from captiond.daemon.rooms.translation.live import LiveTranslator
from captiond.daemon.rooms.translation.service import TranslationService
from captiond.daemon.rooms.translation.stored import StoredTranslator
from captiond.daemon.settings.serve import Settings
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.data_folder import DataFolder
from captiond.daemon.storage.room_state import RoomStateFile
from captiond.daemon.storage.rows import Catalogue, StoredLecture
from captiond.daemon.threads import in_thread
from captiond.errors import CaptiondError, UsageError
from captiond.protocol import Final, Lecture, Status
from captiond.streaming.annotation import AnnotationSetup

if TYPE_CHECKING:
    from captiond.streaming.recogniser import Recogniser

log = logging.getLogger("captiond")

_TICK_S = 0.2
_RETRY_S = 5.0
_FLUSH_S = 2.0
_LAST_WORDS_S = 1.1
# How long a new lecture waits for the words of the one before.
_HANDOVER_S = 6.0
# How long a reply waits to learn whether the command would outlive a power cut.
_DURABLE_S = 2.0
_CLOSE_S = 0.5
# Sound that a microphone caught just before the end of a pause is still on its way to us for this long.
_IN_FLIGHT_S = 0.4

_CHANGES_STATE = (
    commands.Pause,
    commands.Resume,
    commands.StartLecture,
    commands.EndLecture,
    commands.ExtendClass,
)
_CHANGES_TEXT = (
    commands.StartLecture,
    commands.EndLecture,
    commands.RenameLecture,
    commands.DeleteLecture,
    commands.HoldLecture,
    commands.Correct,
    commands.NameSpeaker,
)


@dataclass(frozen=True)
class RoomContext:
    """What all rooms have in common."""

    folder: DataFolder
    archive: AsyncStore
    metrics: Metrics
    term: Term
    second_model: SecondModel = field(default_factory=SecondModel)
    translation: TranslationService = field(default_factory=TranslationService)
    annotation: AnnotationSetup = field(default_factory=AnnotationSetup)

    @cached_property
    def stored_translator(self) -> StoredTranslator:
        return StoredTranslator(self.translation, self.term, self.archive)


class Room:
    def __init__(self, name: str, settings: Settings, shared: RoomContext) -> None:
        self.name = name
        self.feed = Feed(name)
        self.feed.health = lambda: health_of(self, shared)
        self.outputs = OutputSupervisor(self.feed)
        self._manager = OutputManager(self, self.outputs, shared.folder.path / "outputs" / f"{name}.json")
        self._glossaries = Glossaries(Glossary(name, shared.folder.path / "glossaries" / f"{name}.txt"))
        self._state_file = RoomStateFile(shared.folder.path, name)
        self.transcript: Transcript = Transcript(
            self.feed, shared.archive, self._state_file, lambda: self.intake.now_s, storing=settings.store
        )
        self.transcript.holds = shared.term.holds
        self.classes = ClassControl(self, shared.term, self._glossaries)
        self._shared = shared
        self._settings = settings.rooms[name]
        self._metrics = RoomMetrics(shared.metrics, name)
        self._metrics.viewers.set_function(lambda: self.feed.audience.viewers)
        self.speakers = RoomSpeakers(shared.annotation, self.feed, self.transcript)
        self.captioner = Captioner(
            name, self.transcript, self.speakers, self._glossaries, self._metrics, settings.max_lag
        )
        self._glossaries.changed = self.captioner.wake
        self.second_pass = SecondPass(
            shared.second_model,
            self.feed,
            self.transcript,
            self._glossaries,
            self._metrics,
            self.captioner.overlapped,
        )
        self.captioner.post_processors.insert(0, self.second_pass)  # The others follow its corrections.
        self.translator = LiveTranslator(
            shared.translation, self.feed, self.transcript, self._glossaries, shared.archive
        )
        self.translator.overlapped = self.captioner.overlapped
        self.captioner.post_processors.append(self.translator)
        self.intake = Intake(self.captioner, MissingSource("The room is starting."), self._report)
        self.input = ""
        self._commanding = asyncio.Lock()
        self._recognising: asyncio.Task[None] | None = None
        self._keeping_time: asyncio.Task[None] | None = None
        self._language: str | None = None
        self._paused = False
        self._pause_reason = ""
        self._mutes = 0
        self._stopped = False

    @property
    def delay_s(self) -> float:
        return self.captioner.delay_s

    @property
    def glossary(self) -> Glossary:
        """The one that the console edits: during a course's lecture, the course's."""
        return self._glossaries.shown

    @property
    def configured_input(self) -> str:
        return self._settings.input

    async def open(self, settings: Settings, *, strict: bool) -> None:
        last = await recover(self.name, self._state_file, self._shared.archive, storing=settings.store)
        over = self.classes.is_over(last)
        self._paused, self._pause_reason = last.paused or over, last.pause_reason
        self._apply_mute()
        self.transcript.break_s = _break_s(settings)
        await self.transcript.restore(last, self.intake.start_clock, over=over)
        await self.translator.open()
        self._shared.term.transcripts[self.name] = self.transcript
        await self.configure(settings, strict=strict)
        await self.keep_time(may_listen=not last.pause_reason)
        self._keeping_time = asyncio.create_task(self._follow_timetable())

    async def configure(self, settings: Settings, *, strict: bool = False) -> None:
        """Take up settings. A bad input or glossary raises if `strict`, or else troubles only this room."""
        before, own = self._settings, settings.rooms[self.name]
        self._settings = own
        self.feed.set_title(own.title)
        self.feed.set_code(self._shared.folder.code(self.name, own.code))
        self.captioner.max_lag_s = settings.max_lag
        self._language = own.language or settings.recognition.language
        self._apply_language()
        self.transcript.break_s = _break_s(settings)
        await self._glossaries.own.use(own.glossary, strict=strict)
        if not self.input or own.inputs() != before.inputs():
            sources = await in_thread(open_inputs, own.inputs(), strict)
            self.input = own.input
            self.intake.set_sources(sources)
        await self._manager.configure(settings.mqtt, own.meetings, own.meeting_language)

    async def run(self, recogniser: Recogniser) -> None:
        async with asyncio.TaskGroup() as tasks:
            self._recognising = tasks.create_task(self.captioner.run(recogniser))
            tasks.create_task(self._glossaries.own.watch())
            await self.captioner.started.wait()
            for processor in self.captioner.post_processors:
                tasks.create_task(processor.run())
            self.intake.start()
            while True:
                self._report()
                await asyncio.sleep(_TICK_S)

    async def stop(self) -> None:
        """Publish the last words, as far as that can be done at once, and say that the room is gone."""
        self._mutes += 1
        self.intake.stop()
        if self._keeping_time is not None:
            self._keeping_time.cancel()
        await self.captioner.flush(_LAST_WORDS_S)
        self.captioner.shed()
        await self.captioner.flush(_LAST_WORDS_S / 3)
        if self._recognising is not None:
            self._recognising.cancel()  # Or a late step could repeat the words that are salvaged next.
        await self.transcript.close(self.captioner.done_s, _CLOSE_S)
        self._shared.term.transcripts.pop(self.name, None)
        self._glossaries.set_course(None)
        self._stopped = True
        self._report()
        await self._manager.close()

    async def stored(self, after: int, limit: int) -> list[Lecture | Final]:
        return await self.transcript.since(after, limit)

    async def catalogue(self) -> Catalogue | None:
        return await self._shared.term.catalogue(self.name)

    async def copy_of(self, lecture: str) -> StoredLecture | None:
        return await self._shared.term.copy_of(self.name, lecture)

    async def translate_stored(self, lecture: str, language: str) -> int | None:
        return await self._shared.stored_translator.catch_up(lecture, language)

    async def keep_time(self, *, may_listen: bool = True) -> None:
        """Do what the timetable asks at this moment."""
        async with self._commanding:
            await self.classes.keep_time(may_listen=may_listen)
            self._apply_language()

    async def command(self, command: commands.Command) -> object:
        """Carry out a command and return its result.

        Raises:
            CaptiondError: It was refused; or it was carried out, but may not hold after a restart.
        """
        # These may be slow, and must not hold up a pause.
        if isinstance(command, commands.ListDevices):
            return await _device_names()
        if isinstance(command, commands.ListLectures):
            return await self._shared.archive.read(lambda store: store.summaries(self.name))
        with self._muted() if isinstance(command, commands.Pause | commands.EndLecture) else nullcontext():
            async with self._commanding:
                result = await self._carry_out(command)
        if problem := await self._durability_problem(command):
            raise CaptiondError(f"That is done, but it may not hold after a restart: {problem}.")
        return result

    async def _carry_out(self, command: commands.Command) -> object:
        match command:
            case commands.Pause():
                await self._pause()
            case commands.Resume() if self.transcript.lecture.ended:
                await self.classes.begin_by_hand("", None)
            case commands.Resume():
                await self._resume()
            case commands.StartLecture(name, course):
                await self.classes.begin_by_hand(name, course)
            case commands.EndLecture():
                await self.classes.end_by_hand()
            case commands.ExtendClass(minutes):
                return self.classes.extend(minutes)
            case commands.HoldLecture(held, lecture):
                await self.transcript.hold(lecture or self.transcript.lecture.id, held)
            case commands.RenameLecture(name, lecture):
                await self.transcript.rename(lecture or self.transcript.lecture.id, name)
            case commands.DeleteLecture(lecture):
                await self._delete(lecture)
            case commands.Correct(seq, text, revision):
                await self.transcript.correct(seq, text, revision)
            case commands.NameSpeaker(speaker, name):
                await self.speakers.rename(speaker, name)
            case commands.Note() if self.classes.reason:
                raise UsageError(
                    "No class is under way, and a note would go into the last one. Start a lecture first."
                )
            case commands.Note(text):
                self.intake.start_clock()
                await self.transcript.note(text)
            case commands.SetGlossary(text, version):
                return await self.glossary.save(text, version)
            case commands.AddTerm(term):
                await self.glossary.add(term)
            case commands.SetInput(name):
                await self._set_input(name)
            case commands.AddMeeting(url, service, language):
                await self._manager.add_meeting(url, service, language)
            case commands.RemoveMeeting(output):
                await self._manager.remove_meeting(output)
            case commands.RenewCode():
                self.feed.set_code(self._shared.folder.code(self.name, self._settings.code, renew=True))
        self._report()
        return None

    # The next three are for `classes`, which calls them while it has its turn among the commands.

    async def begin_lecture(self, name: str, course: str | None, *, listen: bool = True) -> None:
        self.intake.start_clock()
        self.intake.count_missed()
        now_s = self.intake.now_s
        if not await self.captioner.flush(_HANDOVER_S):
            # One class's words must not open the next one's lecture.
            self.captioner.discard()
            done_s, now_s = self.captioner.done_s, self.intake.now_s
            await self.transcript.salvage(done_s)
            await self.transcript.gap(done_s, now_s, may_begin_lecture=False)
        self.captioner.forget_audio()
        if course and listen:
            self._pause_reason = BEGINNING
        await self.transcript.begin_lecture(name, now_s, course)
        self._apply_language()
        await self.classes.follow_course()
        if listen:
            await self._resume()

    async def end_lecture(self) -> None:
        with self._muted():
            await self._pause()
        await self.transcript.end_lecture()

    async def end_meetings(self) -> None:
        await self._manager.remove_pasted()

    async def _follow_timetable(self) -> None:
        while True:
            await asyncio.sleep(_TICK_S)
            try:
                await self.keep_time()
            except Exception:  # One class's fault must not end the term.
                log.exception("Room %s: the timetable could not be followed.", self.name)
                await asyncio.sleep(_RETRY_S)

    def _apply_language(self) -> None:
        language = self.classes.language or self._language
        if language != self.captioner.language:
            self.captioner.language = language
            self.captioner.wake()
            if not self.captioner.started.is_set():
                self.feed.set_language(None if language == "auto" else language)

    async def _durability_problem(self, command: commands.Command) -> str:
        waits = []
        if isinstance(command, commands.RenewCode):
            waits.append(self._shared.folder.flush(_DURABLE_S))
        if isinstance(command, _CHANGES_STATE):
            waits.append(self._state_file.flush(_DURABLE_S))
        if isinstance(command, _CHANGES_TEXT if self.transcript.storing else commands.DeleteLecture):
            waits.append(self._shared.archive.flush(_DURABLE_S))
        return next(filter(None, await asyncio.gather(*waits)), "")

    @contextmanager
    def _muted(self) -> Iterator[None]:
        """Hear nothing meanwhile, whatever another command does."""
        self._mutes += 1
        self._apply_mute()
        try:
            yield
        finally:
            self._mutes -= 1
            self._apply_mute()

    def _apply_mute(self) -> None:
        self.intake.mute(self._paused or self._mutes > 0)

    async def _pause(self) -> None:
        self.transcript.set_paused(True)
        try:
            await self.captioner.flush(_FLUSH_S)
        finally:
            self._paused, self._pause_reason = True, ""
            self.captioner.forget_audio()

    async def _resume(self) -> None:
        if self._paused:
            await asyncio.sleep(_IN_FLIGHT_S)
            self.transcript.set_paused(False)
            self._paused, self._pause_reason = False, ""
            self._apply_mute()

    async def _delete(self, lecture: str) -> None:
        if lecture != self.transcript.lecture.id:
            await self.transcript.delete(lecture)
            return
        with self._muted():
            self.intake.start_clock()
            self.captioner.discard()
            deleting = asyncio.create_task(self.transcript.delete(lecture))
            await asyncio.sleep(_IN_FLIGHT_S)
        await deleting  # Only now, so that a slow disk does not keep the room deaf.

    async def _set_input(self, name: str) -> None:
        if name != self.configured_input and (name == "-" or await in_thread(is_file, name)):
            raise UsageError('The console chooses "mic", "remote" or a device; a file needs --input.')
        sources = await in_thread(open_inputs, self._settings.inputs(name), True)
        self.input = name
        self.intake.set_sender(None)
        self.intake.set_sources(sources)

    def _status(self) -> Status:
        trouble, intake = self.captioner.supervise(), self.intake
        if self._stopped:
            return Status("offline", "Captions have been stopped.")
        if not self.captioner.started.is_set():
            return Status("loading")
        if intake.ended:
            return Status("ended", intake.problems)
        if self._paused:
            ended = self.transcript.lecture.ended and (self.classes.reason or "The lecture has ended.")
            return Status("paused", ended or self._pause_reason)
        if trouble:
            return Status("lagging", trouble)
        return Status("no-audio" if intake.silent else "listening", intake.problems)

    def _report(self) -> None:
        status = self._status()
        if status != self.feed.status:
            level = logging.WARNING if status.state in ("no-audio", "lagging") else logging.INFO
            advice = (
                " Resume it from the console." if status.state == "paused" and not self.classes.reason else ""
            )
            log.log(level, "Room %s: %s.%s", self.name, status.state, f" {status.reason}".rstrip() + advice)
            self._metrics.state.state(status.state)
            self.feed.publish(status)


def _break_s(settings: Settings) -> float:
    """With a timetable, no silence divides a class."""
    return math.inf if settings.timetable else 60 * settings.lecture_break


async def _device_names() -> list[str]:
    from captiond.daemon.audio.sources.capture import list_devices

    return [device.name for device in await list_devices()]
