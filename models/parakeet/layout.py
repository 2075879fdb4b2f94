"""What the readers of the checkpoint layouts share."""

from typing import Annotated, Any, TypeVar

import msgspec

from captiond.errors import ModelError

# Far above every published model, and low enough that a damaged file cannot exhaust memory.
Count = Annotated[int, msgspec.Meta(ge=1, le=256)]
Size = Annotated[int, msgspec.Meta(ge=1, le=1 << 18)]
Index = Annotated[int, msgspec.Meta(ge=0, le=1 << 18)]
Frames = Annotated[int, msgspec.Meta(ge=0, le=256)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]

T = TypeVar("T")


def unsupported(model: str, cause: str) -> ModelError:
    return ModelError(
        f"model {model} is not supported: {cause}; use a published Parakeet or Nemotron model, "
        "or download this one again"
    )


def parse(model: str, filename: str, content: Any, kind: type[T]) -> T:
    """Settings that change the arithmetic are typed by the values we implement; the rest are ignored."""
    try:
        return msgspec.convert(content, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise unsupported(model, f"in {filename}, {error}") from None
