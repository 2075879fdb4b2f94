"""The Python API: a loaded model that transcribes recordings and opens live streams."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import get_args

from numpy.typing import ArrayLike

from captiond.decoder.config import Greedy
from captiond.decoder.types import Floats
from captiond.errors import UsageError
from captiond.models.types import SAMPLE_RATE, Backend, Head, Latency, Precision
from captiond.streaming.audio.samples import as_samples
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import Recogniser, load_recogniser
from captiond.streaming.recording import read_words
from captiond.streaming.stream import Stream
from captiond.streaming.text.casing import Casing
from captiond.streaming.text.sentences import (
    DecodingConfig,
    Transcription,
    make_transcription,
    split_sentences,
)
from captiond.streaming.word_reader import SearchSetup

_SLICE_SAMPLES = 10 * SAMPLE_RATE


class Model:
    """Made by `from_pretrained`. It holds no stream's state, so threads and streams may share it."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser

    def transcribe(
        self,
        audio: str | os.PathLike[str] | ArrayLike,
        *,
        decoding_config: DecodingConfig | None = None,
        speech_only: bool = True,
    ) -> Transcription:
        """Transcribe a file in any form that FFmpeg reads, or 16 kHz mono samples.

        Args:
            audio: The path or the samples.
            decoding_config: The search, and where sentences end. By default greedy, or beam search
                if the model was loaded with a glossary or a language model.
            speech_only: Drop words more than a second from any speech; models invent them from music.

        Raises:
            AudioError: The file or the samples are not usable audio.
        """
        config = decoding_config or DecodingConfig()
        words = read_words(
            self._setup(decoding_config),
            _blocks_of(audio),
            speech_only=speech_only,
            lanes=self._recogniser.lanes,
        )
        return make_transcription(
            split_sentences(words, config.sentence, Casing(self._recogniser.model.alphabet))
        )

    def stream(
        self, *, decoding_config: DecodingConfig | None = None, latency: Latency = "balanced"
    ) -> Stream:
        """Start live captions. They have their own rules for where to end, and ignore `SentenceConfig`."""
        if latency not in get_args(Latency):
            raise UsageError(f"unknown latency {latency!r}; use one of {', '.join(get_args(Latency))}")
        return Stream(self._setup(decoding_config), latency)

    def _setup(self, config: DecodingConfig | None) -> SearchSetup:
        setup = self._recogniser.setup()
        if config is None:
            return setup
        if setup.scoring and isinstance(config.decoding, Greedy):
            raise UsageError("a glossary or lm needs beam search; pass DecodingConfig(decoding=Beam(32))")
        return replace(setup, decoding=config.decoding)


def _blocks_of(audio: str | os.PathLike[str] | ArrayLike) -> Iterable[Floats]:
    if isinstance(audio, str | os.PathLike):
        from captiond.streaming.audio.media import read_audio

        return read_audio(audio)
    samples = as_samples(audio)
    return (samples[start : start + _SLICE_SAMPLES] for start in range(0, len(samples), _SLICE_SAMPLES))


def from_pretrained(
    hub_id_or_folder: str | os.PathLike[str],
    *,
    backend: Backend = "auto",
    precision: Precision = "auto",
    head: Head = "auto",
    language: str | None = None,
    glossary: str | os.PathLike[str] | None = None,
    lm: str | os.PathLike[str] | None = None,
) -> Model:
    """Load a model from a folder, the cache or Hugging Face.

    Args:
        hub_id_or_folder: The model, or "auto" for the best that works on this computer.
        backend: "mlx" or "onnx"; by default MLX where it has a GPU.
        precision: "float32", "bfloat16" (MLX) or "int8" (ONNX Runtime); by default the quickest.
        head: "ctc" or "transducer", for a hybrid model.
        language: Such as "de-DE", for a model that takes one.
        glossary: A file of terms to listen for and to spell as written.
        lm: A word n-gram language model: ARPA, gzipped ARPA or KenLM binary.

    Raises:
        ModelError: The model cannot be fetched, or is not one that captiond reads.
        UsageError: The arguments do not fit each other or the model.
    """
    options = RecognitionOptions(
        os.fspath(hub_id_or_folder),
        backend=backend,
        precision=precision,
        head=head,
        language=language,
        glossary=None if glossary is None else Path(glossary),
        lm=None if lm is None else Path(lm),
    )
    return Model(load_recogniser(options, live=False))
