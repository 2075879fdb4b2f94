"""Reading and checking settings, with messages that name the key and the nearest right one."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import charset_normalizer
import msgspec

from captiond.errors import UsageError

MAX_FILE_BYTES = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PLAIN_WORDS = {
    "`int`": "a whole number",
    "`float`": "a number",
    "`str`": "text in quotes",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
}


class _Unknown(ValueError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError("it is over 1 MB")
        text = charset_normalizer.from_bytes(data, threshold=1, cp_isolation=_ENCODINGS).best()
        if text is None:
            raise ValueError("it is not text")
        return tomllib.loads(str(text))
    except OSError as error:
        raise UsageError(f"Cannot read the settings file {path}: {error.strerror}. Check --config.") from None
    except (ValueError, RuntimeError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. See captiond.example.toml.") from None


def check(
    table: Mapping[str, Any], kinds: Mapping[type, tuple[str, ...]], where: str, folder: Path
) -> dict[str, Any]:
    """Return the values of `table`, each as the type of the field of its name in one of `kinds`.

    Tables stay dictionaries, so that layers of settings can still be merged. Paths start from `folder`.
    No message repeats a value, since it may be a secret.
    """
    hints = {key: _hints(kind)[key] for kind, keys in kinds.items() for key in keys}
    try:
        return _table(table, hints, "", folder)
    except _Unknown as error:
        # In TOML, a key added at the end of the file lands in the last table.
        misplaced = f" `{error.key}` belongs above the first table." if error.key in hints else ""
        raise UsageError(f"{where}: {error}{misplaced}") from None
    except ValueError as error:
        raise UsageError(f"{where}: {error}") from None


def resolve(path: str | Path, folder: Path) -> Path:
    return folder / os.path.expanduser(path)  # noqa: PTH111 - Path.expanduser raises for an unknown user


def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _table(table: Mapping[str, Any], hints: Mapping[str, Any], prefix: str, folder: Path) -> dict[str, Any]:
    values = {}
    for written, value in table.items():
        key = written.replace("-", "_")  # As the flag is spelled.
        if key not in hints:
            raise _Unknown(key, f"there is no setting `{prefix}{written}`; {_nearest(key, hints)}")
        values[key] = _value(value, hints[key], prefix + key, folder)
    return values


def _value(value: Any, hint: Any, key: str, folder: Path) -> Any:
    if get_origin(hint) in (Union, UnionType):
        (hint,) = (choice for choice in get_args(hint) if choice is not NoneType)
    is_struct = isinstance(hint, type) and issubclass(hint, msgspec.Struct)
    if is_struct or get_origin(hint) is dict:
        if not isinstance(value, dict):
            raise ValueError(f"`{key}` must be a table, written [{key}].")
        if is_struct:
            return _table(
                value, {name: _hints(hint)[name] for name in hint.__struct_fields__}, f"{key}.", folder
            )
        names, entries = get_args(hint)
        return {
            _scalar(name, names, f"{key}.{name}"): _value(entry, entries, f"{key}.{name}", folder)
            for name, entry in value.items()
        }
    if get_origin(hint) is Literal and value not in get_args(hint):
        choices = get_args(hint)
        raise ValueError(f"`{key}` is one of {', '.join(choices)}; {_nearest(str(value), choices)}")
    if hint is Path:
        return resolve(value if isinstance(value, Path) else _scalar(value, str, key), folder)
    return _scalar(value, hint, key)


def _scalar(value: Any, hint: Any, key: str) -> Any:
    if isinstance(value, str) and "\0" in value:
        raise ValueError(f"`{key}` holds a null character.")
    try:
        return msgspec.convert(value, hint)
    except msgspec.ValidationError as error:
        wanted = get_args(hint)[1].description if get_origin(hint) is Annotated else None
        wanted = wanted or str(error).removeprefix("Expected ").replace(", got ", ", not ")
        wanted = re.sub(r"`\w+`", lambda found: _PLAIN_WORDS.get(found[0], found[0]), wanted)
        raise ValueError(f"`{key}` must be {wanted}.") from None


def _nearest(word: str, choices: Collection[str]) -> str:
    return f"the nearest is `{get_close_matches(word[:100].lower(), choices, n=1, cutoff=0)[0]}`."
