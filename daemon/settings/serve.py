"""What the daemon is told to do: flags and CAPTIOND_* variables over a TOML file over the defaults."""

import dataclasses
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace
from platformdirs import user_data_path

from captiond.daemon.audio.inputs import REMOTE, Input, plan_inputs
from captiond.daemon.audio.sources import is_file
from captiond.daemon.feed.translations import matching
from captiond.daemon.outputs.meetings.links import MeetingSettings, check_meetings
from captiond.daemon.outputs.mqtt.settings import MqttSettings, merge_layers, nest_flags
from captiond.daemon.settings.site import ROOM_NAME, TIMETABLE_URL, SiteSettings
from captiond.daemon.settings.validation import Layer, fields_of, read_toml
from captiond.errors import UsageError
from captiond.streaming.microphones.names import parse_speakers
from captiond.streaming.options import Demand, RecognitionOptions

_NAME_RULE = "up to 64 letters, digits, dots, dashes or _"
_Name = Annotated[str, Meta(pattern=ROOM_NAME, description=_NAME_RULE)]
_Code = Annotated[str, Meta(pattern=r"^([A-Za-z0-9][ -]?){6,64}\Z", description="6 to 64 letters or digits")]
_Days = Annotated[float, Meta(ge=0, le=36_500)]
_Title = Annotated[str, Meta(min_length=1, max_length=200)]
_Language = Annotated[str, Meta(pattern=r"^[a-z]{2,3}-[A-Za-z]{2,4}\Z", description='like "en-US"')]
_Meetings = Annotated[
    tuple[str | MeetingSettings, ...],
    Meta(description='a list of links, each in quotes or like {url = "LINK", language = "de"}'),
]
_ApiKey = Annotated[
    str, Meta(pattern=r"^[!-~]{0,200}\Z", description="up to 200 ASCII characters, with no space")
]
_Spoken = Annotated[
    str,
    Meta(
        pattern=r"^(auto|[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3})\Z",
        description='like "de", "pt-BR" or "auto"',
    ),
]
_Speakers = Annotated[
    tuple[str, ...] | dict[str, str],
    Meta(description='a list like ["1=Lecturer"], or a table like { 1 = "Lecturer" }'),
]


class RoomSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    title: Annotated[str, Meta(max_length=200)] = ""
    input: str = "mic"
    channel: Annotated[int, Meta(ge=1)] | None = None
    track: Annotated[int, Meta(ge=1)] | None = None
    speaker: tuple[str, ...] = ()
    glossary: Path | None = None
    code: _Code | None = None
    meetings: _Meetings = ()
    meeting_language: _Language | None = None
    language: _Spoken | None = None
    location: str | tuple[str, ...] = ()

    def inputs(self, chosen: str | None = None) -> list[Input]:
        """What the room listens to, with the input that was `chosen` on the console in place of its own."""
        return plan_inputs(self.input, self.channel, self.track, self.speaker, chosen)


class CourseSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    title: Annotated[str, Meta(max_length=200)] = ""
    language: _Spoken | None = None
    glossary: Path | None = None
    keep_days: _Days | None = None
    hold: bool = False


class Settings(SiteSettings, frozen=True, kw_only=True):
    data_dir: Path = field(default_factory=lambda: user_data_path("captiond"))
    store: bool = True
    keep_days: _Days = 30.0
    lecture_break: Annotated[float, Meta(gt=0)] = 90.0
    max_lag: Annotated[float, Meta(ge=3, le=3600)] = 6.0
    mqtt: MqttSettings | None = None
    rooms: dict[_Name, RoomSettings] = field(default_factory=dict)
    recognition: RecognitionOptions = RecognitionOptions()
    speaker_model: Annotated[str, Meta(min_length=1)] | None = None
    sounds: bool = True
    translate: str | tuple[str, ...] = ()
    translation_model: Annotated[str, Meta(min_length=1)] | None = None
    api_key: _ApiKey | None = None
    api_max_sockets: Annotated[int, Meta(ge=1)] = 100
    api_max_uploads: Annotated[int, Meta(ge=1)] = 16
    api_upload_mb: Annotated[float, Meta(gt=0)] = 250.0
    api_upload_minutes: Annotated[float, Meta(gt=0)] = 240.0
    timetable: Annotated[str, Meta(min_length=1)] | None = None
    course_pattern: str | None = None
    courses: dict[_Title, CourseSettings] = field(default_factory=dict)

    @property
    def demand(self) -> Demand:
        languages = [room.language for room in self.rooms.values()]
        languages += [course.language for course in self.courses.values() if course.language]
        return Demand(len(self.rooms), tuple(languages))

    @property
    def translations(self) -> list[str]:
        return _codes(self.translate)


