"""Who may do what, on a daemon and on a relay: Host and Origin, codes, tokens and commands."""

import hashlib
import re
import socket
from collections.abc import Awaitable, Callable, Iterable, Mapping
from enum import Enum, auto
from urllib.parse import urlsplit

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from captiond.daemon import commands
from captiond.daemon.addresses import is_loopback, parse_address
from captiond.daemon.courses.library import Library, NoSuchLecture
from captiond.daemon.courses.registry import Course, Courses
from captiond.daemon.feed.codes import Credential, Role, code_digest, plain_code, same_secret
from captiond.daemon.feed.feed import Feed
from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.web.guesses import GuessLimiter
from captiond.errors import UsageError
from captiond.protocol import Lecture

ON_A_RELAY = "This is a relay; the console and past lectures are on the room's computer."
SECRET_CHANGED = "This course's code or token has changed; ask for the new link."
_NOT_IN_CLASS = "A lecturer's token opens a room only during that course's class."

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::\d{1,5})?")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via")


class Who(Enum):
    """Who may use a route. The operator may use all but the last, and has no rights over a relay's rooms."""

    ANYONE = auto()
    # The room's code, this computer, or a presenter.
    READER = auto()
    # A reader for the current lecture, and a presenter for one that `?lecture=` names.
    LECTURE_READER = auto()
    # The lecturer whose class is in the room now.
    PRESENTER = auto()
    # The course's code, or its lecturer.
    STUDENT = auto()
    # The course's lecturer, at any time.
    LECTURER = auto()
    # The metrics token, or this computer.
    MONITOR = auto()
    OPERATOR = auto()
    # The API key, and nothing else; but a presenter if `?room=` names a room to caption into.
    API_CLIENT = auto()


