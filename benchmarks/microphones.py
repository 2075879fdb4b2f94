"""Two speakers take turns on two microphones, each of which also hears the other.

Gives the share of words under the right name, and the word errors beside those of the mono mix. Exits with 1
if, without overlap, under 98% are named rightly or the errors are over a point above the mix's.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import jiwer
import numpy as np
from live_accuracy import error_rate, recogniser, row, words_of
from speech import RATE, WAV2VEC2, WHISPER_BASE, list_clips, read_samples, read_sounds, speech_folder

from captiond.protocol import Final
from captiond.streaming.microphones.names import Microphone
from captiond.streaming.microphones.recording import transcribe_microphones
from captiond.streaming.microphones.stream import MicrophoneStream

NAMES = "AB"
_GAPS_S = 0.2, 0.6, 0.2, 0.3, 1.0
_TURNS_S = 5, 2, 8, 1, 3, 6, 4
_NOISE = 3e-4
_PACKET = 1600


@dataclass(frozen=True)
class Setting:
    bleed_db: float = -12
    delay_s: float = 0
    echo: bool = False
    gain_db: float = 0  # of the second microphone
    hiss_db: float = 0  # likewise
    overlap: bool = False


SETTINGS = {
    "plain": Setting(),
    "delayed": Setting(delay_s=0.03),
    "echo": Setting(delay_s=0.015, echo=True),
    "unequal": Setting(gain_db=-18, hiss_db=15),
    "overlap": Setting(overlap=True),
    "overlap-echo": Setting(delay_s=0.015, echo=True, overlap=True),
}


def turns_of(folder: Path, speaker: str, lengths):
    """Yield the speaker's clips as (samples, text), cut at pauses, from the first word to the last."""
    for clip in list_clips(folder):
        if clip.get("speaker") == speaker:
            samples, words = read_samples(folder / clip["path"]), clip["words"]
            first, wanted = 0, next(lengths)
            for at, (_, _, end) in enumerate(words, 1):
                if at == len(words) or (end - words[first][1] >= wanted and words[at][1] - end >= 0.1):
                    text = " ".join(word for word, _, _ in words[first:at])
                    yield samples[round(words[first][1] * RATE) : round(end * RATE)], text
                    first, wanted = at, next(lengths)


