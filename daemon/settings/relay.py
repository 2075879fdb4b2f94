"""What a relay is told to do: flags and CAPTIOND_* variables over a TOML file over the defaults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from captiond.daemon.outputs.mqtt.settings import MqttSettings, merge_layers, nest_flags
from captiond.daemon.settings.site import ROOM_NAME, SiteSettings
from captiond.daemon.settings.validation import Layer, fields_of, read_toml
from captiond.errors import UsageError

_Names = Annotated[
    tuple[Annotated[str, Meta(pattern=ROOM_NAME)], ...], Meta(description="a list of rooms' names")
]


class RelaySettings(SiteSettings, frozen=True, kw_only=True):
    mqtt: MqttSettings
    follow: _Names = ()
    data_dir: Path | None = None


def load_relay_settings(config: Path | None, flags: Mapping[str, Any]) -> RelaySettings:
    """`flags` has the file's keys, those of `[mqtt]` as mqtt_KEY; None means "not given".

    Raises:
        UsageError: The file cannot be read, or a key or value is wrong.
    """
    keys = fields_of(RelaySettings) | {"mqtt": dict}
    given = Layer(None, keys).check(
        nest_flags({key: value for key, value in flags.items() if value is not None})
    )
    written = Layer(config, keys).check(read_toml(config)) if config else {}
    mqtt = merge_layers(written, given)
    if mqtt is None:
        raise UsageError("A relay needs a broker to follow; give --mqtt mqtt://HOST:PORT.")
    values: dict[str, Any] = written | given | {"mqtt": mqtt}
    try:
        return RelaySettings(**values)
    except ValueError as error:
        raise UsageError(f"{error}.") from None
