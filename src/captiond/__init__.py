"""Live classroom captions, recognised on your own computer. See docs/programmers/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from captiond.decoder.config import Beam, Greedy
    from captiond.streaming.model import Model, from_pretrained
    from captiond.streaming.stream import Stream
    from captiond.streaming.text.sentences import (
        DecodingConfig,
        Sentence,
        SentenceConfig,
        Token,
        Transcription,
    )

__all__ = [
    "Beam",
    "DecodingConfig",
    "Greedy",
    "Model",
    "Sentence",
    "SentenceConfig",
    "Stream",
    "Token",
    "Transcription",
    "from_pretrained",
]

_HOMES = ("decoder.config", "streaming.text.sentences", "streaming.stream", "streaming.model")


def __getattr__(name: str) -> object:
    # Imported on first use, so that clients and relays do not pay for the recogniser.
    if name in __all__:
        for home in _HOMES:
            if (found := getattr(import_module(f"captiond.{home}"), name, None)) is not None:
                return found
    raise AttributeError(f"module 'captiond' has no attribute {name!r}")
