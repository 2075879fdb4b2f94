"""Checks which model the second pass has, and that it hears the sample correctly and fast enough."""

from captiond.daemon.doctor import CheckResult
from captiond.errors import CaptiondError
from captiond.streaming.options import Demand, RecognitionOptions
from captiond.streaming.second_pass.loading import load_second_model
from captiond.streaming.selection.choose import REHEARD, second_workload
from captiond.streaming.selection.record import Record, read_record
from captiond.streaming.selection.self_check import WORDS, Check, self_check

_SUBJECT = "second pass"
_REMEDY = "name another --second-pass, or turn it off"
_GIVE_UP_AT = 3.0  # seconds of work for a second of speech


def check_second_pass(options: RecognitionOptions, live_model: str, demand: Demand) -> CheckResult:
    try:
        loaded = load_second_model(options, live_model, demand)
    except CaptiondError as error:
        return CheckResult("FAIL", _SUBJECT, str(error))
    record = read_record(second_workload(options, live_model, demand))
    reasons = _reasons(record) if options.second_pass == "auto" else ""
    if loaded is None:
        return CheckResult("ok", _SUBJECT, f"none, since no better model fits beside {live_model}.{reasons}")
    result = judge_second_model(loaded.description, self_check(loaded, "file", _GIVE_UP_AT), demand.rooms)
    return result._replace(text=f"{result.text}.{reasons}")


def judge_second_model(model: str, check: Check, rooms: int) -> CheckResult:
    share = check.cost * REHEARD * rooms
    result = f"{model}; {share:.2f} s for each second of speech"
    if check.wrong:
        wrong = f"{check.errors} of the sample's {WORDS} words wrong"
        return CheckResult(
            "FAIL", _SUBJECT, f"{model}; {wrong}; unless it is for another language, {_REMEDY}"
        )
    if share >= 1:
        return CheckResult("warn", _SUBJECT, f"{result}, so it would skip some captions; {_REMEDY}")
    return CheckResult("ok", _SUBJECT, result)


def _reasons(record: Record) -> str:
    return "".join(f" Passed over {record.trials[name]}" for name in record.passed_over)