class AccessControl:
    """`in_class(room, course)` tells whether that course may have the room now; a relay has none.

    A relay with no data folder has no `token` or `courses` either.
    """

    def __init__(
        self,
        settings: SiteSettings,
        token: str | None,
        courses: Courses | None = None,
        in_class: Callable[[str, str], bool] | None = None,
    ) -> None:
        self.settings = settings
        self._token, self._in_class = token, in_class
        self._courses: Mapping[str, Course] = {} if courses is None else courses
        name = socket.gethostname().lower()
        self._own_names = {"localhost", name, name.partition(".")[0] + ".local"}
        self.api_key: str | None = None
        # Apart, so that a meeting server with an old key cannot slow down the students at its address.
        self._guesses, self._key_guesses = GuessLimiter(), GuessLimiter()
        # By the digest of the token, so that the time of a look-up tells nothing of a token.
        self._lecturers: dict[bytes, Credential] = {}
        if courses is not None:
            courses.watchers.append(self._lecturers.clear)

    def check_site(self, request: HTTPConnection) -> None:
        """Refuse what a page from elsewhere makes a browser ask, directly or by pointing its name at us."""
        public = urlsplit((self.settings.public_url or "").lower())
        known = {*self._own_names, public.hostname, *map(str.lower, self.settings.allowed_hosts)}
        host = _host_name(request)
        if host not in known and parse_address(host) is None:
            raise HTTPException(403, "Unknown host name; set `public_url` or `allowed_hosts`.")
        if "Origin" in request.headers:
            own = [f"{scheme}://{_header(request, 'Host')}" for scheme in ("http", "https")]
            own += [f"{public.scheme}://{public.netloc}"] if public.netloc else []
            if _origin(_header(request, "Origin")) not in map(_origin, own):
                raise HTTPException(403, "Pages of other sites may not use this server.")

    async def admit(
        self, who: Who, request: HTTPConnection, find_feed: Callable[[HTTPConnection], Awaitable[Feed]]
    ) -> Credential:
        """Return what lets the request in, or raise `HTTPException`."""
        if who is Who.ANYONE:
            return Credential(Role.GUEST)
        if who is Who.API_CLIENT:
            return await self._admit_to_api(request, find_feed)
        if "room" in request.path_params:
            return await self._admit_to_room(who, request, find_feed)
        if "course" in request.path_params and request.path_params["course"] not in self._courses:
            raise HTTPException(404, "There is no such course here; check the link.")
        # A token is too long to guess, so staff never wait behind those who guess codes.
        if same_secret(_token(request), self._token):
            return Credential(Role.OPERATOR)
        if who is Who.MONITOR:
            return await self._admit_monitor(request)
        if who is Who.OPERATOR:
            raise await self._token_refusal(request, "This needs the operator's token, from the data folder.")
        return await self._admit_to_course(who, request, self._courses[request.path_params["course"]])

    def is_revoked(self, credential: Credential) -> bool:
        if credential.course is None:
            return False
        course = self._courses.get(credential.course)
        return course is None or credential.secret not in (course.code, course.token)

    def confirm(self, request: HTTPConnection) -> None:
        """Raise `HTTPException` if a request that was let in, such as an open socket, would not be now."""
        credential = credential_of(request)
        if self.is_revoked(credential):
            raise _unauthorised(SECRET_CHANGED)
        if credential.course and "room" in request.path_params and not self._presents(credential, request):
            raise HTTPException(403, _NOT_IN_CLASS)

    def confirm_api(self, request: HTTPConnection) -> None:
        credential = credential_of(request)
        if not self.api_key or (credential.role is Role.GUEST and credential.secret != self.api_key):
            raise _unauthorised("The API key has changed.")
        self.confirm(request)

    def is_local(self, request: HTTPConnection) -> bool:
        """Tell whether a request is from this computer, and not merely passed on by a proxy that runs here.

        A proxy need not say that it is one, so once there is a public URL no request counts as local.
        """
        proxied = self.settings.public_url or any(name in request.headers for name in _PROXY_HEADERS)
        return is_loopback(_peer(request)) and is_loopback(_host_name(request)) and not proxied

    async def _admit_to_room(
        self, who: Who, request: HTTPConnection, find_feed: Callable[[HTTPConnection], Awaitable[Feed]]
    ) -> Credential:
        if self._in_class and same_secret(_token(request), self._token):
            return Credential(Role.OPERATOR)
        lecturer = self._lecturer(request)
        if lecturer and self._presents(lecturer, request):
            return lecturer
        if who is Who.READER or (who is Who.LECTURE_READER and "lecture" not in request.query_params):
            feed = await find_feed(request)
            if self.is_local(request) and not self.settings.require_code:
                return Credential(Role.GUEST)
            if await self._has_code(request, feed.room, lambda code: _opens(feed, code)):
                return Credential(Role.READER)
            if not lecturer:
                raise _unauthorised("This room needs its current access code; ask the lecturer.")
        if self._in_class is None:
            raise HTTPException(404, ON_A_RELAY)
        if lecturer:
            raise HTTPException(403, _NOT_IN_CLASS)
        raise await self._token_refusal(request, "This needs the operator's token, from the data folder.")

    async def _admit_to_course(self, who: Who, request: HTTPConnection, course: Course) -> Credential:
        """Not even this computer gets in without a secret, since a lectern's is everybody's."""
        lecturer = self._lecturer(request)
        if lecturer and lecturer.course == course.id:
            return lecturer
        if who is Who.LECTURER:
            raise await self._token_refusal(request, "This needs the token of this course's lecturer.")
        student = Credential(Role.STUDENT, course.id, course.code)
        if await self._has_code(request, course.id, lambda code: same_secret(code, plain_code(course.code))):
            if self.is_revoked(student):  # It waited for its turn.
                raise _unauthorised(SECRET_CHANGED)
            return student
        if lecturer:
            raise HTTPException(403, "That is the token of another course.")
        raise _unauthorised("This course needs its current access code; ask the lecturer.")

    async def _admit_to_api(
        self, request: HTTPConnection, find_feed: Callable[[HTTPConnection], Awaitable[Feed]]
    ) -> Credential:
        if not self.api_key:
            raise HTTPException(404, "The speech APIs are off; set CAPTIOND_API_KEY to turn them on.")
        tokens = _api_tokens(request)
        if room := request.query_params.get("room"):
            request.path_params["room"] = room
            if presenter := self._presenter_among(tokens, request):
                await find_feed(request)
                return presenter
        await self._key_guesses.wait_for_turn(_peer(request), hash(tokens))
        if not any(same_secret(token, self.api_key) for token in tokens):
            self._key_guesses.count_wrong(_peer(request), hash(tokens))
            raise _unauthorised(
                "The API key is missing or wrong; send it as a bearer token, or as `?token=`."
            )
        if room:
            raise HTTPException(403, "To caption into a room, add its lecturer's or operator's `room_token`.")
        return Credential(Role.GUEST, secret=self.api_key)

    def _presenter_among(self, tokens: Iterable[str], request: HTTPConnection) -> Credential | None:
        for token in tokens:
            if same_secret(token, self._token):
                return Credential(Role.OPERATOR)
            if lecturer := self._lecturer_with(token):
                if not self._presents(lecturer, request):
                    raise HTTPException(403, _NOT_IN_CLASS)
                return lecturer
        return None

    async def _admit_monitor(self, request: HTTPConnection) -> Credential:
        if self.is_local(request) or same_secret(_token(request), self.settings.metrics_token):
            return Credential(Role.GUEST)
        if not (self._token or self.settings.metrics_token):
            raise HTTPException(404, "To read this relay's metrics from here, set `metrics_token`.")
        raise await self._token_refusal(request, "This needs the `metrics_token`, or the operator's token.")

    def _lecturer(self, request: HTTPConnection) -> Credential | None:
        return self._lecturer_with(_token(request))

    def _lecturer_with(self, token: str) -> Credential | None:
        if not self._lecturers:
            for course in self._courses.values():
                self._lecturers[_digest(course.token)] = Credential(Role.LECTURER, course.id, course.token)
        return self._lecturers.get(_digest(token)) if token else None

    def _presents(self, lecturer: Credential, request: HTTPConnection) -> bool:
        return bool(self._in_class and self._in_class(request.path_params["room"], lecturer.course or ""))

    async def _has_code(self, request: HTTPConnection, place: str, opens: Callable[[str], bool]) -> bool:
        code = plain_code(request.query_params.get("code", ""))
        if not code and (not _token(request) or self._lecturer(request)):
            return False
        guess = hash((place, code, _token(request)))
        await self._guesses.wait_for_turn(_peer(request), guess)
        if opens(code):
            return True
        self._guesses.count_wrong(_peer(request), guess)
        return False

    async def _token_refusal(self, request: HTTPConnection, reason: str) -> HTTPException:
        if self._lecturer(request):
            return HTTPException(403, reason)
        if token := _token(request):
            await self._guesses.wait_for_turn(_peer(request), hash(token))
            self._guesses.count_wrong(_peer(request), hash(token))
        return _unauthorised(reason)