# At the top level, `language` is the recogniser's: the default of every room, and so of none in particular.
_ROOM_KEYS = tuple(key for key in RoomSettings.__struct_fields__ if key != "language")
_RECOGNITION_KEYS = tuple(f.name for f in dataclasses.fields(RecognitionOptions) if f.name not in _ROOM_KEYS)
_OWN_KEYS = tuple(key for key in Settings.__struct_fields__ if key != "recognition")
_ROOM_TABLE = fields_of(RoomSettings) | {"speaker": _Speakers}
# The top level of the file is flat, like the flags.
_TOP_LEVEL = {
    **fields_of(Settings, _OWN_KEYS),
    **fields_of(RoomSettings, _ROOM_KEYS),
    **fields_of(RecognitionOptions, _RECOGNITION_KEYS),
    "lan": bool,
    "room": _Name,
    "no_room": bool,
    "speaker": _Speakers,
    # Tables stay dictionaries, so that layers of settings can still be merged.
    "mqtt": dict,
    "courses": Annotated[dict[_Title, dict[str, Any]], Meta(description="tables like [courses.CS101]")],
    "rooms": Annotated[
        dict[_Name, dict[str, Any]], Meta(description=f"tables like [rooms.hall], named by {_NAME_RULE}")
    ],
}


def load_settings(config: Path | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """Return the settings in force. `flags` has the file's top-level keys; None means "not given".

    Raises:
        UsageError: The file cannot be read, or a key or value is wrong.
    """
    given = {key: value for key, value in (flags or {}).items() if value is not None}
    given = _layer(nest_flags(given), None)
    written = _layer(read_toml(config), config) if config else {}
    merged: dict[str, Any] = written | given | {"mqtt": merge_layers(written, given)}
    for code in merged["mqtt"].translate if merged["mqtt"] else ():
        if not matching(code, _codes(merged.get("translate", ()))):
            raise UsageError(f"`mqtt.translate` has {code[:40]!r}, which `translate` lacks; add it there.")
    if merged.get("no_room"):
        _check_no_room(merged)
        rooms, glossary = {}, merged.get("glossary")
    else:
        rooms = _rooms(merged.get("rooms", {}), merged.get("room"), written, given)
        glossary = next((room.glossary for room in rooms.values() if room.glossary), None)
    try:
        recognition = RecognitionOptions(**_pick(merged, _RECOGNITION_KEYS), glossary=glossary)
        recognition.search()  # It raises for choices that contradict each other.
        return Settings(**_pick(merged | {"rooms": rooms}, _OWN_KEYS), recognition=recognition)
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def reloaded(running: Settings, new: Settings) -> tuple[Settings, list[str]]:
    """Return the part of `new` that can take effect now, and the keys that changed but need a restart."""
    keys = ["host", "port", "data_dir", "store", "speaker_model", "sounds", "translate", "translation_model"]
    if bool(running.tls_cert) != bool(new.tls_cert):
        keys += ["tls_cert", "tls_key"]
    late = [key for key in keys if getattr(running, key) != getattr(new, key)]
    late += [
        key for key in _RECOGNITION_KEYS if getattr(running.recognition, key) != getattr(new.recognition, key)
    ]
    if bool(running.rooms) != bool(new.rooms):
        keys, late = [*keys, "rooms"], [*late, "no_room"]
    return replace(new, **{key: getattr(running, key) for key in [*keys, "recognition"]}), late


def _layer(table: dict[str, Any], file: Path | None) -> dict[str, Any]:
    """Check one source of settings, and return its values with their types and with whole paths."""
    layer = Layer(file, _TOP_LEVEL)
    values = layer.check(table)
    rooms = values.get("rooms", {})
    for name, room in rooms.items():
        rooms[name] = layer.check(room, _ROOM_TABLE, f"rooms.{name}.")
    for name, course in values.get("courses", {}).items():
        values["courses"][name] = CourseSettings(
            **layer.check(course, fields_of(CourseSettings), f"courses.{name}.")
        )
    if "timetable" in values and not re.match(TIMETABLE_URL, values["timetable"]):
        values["timetable"] = str(layer.resolve(values["timetable"]).absolute())
    try:
        re.compile(values.get("course_pattern", ""))
    except re.error as error:
        raise UsageError(f"`course_pattern` is not a regular expression: {error}.") from None
    if "lan" in values:
        values.setdefault("host", "0.0.0.0" if values.pop("lan") else "127.0.0.1")
    for room in (values, *rooms.values()):
        if room.get("input", REMOTE) != REMOTE and is_file(room["input"]):
            room["input"] = str(layer.resolve(room["input"]))
        if "speaker" in room:
            room["speaker"] = _speakers(room["speaker"], room.get("channel"), layer)
    # A hub id looks like a relative path, so it is one only if something is there.
    for key in ("model", "second_pass", "speaker_model", "translation_model"):
        if (model := values.get(key)) and file and os.path.exists(layer.resolve(model)):  # noqa: PTH110
            values[key] = str(layer.resolve(model))
    return values


def _check_no_room(values: Mapping[str, Any]) -> None:
    if not values.get("api_key"):
        raise UsageError(
            "With no room there are only the speech APIs, which need a key; set CAPTIOND_API_KEY."
        )
    for key in ("room", "rooms", "timetable", "translate", *_ROOM_KEYS):
        if values.get(key) and key != "glossary":
            raise UsageError(f"`{key}` needs a room; leave out either that or `no_room`.")


def _speakers(
    written: tuple[str, ...] | dict[str, str], channel: int | None, layer: Layer
) -> tuple[str, ...]:
    """Return them as the flag has them, with whole paths."""
    names = parse_speakers(map("=".join, written.items()) if isinstance(written, dict) else written, channel)
    devices = {layer.resolve(key) if is_file(key) else key: name for key, name in names.devices.items()}
    return tuple(f"{key}={name}" for key, name in (*names.channels.items(), *devices.items()))


def _rooms(
    tables: dict[str, dict[str, Any]], chosen: str | None, written: dict[str, Any], given: dict[str, Any]
) -> dict[str, RoomSettings]:
    """The file's top level gives every room its defaults; flags apply to the one room that is meant."""
    flags = _pick(given, _ROOM_KEYS)
    if chosen is None and len(tables) > 1 and "main" not in tables and flags:
        raise UsageError(f"--{next(iter(flags))} could be for any of {', '.join(tables)}; add --room.")
    chosen = chosen or ("main" if "main" in tables else next(iter(tables), "main"))
    rooms = {
        name: RoomSettings(**_pick(written, _ROOM_KEYS) | table | (flags if name == chosen else {}))
        for name, table in (tables | {chosen: tables.get(chosen, {})}).items()
    }
    if sum(each.name == "-" for room in rooms.values() for each in room.inputs()) > 1:
        raise UsageError("Only one room can read standard input; give the others an `input` of their own.")
    if len(rooms) > 1 and "code" in written:
        raise UsageError("One `code` would open every room; move it into a [rooms.NAME] table.")
    if len(rooms) > 1 and written.get("location"):
        raise UsageError(
            "Every room would take the classes of this `location`; move it into a [rooms.NAME] table."
        )
    if len(rooms) > 1 and written.get("meetings"):
        raise UsageError("Every room would speak in these `meetings`; move them into a [rooms.NAME] table.")
    offered = _codes((written | given).get("translate", ()))
    for name, room in rooms.items():
        check_meetings(name, room.meetings, offered)
    return rooms


def _codes(translate: str | tuple[str, ...]) -> list[str]:
    return (translate if isinstance(translate, str) else ",".join(translate)).replace(",", " ").split()


def _pick(values: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: values[key] for key in keys if key in values}
