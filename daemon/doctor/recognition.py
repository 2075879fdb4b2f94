"""Checks that glossaries and the model load, and that it captions correctly and fast enough."""

import asyncio
import dataclasses
import time
from collections.abc import Iterator

from captiond.daemon.doctor import CheckResult
from captiond.daemon.doctor.second_pass import check_second_pass
from captiond.daemon.rooms.second_pass.model import is_wanted
from captiond.daemon.settings.serve import RoomSettings, Settings
from captiond.daemon.threads import in_thread
from captiond.errors import CaptiondError
from captiond.sample import LECTURE, TRANSCRIPT
from captiond.streaming.audio.media import read_audio
from captiond.streaming.glossary.reading import read_glossary
from captiond.streaming.measure import Measurement
from captiond.streaming.recogniser import Recogniser, load_recogniser
from captiond.streaming.selection.choose import describe_workload
from captiond.streaming.selection.record import Record, read_record

_MOST_ERRORS = 0.25
# Above this, any other program that wakes up makes the captions late.
_BUSY_SHARE = 0.7
_FASTER = "close other programs, serve fewer rooms, or choose a smaller --model"


def check_glossary(room: RoomSettings) -> Iterator[CheckResult]:
    if room.glossary:
        try:
            yield CheckResult(
                "ok", "glossary", f"{room.glossary}, terms: {len(read_glossary(room.glossary))}"
            )
        except CaptiondError as error:
            yield CheckResult("FAIL", "glossary", str(error))


def check_recognition(settings: Settings) -> Iterator[CheckResult]:
    demand = settings.demand
    try:
        # A bad glossary has been reported already, and must not hide the state of the model.
        recogniser = load_recogniser(dataclasses.replace(settings.recognition, glossary=None), demand=demand)
        started = time.monotonic()
        results = asyncio.run(_caption_in_every_room(recogniser, len(settings.rooms) or 1))
        share = (time.monotonic() - started) / results[0].seconds
    except CaptiondError as error:
        yield CheckResult("FAIL", "model", str(error))
        return
    yield judge_words(results[0], recogniser.description)
    if settings.recognition.model == "auto":
        yield judge_choice(
            read_record(describe_workload(settings.recognition, live=True, rooms=demand.rooms))
        )
    yield judge_speed(share, len(settings.rooms))
    if is_wanted(settings.recognition, recogniser.name):
        yield check_second_pass(settings.recognition, recogniser.name, demand)


def judge_words(sample: Measurement, model: str) -> CheckResult:
    result = f"{model}; {sample.errors} of the sample's {sample.words_said} words wrong"
    if sample.errors <= _MOST_ERRORS * sample.words_said:
        return CheckResult("ok", "model", result)
    remedy = "unless it is for another language than English, try --precision float32 or another --model"
    return CheckResult("FAIL", "model", f"{result}; {remedy}")


def judge_choice(record: Record) -> CheckResult:
    if not record.passed_over:
        return CheckResult("ok", "choice", "no better model was passed over")
    reasons = " ".join(f"Passed over {record.trials[name]}" for name in record.passed_over)
    return CheckResult(
        "warn", "choice", f"{record.chosen} is not the first choice. {reasons} {record.remedy}"
    )


def judge_speed(share: float, rooms: int) -> CheckResult:
    result = f"{share:.2f} s for each second of speech" + (f", in {rooms} rooms at once" if rooms > 1 else "")
    if share >= 1:
        return CheckResult("FAIL", "speed", f"{result}, so captions would fall behind; {_FASTER}")
    if share > _BUSY_SHARE:
        return CheckResult("warn", "speed", f"{result}, which leaves little to spare; {_FASTER}")
    return CheckResult("ok", "speed", result)


async def _caption_in_every_room(recogniser: Recogniser, rooms: int) -> list[Measurement]:
    return await asyncio.gather(*(in_thread(_caption_sample, recogniser) for _ in range(rooms)))


def _caption_sample(recogniser: Recogniser) -> Measurement:
    measurement = Measurement()
    measurement.add(recogniser.stream(), read_audio(LECTURE), TRANSCRIPT)
    return measurement
