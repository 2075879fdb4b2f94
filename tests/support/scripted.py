"""A recogniser that a test can dictate to, and make fail.

`speech("one two")` is audio that it hears as exactly those words. Run as a program, this module is the real
`captiond` command with only the recogniser replaced.
"""

import os
import sys
import threading
import time
import types
from functools import partial
from pathlib import Path

import numpy as np

from captiond.errors import ModelError, UsageError
from captiond.protocol import Final, Partial, Word
from captiond.streaming.text.words import TimedWord

RATE = 16_000
FRAME = 320
WORD_S = 0.2
WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "secret", "entropy", "<b>bold</b>"]
# These make the recogniser raise, hang for good, run at a third of the pace of speech, and run fast again.
WORDS += ["crash", "hang", "slow", "fast"]
# Under `auto` these show their language. In a room that is set to another, they draw a warning.
FOREIGN = {"hallo": "de", "مرحبا": "ar", "熵": "zh", "增。": "zh"}
WORDS += FOREIGN
LACKING = "tlh"
_STEP = 1500


def silence(seconds):
    """A quiet room: not exact zeros, which mean a dead microphone."""
    return np.resize(np.array([3, -3], "<i2"), round(seconds * RATE)).tobytes()


def speech(text, *, finish=True):
    """Return 16 kHz s16le audio of `text`. Unless `finish` is false, a pause ends the caption."""
    levels = [(WORDS.index(word) + 1) * _STEP for word in text.split()]
    words = [np.full(round(0.16 * RATE), level, "<i2").tobytes() + silence(WORD_S - 0.16) for level in levels]
    return b"".join(words) + (silence(0.4) if finish else b"")


class Stream:
    awaited_samples = 3 * FRAME

    def __init__(self, terms=(), language=None, *, default="en"):
        self.rest = np.zeros(0, np.float32)
        self.position = 0
        self.words = []
        self.run = (0, 0)
        self.seq = 1
        self.slow = False
        self.default = default
        self.set_glossary(terms)
        self.set_language(language)

    def set_language(self, language):
        language = language or self.default
        if language == LACKING:
            raise UsageError(f"the model does not know the language {language}; choose another")
        self.detecting = language == "auto"
        self.language, self.warning = None if self.detecting else language, None
        return self.finish()

    def set_glossary(self, terms):
        """Terms show in their own spelling. Those with digits cannot be spelled.

        It lasts as long as the file named by SCRIPTED_GLOSSARY_HOLD exists.
        """
        if terms and "SCRIPTED_GLOSSARY_HOLD" in os.environ:
            print("scripted: taking a glossary", file=sys.stderr, flush=True)
            wait_while_exists("SCRIPTED_GLOSSARY_HOLD")
        self.spellings = {term.text.lower(): term.text for term in terms}
        return [term.text for term in terms if any(letter.isdigit() for letter in term.text)]

    def set_overload_level(self, level):
        print(f"scripted: relief {level}", file=sys.stderr, flush=True)

    def set_annotator(self, annotator):
        pass

    def align_steps(self, sample):
        pass

    def record_step_time(self, samples, seconds):
        pass

    def feed(self, samples):
        if self.slow:
            time.sleep(3 * len(samples) / RATE)
        self.rest = np.concatenate([self.rest, samples])
        events = []
        while len(self.rest) >= FRAME:
            level = round(float(np.median(self.rest[:FRAME])) * 32768 / _STEP)
            self.rest, self.position = self.rest[FRAME:], self.position + FRAME
            self.run = (level, self.run[1] + 1 if level == self.run[0] else 1)
            if 0 < level <= len(WORDS) and self.run[1] == 3:
                events += self.hear(WORDS[level - 1])
            elif self.run == (0, 10):
                events += self.finish()
        return events

    def hear(self, word):
        if word == "crash":
            raise RuntimeError("cannot decode the secret words")
        if word == "hang":
            threading.Event().wait()
        self.slow = word == "slow" or (self.slow and word != "fast")
        if self.detecting:
            self.language = FOREIGN.get(word, self.language or "en")
        foreign = word in FOREIGN and FOREIGN[word] != self.language.partition("-")[0]
        self.warning = "The speech seems to be in another language." if foreign else None
        start = (self.position - 3 * FRAME) / RATE
        self.words.append(Word(self.spellings.get(word, word), round(start, 2), round(start + 0.16, 2), 0.9))
        text = self.text(self.words)
        return [Partial(self.seq, text, len(text) - len(word))]

    def finish(self):
        words, self.words = tuple(self.words), []
        if not words:
            return []
        self.seq += 1
        return [Final(self.seq - 1, self.text(words), words[0].start, words[-1].end, 0.9, words)]

    def text(self, words):
        return ("" if self.language == "zh" else " ").join(word.text for word in words)

    def skip(self, samples):
        self.position += len(self.rest) + samples
        self.rest, self.run = self.rest[:0], (0, 0)
        return self.finish()


