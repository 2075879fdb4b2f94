"""Text to tokens and back, for Marian and for T5."""

from collections.abc import Sequence
from typing import Protocol

import msgspec
from sentencepiece import SentencePieceProcessor

from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint
from captiond.models.translation.config import Config, MarianConfig

_SPACE = "\N{LOWER ONE EIGHTH BLOCK}"


class Tokenizer(Protocol):
    unknown: int

    def encode(self, text: str) -> list[int]:
        """Without the token that ends a text."""

    def encode_prefix(self, prefix: str) -> list[int]:
        """The tokens that ask for a language. Raises ModelError if the model lacks them."""

    def decode(self, tokens: Sequence[int]) -> str:
        """Without special and unknown tokens."""


def read_tokenizer(checkpoint: Checkpoint, config: Config) -> Tokenizer:
    return (MarianTokenizer if isinstance(config, MarianConfig) else T5Tokenizer)(checkpoint, config)


class MarianTokenizer:
    """Each language has a SentencePiece model. Their own numbers mean nothing: vocab.json numbers both."""

    def __init__(self, checkpoint: Checkpoint, config: Config) -> None:
        self._name = checkpoint.name
        self._source, self._target = (_read_pieces(checkpoint, name) for name in ("source.spm", "target.spm"))
        try:
            self._ids = msgspec.convert(checkpoint.json("vocab.json"), dict[str, int])
        except msgspec.ValidationError as error:
            raise _unusable(self._name, f"vocab.json: {error}") from None
        if "<unk>" not in self._ids or not all(0 <= id_ < config.vocab_size for id_ in self._ids.values()):
            raise _unusable(self._name, "vocab.json does not fit config.json")
        self.unknown = self._ids["<unk>"]
        self._pieces = [""] * config.vocab_size
        for piece, id_ in self._ids.items():
            if id_ not in (self.unknown, config.eos_token_id, config.pad_token_id) and not is_label(piece):
                self._pieces[id_] = piece

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(piece, self.unknown) for piece in self._source.encode(text, out_type=str)]

    def encode_prefix(self, prefix: str) -> list[int]:
        if prefix and prefix not in self._ids:
            raise _unusable(self._name, f"it lacks {prefix}")
        return [self._ids[prefix]] if prefix else []

    def decode(self, tokens: Sequence[int]) -> str:
        text: str = self._target.decode_pieces([piece for id_ in tokens if (piece := self._pieces[id_])])
        return text.replace(_SPACE, " ").strip()  # It leaves pieces of the source's model as they are.


class T5Tokenizer:
    """It reads spiece.model, since tokenizer.json would take seven times the memory."""

    def __init__(self, checkpoint: Checkpoint, config: Config) -> None:
        self._pieces = _read_pieces(checkpoint, "spiece.model")
        self.unknown: int = self._pieces.unk_id()
        if len(self._pieces) > config.vocab_size:
            raise _unusable(checkpoint.name, "spiece.model does not fit config.json")

    def encode(self, text: str) -> list[int]:
        return list(self._pieces.encode(text))

    def encode_prefix(self, prefix: str) -> list[int]:
        return self.encode(prefix)

    def decode(self, tokens: Sequence[int]) -> str:
        # The tokens past the last piece marked gaps in training.
        return str(self._pieces.decode([id_ for id_ in tokens if self.unknown != id_ < len(self._pieces)]))


def is_label(piece: str) -> bool:
    """A Marian model that writes several languages is told which by a first token such as `>>por<<`."""
    return piece.startswith(">>") and piece.endswith("<<")


def _read_pieces(checkpoint: Checkpoint, filename: str) -> SentencePieceProcessor:
    if not checkpoint.has(filename):
        raise ModelError(
            f"model {checkpoint.name} has no {filename}; add the file from the model that it was trained from"
        )
    try:
        return SentencePieceProcessor(model_file=str(checkpoint.folder / filename))
    except (OSError, RuntimeError, ValueError):
        raise _unusable(checkpoint.name, f"{filename} is damaged") from None


def _unusable(model: str, cause: str) -> ModelError:
    return ModelError(
        f"cannot use the tokenizer of model {model} ({cause}); download or copy the model again"
    )
