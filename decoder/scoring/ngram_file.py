"""Opens KenLM files. The only file access in the decoder: KenLM reads models, but cannot list their words."""

import gzip
import itertools
import mmap
import re
import shutil
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from captiond.errors import ModelError

if TYPE_CHECKING:
    import kenlm

GZIP_MAGIC = b"\x1f\x8b"
BINARY_MAGIC = b"mmap lm "


def has_kenlm() -> bool:
    """Whether KenLM is installed, as language models require."""
    try:
        import kenlm  # noqa: F401
    except ImportError:
        return False
    return True


@dataclass(frozen=True)
class NgramFile:
    """A loaded model.

    Attributes:
        words: Its vocabulary, without `<unk>`.
        backed_off: The words that an ARPA file gives a back-off weight; empty for a binary file.
    """

    model: "kenlm.Model"
    words: list[str]
    backed_off: list[str]

    def opening(self, *, sentence: bool) -> "kenlm.State":
        """The state at the start of a sentence, or else with no context at all."""
        import kenlm

        state = kenlm.State()
        (self.model.BeginSentenceWrite if sentence else self.model.NullContextWrite)(state)
        return state


def read_ngram_file(path: Path) -> NgramFile:
    """Load an ARPA or binary model, gzipped or not.

    An ARPA file holds the GIL for seconds. KenLM's Python module never releases it, and cannot write a binary
    file, so another process could not do the work either.

    Raises:
        ModelError: KenLM is missing, or the file is not a model that it can load.
    """
    if not has_kenlm():
        raise ModelError("a language model needs KenLM; install it with: pip install 'captiond[lm]'")
    try:
        if not _starts_with(path, GZIP_MAGIC):
            return _load(path, path)
        # Not every build of KenLM can unpack by itself.
        with gzip.open(path) as packed, tempfile.NamedTemporaryFile(prefix="captiond-lm-") as unpacked:
            shutil.copyfileobj(packed, unpacked)
            unpacked.flush()
            return _load(Path(unpacked.name), path)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelError(f"cannot read the language model {path}: {reason}; check the file") from error


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _load(path: Path, name: Path) -> NgramFile:
    import kenlm

    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    try:
        model = kenlm.Model(str(path), config)
    except (OSError, UnicodeError) as error:
        raise ModelError(
            f"KenLM cannot load {name} ({_complaint(error)}); give an ARPA or binary model of order 2 to 6"
        ) from error
    words, backed_off = (_binary_words(path), []) if _starts_with(path, BINARY_MAGIC) else _arpa_words(path)
    if not words:
        raise ModelError(f"{name} was built without its list of words; run build_binary again without -v")
    return NgramFile(model, _as_text(words), _as_text(backed_off))


def _as_text(words: list[bytes]) -> list[str]:
    return [word.decode(errors="replace") for word in words if word not in (b"<unk>", b"<UNK>")]


def _complaint(error: Exception) -> str:
    """KenLM's message, without the C++ source location that it starts with."""
    if isinstance(error, UnicodeError):
        return "it is not text"
    message = " ".join(str(error.__cause__ or error).split())
    message = re.sub(r"^.* threw \w+(?: because `.*?')?\.\s*", "", message)
    return "".join(filter(str.isprintable, message))[:160]


def _arpa_words(path: Path) -> tuple[list[bytes], list[bytes]]:
    with path.open("rb") as file:
        lines = itertools.dropwhile(lambda line: line.strip() != b"\\1-grams:", file)
        rows = [
            line.split() for line in itertools.takewhile(lambda line: line.strip() != b"\\2-grams:", lines)
        ]
    return [row[1] for row in rows if len(row) > 1], [row[1] for row in rows if len(row) == 3]


def _binary_words(path: Path) -> list[bytes]:
    """A binary file ends with its words, `<unk>` first, each followed by a zero byte."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        start = contents.rfind(b"<unk>\0")
        return [] if start < 0 else contents[start:].split(b"\0")[:-1]
