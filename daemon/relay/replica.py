"""One room, rebuilt from what the broker brings: each final once and in order, whatever was lost on the way.

There is no socket or clock here. `ask` sends a fetch, and `tick` is called with the time.
"""

import logging
import math
from collections.abc import Callable

from msgspec.structs import replace

from captiond.daemon.feed.feed import Feed, Position
from captiond.daemon.feed.feedback import CannotFollow
from captiond.daemon.outputs.mqtt.messages import ANNOUNCE_EVERY_S, Announcement, Fetch, History
from captiond.daemon.outputs.mqtt.translating import FetchTranslations, TranslationPage
from captiond.daemon.relay.translations import TranslationReplica
from captiond.protocol import Correction, Final, Lecture, Partial, Status, Translation

log = logging.getLogger("captiond")

ASK_AGAIN_S = 2.0
SILENCE_S = 3 * ANNOUNCE_EVERY_S + 1
PATIENCE_S = 5.0
# As long as a class may overrun.
OVERRUN_S = 600.0

NO_BROKER = Status("offline", "This server has lost its link to the rooms.")
NO_WORD = Status("offline", "The room's computer does not answer.")
NO_HISTORY = Status("lagging", "Waiting for earlier captions from the room's computer.")

Message = (
    Announcement | History | TranslationPage | Status | Partial | Final | Correction | Translation | Lecture
)
Request = Fetch | FetchTranslations | CannotFollow


