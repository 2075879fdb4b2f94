"""`captiond transcribe`: recordings to text or subtitles."""

import dataclasses
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from captiond.decoder.types import Floats
from captiond.errors import AudioError, CaptiondError, UsageError
from captiond.formats import Format, render
from captiond.models.types import SAMPLE_RATE
from captiond.progress import progress
from captiond.protocol import Final
from captiond.streaming.annotated_recording import AnnotatedFinals, annotated
from captiond.streaming.annotation import AnnotationSetup
from captiond.streaming.audio.media import duration_seconds, read_audio
from captiond.streaming.finals import Finals
from captiond.streaming.microphones.names import Microphone, parse_speakers
from captiond.streaming.microphones.recording import transcribe_microphones
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser


def transcribe(
    files: list[Path],
    /,
    *,
    format: Format = "txt",
    output_dir: Path | None = None,
    channel: int | None = None,
    track: int | None = None,
    speaker: Annotated[list[str] | None, Parameter(negative=())] = None,
    translate: Annotated[bool, Parameter(negative=())] = False,
    speaker_model: str | None = None,
    sounds: Annotated[bool, Parameter(negative=())] = False,
    recognition: Annotated[RecognitionOptions | None, Parameter(name="*")] = None,
) -> int:
    """Transcribe recordings, in any form that FFmpeg reads.

    Args:
        files: The recordings.
        format: Plain text, subtitles, or JSON with word times.
        output_dir: Write NAME.FORMAT here for each recording, instead of printing.
        channel: The channel with the speech, counted from 1. By default it is found.
        track: The sound track, counted from 1, of a recording that has several. By default, its main one.
        speaker: CHANNEL=NAME, such as 1=Lecturer: who speaks on a channel. Repeat it for each.
        translate: Write English, whatever is spoken. This needs a multilingual Whisper model.
        speaker_model: Tell voices apart with this ONNX speaker model: a Hugging Face id or a file.
        sounds: Also caption music and applause.
    """
    if output_dir is None and len(files) > 1 and format in ("srt", "vtt"):
        raise UsageError(f"several {format} files cannot share standard output; give --output-dir")
    names = _named_channels(speaker or (), channel, speaker_model)
    targets = _targets(files, output_dir, format)
    options, recogniser = _for_recordings(recognition or RecognitionOptions()), None
    annotation = AnnotationSetup()
    annotation.load(sounds=sounds, speaker_model=speaker_model)
    failures: list[AudioError] = []
    for file, target in zip(files, targets, strict=True):
        known = len(failures)
        try:
            seconds = duration_seconds(file)  # A bad file should not wait for a model to load.
            if names and not file.is_fifo():
                next(read_audio(file, tuple(names), track), None)
        except AudioError as error:
            failures.append(error)
        else:
            recogniser = recogniser or load_recogniser(options, live=False)
            audio = _with_progress(read_audio(file, tuple(names) or channel, track), file.name, seconds)
            if names:
                setup, microphones = recogniser.setup(), [*map(Microphone, names.values())]
                heard = transcribe_microphones(setup, audio, microphones, translate=translate, sounds=sounds)
            else:
                read = partial(recogniser.transcribe, translate=translate)
                heard = _with_language(annotated(read, audio, annotation))
            finals = _finals(heard, failures)
            first = list(islice(finals, 1))
            if first or len(failures) == known:  # A failure that gave nothing replaces nothing.
                _write(render(chain(first, finals), format), target)
        for failure in failures[known:]:
            print("captiond:", " ".join(str(failure).split()), file=sys.stderr)
    return 1 if failures else 0


def _named_channels(
    speakers: Sequence[str], channel: int | None, speaker_model: str | None
) -> dict[int, str]:
    names = parse_speakers(speakers, channel)
    if names.devices:
        raise UsageError("a recording's speakers are named by channel; write --speaker 1=Lecturer")
    if names.channels and speaker_model:
        raise UsageError("--speaker already says who is speaking; leave --speaker-model out")
    return names.channels


def _for_recordings(options: RecognitionOptions) -> RecognitionOptions:
    """A second pass would correct all of the first model's text, so only the second is run."""
    if options.second_pass in ("auto", "off"):
        return options
    if options.model != "auto":
        print(f"A recording needs no draft, so {options.second_pass} transcribes it.", file=sys.stderr)
    return dataclasses.replace(options, model=options.second_pass, head="auto")


def _targets(files: list[Path], folder: Path | None, format: Format) -> list[Path | None]:
    if folder is None:
        return [None] * len(files)
    sources: dict[Path, Path] = {}
    for file in files:
        target = folder / f"{file.stem}.{format}"
        if target in sources:
            raise UsageError(f"{sources[target]} and {file} would both become {target}; rename one of them")
        sources[target] = file
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CaptiondError(
            f"cannot create {folder}: {error.strerror}; choose another --output-dir"
        ) from None
    return [*sources]


def _with_progress(audio: Iterator[Floats], name: str, seconds: float | None) -> Iterator[Floats]:
    done = 0
    with progress(name, logged=False) as advance:
        for samples in audio:
            yield samples
            done += len(samples)
            advance(done / SAMPLE_RATE, seconds)


def _with_language(finals: Finals | AnnotatedFinals) -> Iterator[Final]:
    return (replace(final, language=finals.language) for final in finals)


def _finals(finals: Iterator[Final], failures: list[AudioError]) -> Iterator[Final]:
    """A recording that breaks off still gives a whole document of what came before."""
    try:
        yield from finals
    except AudioError as error:
        failures.append(error)


def _write(document: Iterator[str], target: Path | None) -> None:
    if target is None:
        for piece in document:
            print(piece, end="", flush=True)
        return
    # An earlier transcript is replaced only by a finished one.
    draft = target.with_name(f"{target.name}.part")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(document)
        draft.replace(target)
    except OSError as error:
        raise CaptiondError(f"cannot write {target}: {error.strerror}; choose another --output-dir") from None