def wait_while_exists(variable):
    while variable in os.environ and Path(os.environ[variable]).exists():
        time.sleep(0.02)


def held(write):
    """The disk stalls as long as the file named by SCRIPTED_DISK_HOLD exists."""
    return lambda *arguments: wait_while_exists("SCRIPTED_DISK_HOLD") or write(*arguments)


def load_recogniser(options, *, live=True, demand=None):
    """Loading lasts as long as the file named by SCRIPTED_HOLD exists."""
    wait_while_exists("SCRIPTED_HOLD")
    print(f"scripted: {options}", file=sys.stderr, flush=True)
    stream = partial(Stream, default=options.language or "en")
    model = types.SimpleNamespace(languages={"en", *FOREIGN.values()})
    return types.SimpleNamespace(
        name="scripted",
        description="scripted",
        stream=stream,
        model=model,
        translates_speech=True,
        translate_speech=translate_speech,
    )


class SecondModel:
    """It hears the same words, in capitals, and logs each request.

    It loads, or reads, as long as the file named by SCRIPTED_SECOND_LOAD, or SCRIPTED_SECOND_READ, exists.
    """

    def load(self, arguments):
        print(f"scripted: process {os.getpid()}", file=sys.stderr, flush=True)
        wait_while_exists("SCRIPTED_SECOND_LOAD")
        return "larger", "larger, scripted"

    def read(self, request):
        stream = Stream(request.terms, request.language)
        finals = [
            event for event in stream.feed(request.samples) + stream.finish() if isinstance(event, Final)
        ]
        heard = [word for final in finals for word in final.words]
        print(f"scripted: reading {request.language} {stream.text(heard)}.", file=sys.stderr, flush=True)
        wait_while_exists("SCRIPTED_SECOND_READ")
        times = [[request.start + round(time * RATE) for time in (word.start, word.end)] for word in heard]
        return [TimedWord(word.text.upper(), *at, 0.9) for word, at in zip(heard, times, strict=True)]


def translate_speech(samples, language):
    stream = Stream()
    heard = [event.text for event in stream.feed(samples) + stream.finish() if isinstance(event, Final)]
    return f"heard in {language}: {' '.join(heard)}"


class Translators:
    """From English, "one" becomes "de: ONE". The model for Italian cannot be had, and "four" makes one raise.

    A sentence with "eight" lasts as long as the file named by SCRIPTED_TRANSLATION_HOLD exists.
    """

    def __init__(self, model=None, **options):
        pass

    def check(self, source, target):
        if source != "en" or target not in ("de", "fr", "it"):
            raise UsageError(f"no model translates {source} into {target}; the choices are de, fr, it")

    def load(self, source, target, *, download=True):
        self.check(source, target)
        if target == "it":
            raise ModelError("the model cannot be downloaded")

        def translate(text, glossary=(), names=()):
            print(f"scripted: into {target}: {text}", file=sys.stderr, flush=True)
            if "eight" in text:
                wait_while_exists("SCRIPTED_TRANSLATION_HOLD")
            if text == "four":
                raise RuntimeError("cannot translate the secret words")
            kept = {*names, *(term.text for term in glossary)}
            return " ".join(
                [f"{target}:", *(word if word in kept else word.upper() for word in text.split())]
            )

        return types.SimpleNamespace(description="scripted", notice=None, translate=translate)


def wall_clock(real=time.time):
    """It is off by the seconds that are written in the file named by SCRIPTED_CLOCK."""
    return real() + float(Path(os.environ["SCRIPTED_CLOCK"]).read_text() or 0)


if __name__ == "__main__" and sys.argv[1:] == ["second-model"]:
    from captiond.daemon.rooms.second_pass import process

    process._Model = SecondModel
    process.main()
elif __name__ == "__main__":
    if "SCRIPTED_CLOCK" in os.environ:
        time.time = wall_clock  # before the store notes when the computer started

    from captiond.cli import main
    from captiond.daemon.audio.sources import pipe
    from captiond.daemon.rooms.second_pass import corrector, model
    from captiond.daemon.storage.store import Store

    # On a busy machine, the time between two writes must not pass for a stall, which makes a gap.
    assert pipe._STALL_SECONDS
    pipe._STALL_SECONDS = float(os.getenv("SCRIPTED_STALL_S", "600"))
    if "SCRIPTED_DISK_HOLD" in os.environ:
        os.fsync, Store.save = held(os.fsync), held(Store.save)
    model._COMMAND = (sys.executable, "-P", __file__, "second-model")
    model._READING_PATIENCE_S = float(os.getenv("SCRIPTED_SECOND_PATIENCE_S", "600"))
    model._FIRST_RETRY_S, corrector._STALLED_S = 0.5, pipe._STALL_SECONDS
    sys.modules["captiond.streaming.recogniser"] = sys.modules[__name__]
    if "SCRIPTED_REAL_TRANSLATION" not in os.environ:
        sys.modules["captiond.streaming.translation.translator"] = sys.modules[__name__]
    main()
