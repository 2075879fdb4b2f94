"""Word errors after a second pass, beside the second model's on the same audio as a file.

The live captions are made first, and then replayed through the second pass on a simulated clock, so a busy
computer changes no word. Exits with 1 if the second pass is further behind the file than `--margin`.
Needs whisper-normalizer.
"""

import argparse
import pickle
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
from live_accuracy import error_rate, recogniser, row, words_of
from msgspec.structs import replace
from speech import RATE, WHISPER_BASE, add_speech_argument, joined, read_clips, read_samples

from captiond.models.load import LoadedModel
from captiond.protocol import Final
from captiond.streaming.second_pass.drafts import Drafts
from captiond.streaming.second_pass.reading import StretchReader
from captiond.streaming.second_pass.request import Request

_TICK = RATE // 5
_READING_SHARE = 0.25  # On the simulated clock, a reading takes this share of its audio's length.


class Recording:
    """Speech, and what the models make of it. That is kept in the `--cache` folder, if there is one."""

    def __init__(self, arguments, name: str) -> None:
        self.arguments, self.name = arguments, name
        clips = read_clips(arguments.speech, name, arguments.seconds)[arguments.skip :]
        self.samples, self.text = joined(clips).samples, joined(clips).text
        self.key = f"{clips[0].id}-{len(clips)}-{arguments.echo.stem if arguments.echo else 'dry'}"
        if arguments.echo:
            self.samples = with_echo(self.samples, read_samples(arguments.echo))

    def cached(self, make, *key):
        if not self.arguments.cache:
            return make()
        path = self.arguments.cache / "-".join(map(str, (self.key, *key))).replace("/", "_")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    def live(self) -> list[list]:
        """The events of each tick."""

        def caption():
            stream, ticks = recogniser(self.arguments.model).stream(), []
            for at in range(0, len(self.samples) + _TICK, _TICK):
                events = (
                    stream.feed(self.samples[at : at + _TICK]) if at < len(self.samples) else stream.finish()
                )
                ticks.append((events, stream.language))
            return ticks

        return self.cached(caption, "live", self.arguments.model)

    def from_file(self) -> str:
        def transcribe():
            return " ".join(
                each.text for each in recogniser(self.arguments.second).transcribe([self.samples])
            )

        return self.cached(transcribe, "file", self.arguments.second)

    def read(self, stretch):
        """The stretch's words, and the CPU seconds that they took."""

        def read():
            start, end = round(stretch.start * RATE), round(stretch.end * RATE)
            request = Request(self.key, 0, start, self.samples[start:end], stretch.language, ())
            stretch_reader, began = reader(self.arguments.second), time.process_time()
            return stretch_reader.read(request), time.process_time() - began

        return self.cached(
            read, self.arguments.model, self.arguments.second, stretch.seqs[0], stretch.seqs[-1]
        )


@cache
def reader(model: str) -> StretchReader:
    return StretchReader(LoadedModel(model, recogniser(model).model, model))


def with_echo(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    size = 1 << (len(samples) + len(response)).bit_length()
    wet = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)]
    return np.clip(wet * samples.std() / wet.std(), -1, 1).astype(np.float32)


def replay(recording: Recording) -> tuple[list[Final], list[Final], list[float], float]:
    """The captions as first sent and as corrected, how long each took to mend, and the CPU seconds."""
    drafts, first, last, waits, cpu_s = Drafts(), {}, {}, [], 0.0
    ticks, partial, busy_until = recording.live(), "", 0.0
    for tick, (events, language) in enumerate(ticks, 1):
        now, ending = min(tick * _TICK, len(recording.samples)) / RATE, tick == len(ticks)
        for event in events:
            partial = "" if isinstance(event, Final) else event.text
            if isinstance(event, Final):
                first[event.seq] = last[event.seq] = replace(event, language=language or "en")
                drafts.add(first[event.seq])
        while (ending or now >= busy_until) and (
            stretch := drafts.due(now, speaking=bool(partial), ending=ending)
        ):
            words, seconds = recording.read(stretch)
            began, cpu_s = max(now, busy_until), cpu_s + seconds
            busy_until = began + _READING_SHARE * (stretch.end - stretch.start)
            last |= {final.seq: final for final in drafts.correct(stretch, words, partial)}
            waits += [
                began + seconds - last[seq].end if last[seq] != first[seq] else 0 for seq in stretch.seqs
            ]
    return list(first.values()), list(last.values()), waits, cpu_s


def compare(arguments, name: str) -> np.ndarray:
    """Print a row, and return the errors of the second pass and of the file, and the words."""
    recording, language = Recording(arguments, name), name.removeprefix("language-")
    language = "en" if language == name else language
    first, last, waits, cpu_s = replay(recording)
    texts = [" ".join(final.text for final in finals) for finals in (first, last)] + [recording.from_file()]
    said = words_of(recording.text, language)
    rates = [error_rate(said, words_of(text, language)) for text in texts]
    marks = 100 * sum(word[-1] in ".?!" for word in texts[1].split()) / len(said)
    figures = *rates, marks, np.percentile(waits, 95), cpu_s * RATE / len(recording.samples)
    row(name, str(len(said)), *(f"{figure:.2f}" for figure in figures))
    return len(said) * np.array([*rates[1:], 1])


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--model", default=WHISPER_BASE)
    parser.add_argument("--second", default="openai/whisper-small")
    parser.add_argument("--sets", nargs="+", default=["lecture-nptel"], help="their errors are pooled")
    parser.add_argument("--seconds", type=float, default=300, help="about how much of each set")
    parser.add_argument("--skip", type=int, default=0, help="leave out so many of its first clips")
    parser.add_argument("--echo", type=Path, help="a room's impulse response, to hear the speech through")
    parser.add_argument("--margin", type=float, default=0.7, help="in points")
    parser.add_argument("--cache", type=Path, help="keeps the models' work, for the next run")
    return parser


def main() -> None:
    arguments = parser().parse_args()
    columns = "Speech", "Words", "Live", "Corrected", "File", "Marks", "Mended, 95%", "Cores"
    row(*columns)
    row(*["---"] * len(columns))
    corrected, from_file, words = sum(compare(arguments, name) for name in arguments.sets)
    print(f"Pooled: {corrected / words:.2f} corrected, {from_file / words:.2f} from the file")
    sys.exit(bool((corrected - from_file) / words > arguments.margin))


if __name__ == "__main__":
    main()
