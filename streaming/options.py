"""The choices about recognition that every command and the settings file share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from captiond.decoder.config import Beam, Greedy
from captiond.errors import UsageError
from captiond.models.types import Backend, Head, Latency, Precision

# A CTC beam costs microseconds a frame; with other heads each hypothesis runs a network.
_CTC_BEAM_SIZE, _BEAM_SIZE = 32, 5


@dataclass(frozen=True)
class Demand:
    """What a model must serve: so many rooms, in these languages. None stands for the options' own."""

    rooms: int = 1
    languages: tuple[str | None, ...] = (None,)


ONE_ROOM = Demand()


@dataclass(frozen=True)
class RecognitionOptions:
    """How speech is recognised.

    Attributes:
        model: `auto`, a Hugging Face id, or a folder.
        decoding: The search. Greedy, unless a beam size, glossary or language model is given.
        beam_size: How many hypotheses beam search keeps.
        glossary: A file of course terms, one a line.
        lm: A word n-gram language model: ARPA, gzipped ARPA or KenLM binary.
        backend: What runs the network: MLX where it has a GPU, otherwise ONNX Runtime.
        precision: Of the weights: int8 on ONNX Runtime, and bfloat16 on a GPU.
        latency: Trades the delay of live captions against their accuracy.
        language: The spoken language, such as de-DE, for models that take one.
        head: Which head of a hybrid model to use.
        second_pass: A larger model that corrects live captions: `auto`, `off`, a Hugging Face id or a folder.
    """

    model: str = "auto"
    decoding: Literal["greedy", "beam"] | None = None
    beam_size: int | None = None
    glossary: Path | None = None
    lm: Path | None = None
    backend: Backend = "auto"
    precision: Precision = "auto"
    latency: Latency = "balanced"
    language: str | None = None
    head: Head = "auto"
    second_pass: str = "auto"

    def search(self, *, ctc: bool = False, biased: bool = False) -> Greedy | Beam:
        """The search that these choices ask for. `biased` says that a room has a glossary of its own.

        Raises:
            UsageError: The choices contradict each other.
        """
        needs = {
            "a glossary": biased or self.glossary is not None,
            "a language model": self.lm is not None,
            "a beam size": self.beam_size is not None,
        }
        need = next((name for name, given in needs.items() if given), None)
        if self.decoding == "greedy" and need:
            raise UsageError(f"{need} needs beam search; leave out --decoding greedy")
        if self.decoding != "beam" and not need:
            return Greedy()
        default_size = _CTC_BEAM_SIZE if ctc else _BEAM_SIZE
        return Beam(default_size if self.beam_size is None else self.beam_size)