def conversation(folder: Path, speakers, seconds: float, *, overlap: bool):
    """Return the (2, samples) voices, and what is said as (name, text)."""
    lengths, gaps = cycle(_TURNS_S), cycle(_GAPS_S)
    turns = [turns_of(folder, speaker, lengths) for speaker in speakers]
    voices, said, ends = np.zeros((2, round((seconds + 40) * RATE)), np.float32), [], [0, RATE // 2]
    for who in cycle([0, 1]):
        if max(ends) > seconds * RATE or not (turn := next(turns[who], None)):
            break
        start = max(ends) + round(next(gaps) * RATE)
        if overlap:
            start = max(ends[who] + RATE // 2, start - 3 * RATE)
        ends[who] = start + len(turn[0])
        voices[who, start : ends[who]] = turn[0]
        said.append((NAMES[who], turn[1]))
    return voices[:, : max(ends) + RATE], said


def picked_up(voices: np.ndarray, setting: Setting, folder: Path) -> np.ndarray:
    """Return the (samples, 2) signal of the microphones."""
    count, bleed = voices.shape[1], voices[::-1]
    if setting.echo:
        response = next(iter(read_sounds(folder / "rir").values()))
        response, size = response[np.abs(response).argmax() :], 1 << (count + len(response)).bit_length()
        wet = np.fft.irfft(np.fft.rfft(bleed, size) * np.fft.rfft(response, size))[:, :count]
        bleed = wet * bleed.std(axis=1, keepdims=True) / wet.std(axis=1, keepdims=True)
    bleed = np.pad(bleed, ((0, 0), (round(setting.delay_s * RATE), 0)))[:, :count]
    noise = np.random.default_rng(0).normal(0, _NOISE, (count, 2)) * [1, 10 ** (setting.hiss_db / 20)]
    signal = (voices + 10 ** (setting.bleed_db / 20) * bleed).T + noise
    return (signal * [1, 10 ** (setting.gain_db / 20)]).astype(np.float32)


def caption(model: str, signal: np.ndarray, *, live: bool) -> tuple[list[Final], float]:
    """Return the finals of one channel or of two, and the cores that they took."""
    loaded, microphones = recogniser(model), [Microphone(name) for name in NAMES]
    packets = [signal[at : at + _PACKET] for at in range(0, len(signal), _PACKET)]
    began = time.process_time()
    if live:
        stream = loaded.stream() if signal.ndim == 1 else MicrophoneStream(loaded.stream, microphones)
        events = stream.set_language("en") + [event for packet in packets for event in stream.feed(packet)]
        finals = [event for event in events + stream.skip(0) if isinstance(event, Final)]
    elif signal.ndim == 1:
        finals = list(loaded.transcribe(packets, language="en"))
    else:
        finals = list(transcribe_microphones(loaded.setup().with_language("en"), packets, microphones))
    return finals, (time.process_time() - began) * RATE / len(signal)


def named_words(passages) -> tuple[list[str], list[str]]:
    pairs = [(name, word) for name, text in passages for word in words_of(text, "en")]
    return [name for name, _ in pairs], [word for _, word in pairs]


def rightly_named(said, heard) -> float:
    """Of the captioned words. One that matches nothing said counts as right if it lies in its name's turn."""
    (names, words), (given, captioned), right = named_words(said), named_words(heard), 0
    for chunk in jiwer.process_words(" ".join(words), " ".join(captioned)).alignments[0]:
        for offset, name in enumerate(given[chunk.hyp_start_idx : chunk.hyp_end_idx]):
            at = chunk.ref_start_idx
            right += name in (
                names[max(0, at - 1) : at + 1] if chunk.type == "insert" else names[at + offset]
            )
    return 100 * right / len(given)


def errors(said, heard) -> float:
    """Each name's words against that speaker's, so that a word under the wrong name counts twice."""
    (names, words), (given, captioned) = named_words(said), named_words(heard)
    wrong = 0.0
    for name in NAMES:
        own = [word for who, word in zip(names, words, strict=True) if who == name]
        under = [word for who, word in zip(given, captioned, strict=True) if who == name]
        wrong += len(own) * error_rate(own, under)
    return wrong / len(words)


def compare(arguments, model: str, name: str) -> bool:
    setting, live = SETTINGS[name], not arguments.file
    voices, said = conversation(
        arguments.speech, arguments.speakers, arguments.seconds, overlap=setting.overlap
    )
    signal, words = picked_up(voices, setting, arguments.speech), named_words(said)[1]
    finals, cores = caption(model, signal, live=live)
    heard = [(final.speaker, final.text) for final in finals]
    wrong, mix_wrong, mix_cores = errors(said, heard), np.nan, np.nan
    right = np.nan if setting.overlap else rightly_named(said, heard)
    if not arguments.no_mix:
        mixed, mix_cores = caption(model, signal.mean(axis=1), live=live)
        mix_wrong = error_rate(words, named_words((None, final.text) for final in mixed)[1])
    missed = not setting.overlap and (right < 98 or wrong > mix_wrong + 1)
    figures = f"{right:.1f} {wrong:.1f} {mix_wrong:.1f} {cores:.2f} {mix_cores:.2f}".replace("nan", "-")
    row(model.rpartition("/")[2], name + " (missed)" * missed, str(len(words)), *figures.split())
    for final in finals if arguments.show else ():
        print(f"{final.start:6.2f} {final.end:6.2f} {final.speaker}: {final.text}")
    return not missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=speech_folder, help="a folder of speech with speakers and word times")
    parser.add_argument("--speakers", nargs=2, help="by default, the folder's third and fourth")
    parser.add_argument("--models", nargs="+", default=[WHISPER_BASE, WAV2VEC2])
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--file", action="store_true", help="as `transcribe` does it, instead of live")
    parser.add_argument("--no-mix", action="store_true", help="leave out the mono mix")
    parser.add_argument("--show", action="store_true", help="print the captions")
    arguments = parser.parse_args()
    speakers = list(
        dict.fromkeys(clip["speaker"] for clip in list_clips(arguments.speech) if "words" in clip)
    )
    arguments.speakers = arguments.speakers or speakers[2:4]
    if len(set(arguments.speakers) & set(speakers)) < 2:
        sys.exit(f"give --speakers two of those whose clips have word times: {' '.join(speakers)}")
    columns = "Model", "Bleed", "Words", "Right name", "Errors", "Mix's errors", "Cores", "Mix's cores"
    row(*columns)
    row(*["---"] * len(columns))
    met = [compare(arguments, model, name) for model in arguments.models for name in arguments.settings]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
