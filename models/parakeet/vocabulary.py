"""A checkpoint's pieces as text."""

import re
from collections.abc import Sequence

from captiond.decoder.types import Alphabet
from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint
from captiond.models.parakeet.layout import unsupported

# Such as <unk>, <en-US>, <|nospeech|> and <EOU>, which the model may emit but nobody said.
_MARKER = re.compile(r"<[^<>\s]+>")
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


def read_pieces(checkpoint: Checkpoint, size: int, blank: int) -> list[str]:
    """The first `size` pieces of tokenizer.json. Its own `<pad>` and `<blank>` may lie past them."""
    from tokenizers import Tokenizer

    if blank >= size:
        raise unsupported(checkpoint.name, f"its blank ({blank}) is not among its {size} tokens")
    try:
        tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json")).compile()
    except Exception as error:  # noqa: BLE001 - the library raises no narrower class.
        raise ModelError(
            f"cannot read tokenizer.json of {checkpoint.name} ({str(error)[:200]!r}); "
            "download or copy the model again, with all its files"
        ) from None
    pieces = ["" if index == blank else tokenizer.id_to_token(index) for index in range(size)]
    if None in pieces or tokenizer.get_vocab_size(with_added_tokens=False) > size + 2:
        raise unsupported(checkpoint.name, f"tokenizer.json does not hold the {size} tokens of config.json")
    return [piece or "" for piece in pieces]


def make_alphabet(pieces: Sequence[str], blank: int) -> Alphabet:
    texts = ["" if _MARKER.fullmatch(piece.lstrip("▁")) else piece.replace("▁", " ") for piece in pieces]
    fallback = {index: int(found[1], 16) for index, found in enumerate(map(_BYTE.fullmatch, pieces)) if found}
    for index, byte in fallback.items():
        texts[index] = "\N{REPLACEMENT CHARACTER}" if byte > 0x7F else chr(byte) * chr(byte).isprintable()
    texts[blank] = ""
    return Alphabet(tuple(texts), blank, {index: byte for index, byte in fallback.items() if byte > 0x7F})
