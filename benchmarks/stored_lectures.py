"""What a full data folder costs: a course's list, a search, the start and memory.

Exits with 1 above 0.3 s for a list or a search, or above 1.2 times an empty folder's start or memory.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from running import Daemon
from speech import WAV2VEC2

from captiond.daemon.courses.library import Library
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.rows import FinalRow, LectureRow
from captiond.daemon.storage.store import FILE_NAME, Store
from captiond.protocol import Final, Lecture, Word

CAPTIONS, WORDS_EACH, SECONDS_EACH = 600, 12, 5.0
RARE = "zygomorphic"


def fill(folder, lectures, courses):
    """Every lecture is 50 minutes of made-up words, with their times. Only the oldest has the rare word."""
    chance = random.Random(0)
    vocabulary = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 8))) for _ in range(5000)]
    finals = []
    for seq in range(1, CAPTIONS + 1):
        start, said = seq * SECONDS_EACH, chance.choices(vocabulary, k=WORDS_EACH)
        words = tuple(
            Word(word, start + at / 4, start + at / 4 + 0.25, 0.912) for at, word in enumerate(said)
        )
        finals.append(Final(seq, " ".join(said), start, start + 3, 0.912, words, language="en"))
    with closing(Store(folder / FILE_NAME)) as store:
        for number in range(lectures):
            when = time.time() - 600 * (lectures - number)
            started = f"{datetime.fromtimestamp(when, UTC):%Y-%m-%dT%H:%M:%SZ}"
            lecture = Lecture(f"{number:012x}", f"Lecture {number}", started, 1, True, f"c{number % courses}")
            rare = [] if number else [Final(CAPTIONS + 1, RARE, 4000.0, 4001.0, 0.9, ())]
            rows = [FinalRow(lecture.id, final) for final in finals + rare]
            store.save([LectureRow("main", lecture, CAPTIONS * SECONDS_EACH, when), *rows])


async def slowest_s(ask):
    times = []
    for _ in range(5):
        began = time.perf_counter()
        assert await ask()
        times.append(time.perf_counter() - began)
    return max(times)


async def measure(folder, model):
    library = Library(AsyncStore(folder))
    times = {
        "list": await slowest_s(lambda: library.lectures("c0")),
        "rare word": await slowest_s(lambda: library.search("c0", RARE)),
        "common word": await slowest_s(lambda: library.search("c0", "et")),
    }
    print("; ".join(f"{name} {seconds:.3f} s" for name, seconds in times.items()))
    runs = {None: [], folder: []}
    for data_dir in [None, folder] * 4:
        async with Daemon.running(model, data_dir) as daemon:
            runs[data_dir].append((daemon.start_s, daemon.usage()[1]))
    # The first start may have converted the model.
    empty, full = (
        [statistics.median(each) for each in zip(*found[1:], strict=True)] for found in runs.values()
    )
    print(f"start {full[0]:.2f} s, empty {empty[0]:.2f} s; memory {full[1]:.0f} MB, empty {empty[1]:.0f} MB")
    return max(times.values()) < 0.3 and all(a <= 1.2 * b for a, b in zip(full, empty, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=WAV2VEC2)
    parser.add_argument("--lectures", type=int, default=2000)
    parser.add_argument("--courses", type=int, default=12)
    parser.add_argument("--folder", type=Path, help="keep the lectures here, to use them again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        if not (folder / FILE_NAME).exists():
            folder.mkdir(exist_ok=True)
            fill(folder, arguments.lectures, arguments.courses)
        print(f"{(folder / FILE_NAME).stat().st_size / 2**20:,.0f} MB of transcripts")
        sys.exit(not asyncio.run(measure(folder, arguments.model)))