def credential_of(request: HTTPConnection) -> Credential:
    credential: Credential = request.state.credential
    return credential


def check_live(credential: Credential, lecture: Lecture | None) -> None:
    """Raise unless the credential opens this, a room's current lecture."""
    if not credential.may_read(lecture):
        raise HTTPException(404, "That class is over. Its transcript is at the link of its course.")


def check_stored(credential: Credential, course: str | None, *, held: bool) -> None:
    """Raise unless the credential opens a stored lecture of `course`, and do not show that it exists."""
    if credential.role is not Role.OPERATOR and (
        course is None or course != credential.course or (held and not credential.is_staff)
    ):
        raise NoSuchLecture


async def permitted(
    credential: Credential, command: commands.Command, current: Callable[[], Lecture], library: Library
) -> commands.Command:
    """Return the command as one who has the console may give it, or raise `UsageError`.

    A command that is not named here is the operator's alone.
    """
    if credential.role is Role.OPERATOR:
        return command
    own = credential.course
    match command:
        case commands.StartLecture():
            if command.course not in (None, own):
                raise UsageError("A lecturer's token starts only that course's lectures.")
            return replace(command, course=own)
        case commands.Pause() | commands.Resume() | commands.ExtendClass():
            pass
        case commands.AddMeeting() | commands.RemoveMeeting():
            pass
        case commands.RenameLecture() | commands.DeleteLecture() | commands.HoldLecture():
            # Named now, since another may be current by the time that the command has its turn.
            lecture = current().id if command.lecture is None else command.lecture
            course = current().course if lecture == current().id else (await library.summary(lecture)).course
            check_stored(credential, course, held=False)
            return replace(command, lecture=lecture)
        case commands.Editing(None):
            pass
        case (
            commands.EndLecture()
            | commands.Correct()
            | commands.Editing()
            | commands.NameSpeaker()
            | commands.Note()
        ):
            if current().course != own:
                raise UsageError("The room's last lecture is not of your course. Start your own.")
        case commands.SetGlossary() | commands.AddTerm():
            if current().course != own or current().ended:  # It would be the room's own glossary.
                raise UsageError("Between lectures, change the glossary on the page of your course.")
        case _:
            raise UsageError("That needs the operator's token.")
    return command


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


def _opens(feed: Feed, code: str) -> bool:
    """A relay has only a digest. It learns the code, for the join page, from the first reader who has it."""
    if feed.code is None and feed.code_digest and same_secret(code_digest(feed.room, code), feed.code_digest):
        feed.code = code
    return same_secret(code, plain_code(feed.code or ""))


def _unauthorised(reason: str) -> HTTPException:
    return HTTPException(401, reason, {"WWW-Authenticate": "Bearer"})


def _token(request: HTTPConnection) -> str:
    """A browser cannot add a header to a WebSocket, so it offers the token as a subprotocol."""
    scheme, _, value = _header(request, "Authorization").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    offered: list[str] = request.scope.get("subprotocols", [])
    return next((name.removeprefix("bearer.") for name in offered if name.startswith("bearer.")), "")


def _api_tokens(request: HTTPConnection) -> tuple[str, ...]:
    """Meeting servers can be given only a URL, and Deepgram's browser clients offer "token" and the key."""
    scheme, _, value = _header(request, "Authorization").partition(" ")
    offered: list[str] = request.scope.get("subprotocols", [])
    found = [
        value.strip() if scheme.lower() == "token" else _token(request),
        *(offered[1:2] if offered[:1] in (["token"], ["bearer"]) else ()),
        # No key has a space, so that was a plus sign.
        *(request.query_params.get(name, "").replace(" ", "+") for name in ("token", "room_token")),
    ]
    return tuple(filter(None, found))


def _header(request: HTTPConnection, name: str) -> str:
    """All of its values, so that a second one cannot hide behind the first."""
    return ",".join(request.headers.getlist(name))


def _peer(request: HTTPConnection) -> str:
    return request.client.host if request.client else ""


def _host_name(request: HTTPConnection) -> str:
    found = _HOST.fullmatch(_header(request, "Host").lower())
    return (found[1] or found[2]) if found else ""


def _origin(origin: str) -> str:
    origin = origin.lower()
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")