class RoomReplica:
    """A room that never announces itself has no daemon to ask, so its finals pass as they come."""

    def __init__(self, room: str, relay: str, ask: Callable[[str, Request], None], now: float) -> None:
        self._relay, self._send, self._now = relay, ask, now
        self.feed, self._translations = self._new_feed(room)
        self.announced: Announcement | None = None
        # How many times we have been brought level with the room.
        self.levelled = 0
        self._status = Status("loading")
        self._heard_at = -math.inf
        self._linked = True
        self._asking: Fetch | None = None
        self._number = 0
        self._asked_at = self._waiting_since = now
        # The room's session, and how many of its corrections we have.
        self._corrected: tuple[str, int] | None = None
        # Whether the final after ours is sure to be of our lecture.
        self._on_track = False

    def covers(self, after: int | None) -> bool:
        """Tell whether we can serve a viewer who has read up to `after`, with no gap and no repeat."""
        return self.announced is None or (self.levelled > 0 and (after or 0) <= self.feed.last_seq)

    def is_level_with(self, viewer: Position) -> bool:
        """Tell whether we also know that the viewer's lecture is the current one."""
        lecture = self.feed.lecture.id if self.feed.lecture else None
        return self.announced is None or (self.covers(viewer.after) and viewer.lecture in (None, lecture))

    def take(
        self, message: Message, now: float, *, retained: bool = False, lecture: str | None = None
    ) -> None:
        """`lecture` is the one that the room says a caption is of."""
        self._now = now
        if lecture and self.feed.lecture and lecture != self.feed.lecture.id:
            self._on_track = False  # We have missed its beginning, and it may be another course's.
        if not retained and not (isinstance(message, Status) and message.state == "offline"):
            if self._asking and now - self._heard_at > SILENCE_S:
                self._waiting_since = now
            self._heard_at = now
        match message:
            case Announcement() if retained and self.announced and message.made < self.announced.made:
                pass  # A broker that restarts from an old save must not bring back an old access code.
            case Announcement():
                self._compare(message)
            case History():
                self._read(message)
            case TranslationPage():
                if self._asking is None:
                    self._translations.read(message)
            case Translation():
                self._translations.take(message)
            case Status():
                self._status = message
            case _ if self.announced is None:
                self._pass_on(message)
            case _:
                self._follow(message)
        self._show_status()

    def tick(self, now: float, *, linked: bool) -> None:
        self._now = now
        if linked and not self._linked:
            self._on_track = False
            self._waiting_since = now
            self._ask()
        self._linked = linked
        # A dead room is not asked again and again: it announces itself when it is back.
        if self._asking and now - self._asked_at > ASK_AGAIN_S and now - self._heard_at < SILENCE_S:
            self._asked_at = now
            self._send(self.feed.room, self._asking)
        if linked and now - self._heard_at < SILENCE_S:
            self._translations.tick(now)
        self._end_if_over()
        self._show_status()

    def refresh(self) -> None:
        """Find out whether the room is further on, unless that is being done."""
        if self._asking is None:
            self._ask()

    def _end_if_over(self) -> None:
        """A course's lecture is open to readers until it ends, which a room that has gone cannot tell us."""
        lecture, room = self.feed.lecture, self.announced
        if lecture is None or room is None or lecture.ended or not lecture.course:
            return
        if room.lecture.id != lecture.id or room.lecture.ended:
            over = self._asking is not None and self._now - self._waiting_since > PATIENCE_S
        else:
            ends = room.health.timetable.get("ends") if room.health else None
            left_s = max(0.0, ends - room.made) if isinstance(ends, int | float) else 0.0
            over = self._now - self._heard_at > left_s + OVERRUN_S
        if over:
            self.feed.publish(replace(lecture, ended=True))

    def _ask(self, after: int | None = None) -> None:
        """Without a count of the corrections that we trust, read the lecture again from its start."""
        if self.announced is None:
            return
        if after is None:
            after = self.feed.last_seq if self._corrected else 0
        if self._asking is None:
            self._waiting_since = self._now
        self._number += 1
        lecture = self.feed.lecture.id if self.feed.lecture else None
        self._asking, self._asked_at = Fetch(self._relay, self._number, lecture, after), self._now
        self._send(self.feed.room, self._asking)

    def _compare(self, room: Announcement) -> None:
        returned = (
            self._status.state == "offline" or not self.announced or self.announced.session != room.session
        )
        self._describe(room)
        if not self.feed.lecture or room.lecture.id != self.feed.lecture.id:
            self._on_track = False
        if self._asking is None and self._corrected != (room.session, room.corrections):
            self._corrected = None
        level = self._corrected and (room.lecture, room.last_seq) == (self.feed.lecture, self.feed.last_seq)
        if self._asking and returned:  # It was not there to hear the question.
            self._waiting_since = self._now
            self._ask()
        elif not (level and self._on_track):
            self.refresh()

    def _describe(self, room: Announcement) -> None:
        if self.announced is None:
            # We are about to fetch the whole lecture, which those who came before have partly read.
            self.feed.audience.dismiss(1013, "The room has been found.")
        self.announced, self._status = room, room.status
        _copy_details(room, self.feed)
        self._translations.follow(room.session)

    def _follow(self, event: Partial | Final | Correction | Lecture) -> None:
        feed = self.feed
        match event:
            case Correction():
                if self._corrected:
                    self._corrected = (self._corrected[0], self._corrected[1] + 1)
                self._correct(event)
            case Lecture() if feed.lecture and event.id == feed.lecture.id:
                self._enter(event)
            case Lecture() if self._on_track and not self._asking and event.first_seq == feed.last_seq + 1:
                self._enter(event)
            case Lecture():
                self._on_track = False
                self.refresh()
            case _ if self._on_track and event.seq == feed.last_seq + 1:
                feed.publish(event)
            case _ if event.seq > feed.last_seq:
                self.refresh()

    def _pass_on(self, event: Partial | Final | Correction | Lecture) -> None:
        if isinstance(event, Correction):
            self._correct(event)
        elif isinstance(event, Lecture):
            self._enter(event)
        elif event.seq > self.feed.last_seq:
            self.feed.publish(event)

    def _read(self, history: History) -> None:
        asked, room = self._asking, history.room
        if asked is None or history.number != asked.number:
            return None
        self._describe(room)
        if asked.after == 0:
            self._corrected = (room.session, room.corrections)
        if _contradicts(history, asked):
            self._start_again()
            return self._ask(0)
        reached = asked.after
        for event in history.events:
            if isinstance(event, Lecture):
                self._enter(event)
            else:
                self._merge(event)
                reached = event.seq
        self._on_track = False
        if history.more:
            self._waiting_since = self._now
            return self._ask(reached)
        self._enter(room.lecture)
        self.feed.last_seq = max(self.feed.last_seq, room.last_seq)
        if history.partial != self.feed.partial:
            self.feed.publish(history.partial or Partial(self.feed.last_seq + 1, "", 0))
        self._asking, self._on_track = None, True
        self.levelled += 1
        self._translations.start_again()
        if self._corrected != (room.session, room.corrections):
            self._corrected = None
            self._ask()
        elif self.feed.last_seq > room.last_seq:
            self._ask()  # Either a final overtook this answer, or the room has lost some.
        return None

    def _enter(self, lecture: Lecture) -> None:
        known = self.feed.lecture
        if (known is None or known.id != lecture.id) and lecture.first_seq <= self.feed.last_seq:
            self._start_again()
        elif known and known.id == lecture.id and known.ended and not lecture.ended:
            # We took it to be over, and so have kept its text from whoever came since.
            self.feed.audience.dismiss(1013, "The class goes on.")
        if lecture != self.feed.lecture:
            self.feed.publish(lecture)

    def _merge(self, final: Final) -> None:
        if final.seq > self.feed.last_seq:
            self.feed.publish(final)
        elif held := self.feed.final(final.seq):
            self._correct(Correction.of(final))
            if held != final:
                self.feed.remember(final)

    def _correct(self, correction: Correction) -> None:
        held = self.feed.final(correction.seq)
        if held and correction.revision > held.revision:
            self.feed.publish(correction)

    def _start_again(self) -> None:
        """The room's numbers have gone back, which viewers can only learn from a new `hello`."""
        old = self.feed
        self.feed, self._translations = self._new_feed(old.room)
        if self.announced:
            _copy_details(self.announced, self.feed)
            self._translations.follow(self.announced.session)
        self.feed.code, self.feed.status, self.levelled = old.code, old.status, 0
        old.audience.dismiss(1013, "The room has started again.")

    def _new_feed(self, room: str) -> tuple[Feed, TranslationReplica]:
        feed = Feed(room)
        feed.feedback.enabled = False
        feed.feedback.forward = lambda: self._send(room, CannotFollow())
        return feed, TranslationReplica(feed, self._relay, lambda fetch: self._send(room, fetch))

    def _show_status(self) -> None:
        status = self._status
        if not self._linked:
            status = NO_BROKER
        elif status.state != "offline" and self.announced:
            overdue = self._now - self._waiting_since > PATIENCE_S
            if self._now - self._heard_at > SILENCE_S and (self.levelled or overdue):
                status = NO_WORD
            elif self._asking and overdue:
                status = NO_HISTORY
            elif self._asking:
                return  # A status says "you are up to date", so it waits for the finals before it.
        if status != self.feed.status:
            if status is NO_HISTORY:
                log.warning(
                    "Room %s does not answer fetches; check the broker's access rules.", self.feed.room
                )
            self.feed.publish(status)


def _copy_details(room: Announcement, feed: Feed) -> None:
    feed.set_code_digest(room.code_digest)
    feed.set_title(room.title)
    feed.set_language(room.language)
    feed.set_translations(room.translations, room.lacking)
    feed.feedback.enabled = room.feedback
    feed.health = lambda: room.health


def _contradicts(history: History, asked: Fetch) -> bool:
    """Tell whether we hold finals that the room has not, or that are of a lecture whose start we missed."""
    if asked.lecture == history.room.lecture.id:
        return asked.after > history.room.last_seq
    lectures = (event for event in (*history.events, history.room.lecture) if isinstance(event, Lecture))
    return any(lecture.id != asked.lecture and 0 < lecture.first_seq <= asked.after for lecture in lectures)
