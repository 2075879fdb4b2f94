"""The flags that commands lay over a settings file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from cyclopts import Parameter

from captiond.streaming.options import RecognitionOptions


@dataclass(frozen=True)
class _Remembering(RecognitionOptions):
    # `--model auto` must override the file's model, and no `--model` must not, though both read "auto".
    __doc__ = RecognitionOptions.__doc__

    def __new__(cls, **flags: Any) -> Self:
        self = super().__new__(cls)
        vars(self)["given"] = flags
        return self


RecognitionFlags = Annotated[_Remembering | None, Parameter(name="*")]


def given(flags: RecognitionOptions | None) -> dict[str, Any]:
    """Return only those that the user gave, on the command line or in the environment."""
    return dict(vars(flags)["given"]) if flags else {}


@dataclass(frozen=True, kw_only=True)
class _Settings:
    """Each but `config` is a top-level key of the settings file.

    Attributes:
        input: "mic" (the default), a device's name, a file, "remote" for the console's microphone, or - for
            raw 16 kHz mono s16le on standard input.
        channel: The device's channel, from 1. By default, the one that carries the speech.
        track: The sound track, from 1, of a file that has several. By default, its main one.
        speaker: CHANNEL=NAME, such as 1=Lecturer: who speaks into a channel of the input. DEVICE=NAME
            adds a device. Repeat it for each.
        speaker_model: Tell voices apart with this ONNX speaker model: a Hugging Face id or a file.
        sounds: Whether to caption music, applause and the like; they are by default.
        translate: The languages that readers may have captions translated into, such as de,fr.
        translation_model: Translate with this Hugging Face id or folder, instead of one for each pair.
        room: The room's name in links; "main" by default.
        no_room: Open no room and no microphone, and serve only the speech APIs.
        api_key: Turn on the Vosk, OpenAI and Deepgram APIs with this key. Other users can see a flag, so
            prefer the variable.
        lan: Let the local network in, and print the students' link and QR code.
        host: The address to listen on; 127.0.0.1 by default.
        port: The port to listen on; 8765 by default.
        config: A TOML settings file. Flags and CAPTIOND_* variables override it.
        data_dir: Where transcripts, access codes and the operator's token are kept.
        store: Whether to keep transcripts on disk; they are by default.
        keep_days: Delete transcripts after this many days; 30 by default, and 0 for never.
        require_code: Ask for the access code even on this computer.
        public_url: The address that readers use, if it is a proxy's or a certificate's.
        tls_cert: Serve HTTPS with this PEM certificate chain.
        tls_key: The certificate's private key, if it is in a file of its own.
        timetable: Listen only during the classes in this iCalendar file or URL.
        course_pattern: A regular expression that finds the course in a class's summary.
        max_lag: Seconds that recognition may fall behind before audio is skipped; 6 by default.
        mqtt: Also publish to this broker: mqtt://HOST:PORT, or mqtts:// for TLS.
        mqtt_username: The name to log in to the broker with.
        mqtt_password: Its password. Other users can see a flag, so prefer the variable.
        mqtt_ca: Trust this PEM certificate authority for mqtts://, instead of the system's.
    """

    input: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    channel: int | None = None
    track: int | None = None
    speaker: Annotated[list[str] | None, Parameter(negative=())] = None
    speaker_model: str | None = None
    sounds: Annotated[bool | None, Parameter(negative="--no-sounds")] = None
    translate: str | None = None
    translation_model: str | None = None
    room: str | None = None
    no_room: Annotated[bool | None, Parameter(negative=())] = None
    api_key: str | None = None
    lan: bool | None = None
    host: str | None = None
    port: int | None = None
    config: Path | None = None
    data_dir: Path | None = None
    store: Annotated[bool | None, Parameter(negative="--no-store")] = None
    keep_days: float | None = None
    require_code: bool | None = None
    public_url: str | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    timetable: str | None = None
    course_pattern: str | None = None
    max_lag: float | None = None
    mqtt: str | None = None
    mqtt_username: str | None = None
    mqtt_password: str | None = None
    mqtt_ca: Path | None = None


SettingsFlags = Annotated[_Settings | None, Parameter(name="*")]


def layers(settings: SettingsFlags, recognition: RecognitionFlags) -> tuple[Path | None, dict[str, Any]]:
    """Return the arguments of `load_settings`: the file, and the flags to lay over it."""
    flags = vars(settings or _Settings()) | given(recognition)
    return flags.pop("config"), flags
