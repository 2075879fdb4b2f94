"""Reading settings, and putting msgspec's complaints about them into plain words."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec

from captiond.daemon.outputs.mqtt.settings import MqttSettings
from captiond.errors import UsageError
from captiond.text_encoding import decode_text

MAX_FILE_BYTES = 1 << 20
_PLAIN_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError("it is over 1 MB")
        return tomllib.loads(decode_text(data).text)
    except OSError as error:
        raise UsageError(f"Cannot read the settings file {path}: {error.strerror}. Check --config.") from None
    except (ValueError, RuntimeError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. See captiond.example.toml.") from None


def fields_of(kind: type, keys: Collection[str] | None = None) -> dict[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    return {key: hint for key, hint in hints.items() if keys is None or key in keys}


class Layer:
    """One source of settings: a file, from whose folder its paths start, or else the flags."""

    def __init__(self, file: Path | None, top_level: Mapping[str, Any]) -> None:
        self._name = str(file or "The flags and CAPTIOND_* variables")
        self._folder = file.absolute().parent if file else Path()
        self._top_level = top_level

    def check(
        self, table: Mapping[str, Any], fields: Mapping[str, Any] | None = None, prefix: str = ""
    ) -> dict[str, Any]:
        """Convert the keys that are given, to the types of `fields` or else of the top level's.

        No message repeats a value, since it may be a secret.
        """
        fields = fields or self._top_level
        values: dict[str, Any] = {}
        for written, value in table.items():
            key = written.replace("-", "_")  # As the flag is spelled.
            if key not in fields:
                # In TOML, a key added at the end of the file lands in the last table.
                above = f" `{key}` belongs above the first table." if key in self._top_level else ""
                raise self._error(f"there is no setting `{prefix}{written}`; {_nearest(key, fields)}{above}")
            if isinstance(value, str) and "\0" in value:
                raise self._error(f"`{prefix}{key}` holds a null character.")
            try:
                converted = msgspec.convert(value, fields[key], dec_hook=_as_path)
            except msgspec.ValidationError as error:
                raise self._error(f"`{prefix}{key}` must be {_wanted(fields[key], value, error)}") from None
            values[key] = self.resolve(converted) if isinstance(converted, Path) else converted
        if "mqtt" in values:
            values["mqtt"] = self.check(values["mqtt"], fields_of(MqttSettings), "mqtt.")
        return values

    def resolve(self, path: str | Path) -> Path:
        return self._folder / os.path.expanduser(path)  # noqa: PTH111 - Path's raises for an unknown user

    def _error(self, message: str) -> UsageError:
        return UsageError(f"{self._name}: {message}")


def _as_path(_: type, value: Any) -> Path:
    if not isinstance(value, str | Path):
        raise TypeError("a path in quotes")
    return Path(value)


def _wanted(hint: Any, value: object, error: msgspec.ValidationError) -> str:
    for choice in (hint, *get_args(hint)):  # The second are for `X | None`.
        if get_origin(choice) is Literal:
            return f"one of {', '.join(get_args(choice))}; {_nearest(str(value), get_args(choice))}"
        if description := getattr(getattr(choice, "__metadata__", [None])[0], "description", None):
            return f"{description}."
    text = str(error).removeprefix("Expected ").partition(" - at ")[0].replace(", got ", ", not ")
    return re.sub(r"`(\w+)( \| null)?`", lambda found: _PLAIN_WORDS.get(found[1], found[1]), text) + "."


def _nearest(word: str, choices: Collection[str]) -> str:
    return f"the nearest is `{get_close_matches(word[:100].lower(), choices, n=1, cutoff=0)[0]}`."
