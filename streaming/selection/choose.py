"""Tries the candidates in turn, and says why any is passed over."""

import gc
import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

from captiond.errors import ModelError
from captiond.models.backends.onnx.conversions import remove_conversions
from captiond.models.backends.runtime import plan_runtime
from captiond.models.faults import DiskFullError, OfflineError, TransientError
from captiond.models.hub import cached_folder
from captiond.models.load import LoadedModel
from captiond.models.types import Pace, Precision
from captiond.progress import progress, say
from captiond.streaming.languages import normalise
from captiond.streaming.options import ONE_ROOM, Demand, RecognitionOptions
from captiond.streaming.selection.candidates import (
    LIVE_LIMIT,
    Candidate,
    list_candidates,
    list_second_candidates,
)
from captiond.streaming.selection.record import Outcome, Trial, Workload, read_record
from captiond.streaming.selection.requirements import require_room, require_spare_memory
from captiond.streaming.selection.self_check import WORDS, Check, self_check
from captiond.streaming.selection.timing import Speed, time_computer

_MOST_UNANSWERED = 2  # downloads; after that the rest are not waited for
_CLEAR_GAIN = 3  # words; any change of rounding may move one or two
_FLOAT32_SLOWDOWN = 2  # at the least
REHEARD = 1.5  # A second pass reads the context of its stretches twice.


class Load(Protocol):
    def __call__(self, name: str, /, *, precision: Precision = ...) -> LoadedModel: ...


def choose_model(
    options: RecognitionOptions, load: Load, *, live: bool, demand: Demand = ONE_ROOM
) -> LoadedModel:
    """Load the best model for these rooms.

    Raises:
        ModelError: No candidate works.
        UsageError: None speaks the languages, or the options contradict each other.
    """
    workload = describe_workload(options, live=live, rooms=demand.rooms)
    with progress("Choosing a model", announced=False):
        return _Selection(workload, load).choose(candidates_for(options, workload.pace, demand))


def choose_second_model(
    options: RecognitionOptions, load: Load, live_model: str, demand: Demand = ONE_ROOM
) -> LoadedModel | None:
    """Load the best model that improves on `auto`'s live one, and fits in what that leaves."""
    live = describe_workload(options, live=True, rooms=demand.rooms)
    trial = read_record(live).trials.get(live_model)
    live_cost = trial.check.cost if trial and trial.check else LIVE_LIMIT
    # It reads one stretch at a time, so it can use only one lane.
    spare = round(min(LIVE_LIMIT, max(0, LIVE_LIMIT * live.plan.lanes - live.rooms * live_cost)), 2)
    candidates = list_second_candidates(live_model, _spoken(options, demand), spare)
    return _Selection(second_workload(options, live_model, demand), load).choose_second(candidates)


def second_workload(options: RecognitionOptions, live_model: str, demand: Demand) -> Workload:
    live = describe_workload(options, live=True, rooms=demand.rooms)
    return Workload("file", live.plan, live.rooms, any_precision=False, behind=live_model)


def candidates_for(options: RecognitionOptions, pace: Pace, demand: Demand) -> list[Candidate]:
    return list_candidates(pace, _spoken(options, demand), options.head)


def _spoken(options: RecognitionOptions, demand: Demand) -> set[str]:
    return {normalise(own or options.language or "en") for own in demand.languages or [None]}


def describe_workload(options: RecognitionOptions, *, live: bool, rooms: int) -> Workload:
    plan = plan_runtime(options.backend, options.precision, live=live)
    return Workload(options.latency if live else "file", plan, max(1, rooms), options.precision == "auto")


class _Selection:
    def __init__(self, workload: Workload, load: Load) -> None:
        self._workload, self._load = workload, load
        self._record = read_record(workload)
        self._trials = self._record.trials
        # Rooms beyond those that can run side by side must take turns.
        self._crowding = max(1, workload.rooms / workload.plan.lanes)
        if workload.behind:
            self._crowding = workload.rooms * REHEARD
        self._unanswered = 0
        self._fetched: set[str] = set()  # by this start

    def choose(self, candidates: list[Candidate]) -> LoadedModel:
        record, names = self._record, [each.name for each in candidates]
        record.chosen, record.passed_over = None, names
        try:
            loaded = self._first_that_keeps_up(candidates) or self._lightest(candidates)
            if loaded is None:
                raise self._failure(names)
            record.chosen, record.passed_over = loaded.name, names[: names.index(loaded.name)]
        finally:
            record.save()
        self._discard_unfit(loaded)
        if record.passed_over:
            say(f"Using {loaded.name}, which is not the first choice. {record.remedy}")
        return loaded

    def choose_second(self, candidates: list[Candidate]) -> LoadedModel | None:
        """No second pass is better than a slow one."""
        record, names = self._record, [each.name for each in candidates]
        loaded = self._first_that_keeps_up(candidates)
        record.chosen = loaded.name if loaded else None
        record.passed_over = names[: names.index(loaded.name)] if loaded else names
        record.save()
        self._discard_unfit(loaded)
        return loaded

    def _discard_unfit(self, chosen: LoadedModel | None) -> None:
        for name in list(self._fetched):
            if self._trials[name].lasting and not (chosen and chosen.name == name):
                self._discard(name)

    def _first_that_keeps_up(self, candidates: list[Candidate]) -> LoadedModel | None:
        for candidate in candidates:
            known = self._trials.get(candidate.name)
            if known is None or not known.lasting or known.outcome == "passed":
                if loaded := self._try(candidate, candidate.limit / self._crowding):
                    return loaded
                self._record.save()
                gc.collect()  # The next model may need the memory that this one holds.
            say(f"Passing over {self._trials[candidate.name]}")
        return None

    def _lightest(self, candidates: list[Candidate]) -> LoadedModel | None:
        """Late captions are better than none."""
        slow = [each for each in candidates if self._trials[each.name].outcome == "slow"]
        for candidate in sorted(slow, key=self._estimate):
            too_slow = self._trials[candidate.name]
            if loaded := self._try(candidate, math.inf):
                passed = self._trials[candidate.name]
                self._trials[candidate.name] = replace(
                    too_slow, check=passed.check, precision=passed.precision
                )
                say(
                    f"No model is quick enough here, so {candidate.name} may be slow. "
                    "Close other programs, or use a faster computer."
                )
                return loaded
            say(f"Passing over {self._trials[candidate.name]}")
        return None

    def _try(self, candidate: Candidate, limit: float) -> LoadedModel | None:
        """Note how the candidate fares, and return it if it will do."""
        name, known = candidate.name, self._trials.get(candidate.name)
        if known and not (known.check and known.check.passes(limit)):
            known = None
        estimate = known.estimate if known else self._estimate(candidate)
        trial = partial(Trial, name, estimate=estimate)
        if estimate > limit and not known:
            reason = self._slowness("would need about", estimate, candidate)
            self._trials[name] = trial("slow", reason, lasting=not self._speed.busy)
            return None
        try:
            loaded = self._open(candidate, known.precision if known else None)
        except ModelError as error:
            # A download that has just been verified is not damaged, so trying again would not help.
            broken = name in self._fetched and not isinstance(error, TransientError)
            self._trials[name] = trial("failed" if broken else "unavailable", str(error), lasting=broken)
            if broken or isinstance(error, DiskFullError):
                self._discard(name)
            return None
        if known:
            return loaded

        check = self_check(loaded, self._workload.pace, limit)
        precision: Precision | None = None
        if better := self._try_float32(candidate, check, limit):
            (loaded, check), precision = better, "float32"
        outcome, reason = self._judge(candidate, check, limit)
        lasting = outcome != "slow" or not check.busy
        self._trials[name] = trial(outcome, reason, lasting=lasting, check=check, precision=precision)
        if outcome == "failed":
            self._discard(name)
        elif outcome == "passed":
            say(f"Chose {self._trials[name]}")
            return loaded
        return None

    def _judge(self, candidate: Candidate, check: Check, limit: float) -> tuple[Outcome, str]:
        errors = f"it made {check.errors} errors in the sample's {WORDS} words"
        if check.wrong:
            return "failed", errors
        if not check.passes(limit):
            return "slow", self._slowness("needed at least", check.cost, candidate)
        return "passed", f"{errors}, with {check.cost:.2f} s of work for each second of speech"

    def _try_float32(
        self, candidate: Candidate, rounded: Check, limit: float
    ) -> tuple[LoadedModel, Check] | None:
        """Rounding harms some models. Where it may have, take float32 if that hears better and keeps up."""
        name, plan, errors = candidate.name, self._workload.plan, rounded.errors or 0
        if not self._workload.any_precision or plan.precision == "float32":
            return None
        if errors < _CLEAR_GAIN or rounded.cost * _FLOAT32_SLOWDOWN > limit:
            return None
        say(f"{name} made {errors} errors in {plan.precision}; comparing that with float32.")
        try:
            loaded = self._open(candidate, "float32")
            check = self_check(loaded, self._workload.pace, limit)
        except ModelError as error:
            say(f"No comparison: {error}.")
        else:
            if check.passes(limit) and (check.errors or 0) <= errors - _CLEAR_GAIN:
                remove_conversions(name, plan.precision)
                return loaded, check
        remove_conversions(name, "float32")
        return None

    def _open(self, candidate: Candidate, precision: Precision | None) -> LoadedModel:
        from captiond.models.cache import holds_weights

        name = candidate.name
        if self._workload.behind:
            require_spare_memory(candidate, self._workload.plan)
        if not cached_folder(name):
            if self._unanswered >= _MOST_UNANSWERED:
                raise OfflineError("huggingface.co does not answer; connect once, or give a model's folder")
            require_room(candidate, self._workload.plan)
            if not holds_weights(name):
                self._fetched.add(name)
        try:
            with progress(f"Loading {name}", announced=False):
                return self._load(name, precision=precision) if precision else self._load(name)
        except OfflineError:
            self._unanswered += 1
            raise

    def _discard(self, name: str) -> None:
        """Remove what this start downloaded in vain. What was here before is the user's to remove."""
        from captiond.models.cache import remove_model

        if name in self._fetched:
            self._fetched.remove(name)
            with suppress(ModelError):
                remove_model(name)

    def _estimate(self, candidate: Candidate) -> float:
        return self._speed.cost(candidate.work)

    @cached_property
    def _speed(self) -> Speed:
        if (earlier := self._record.speed) and not earlier.busy:
            return earlier
        with progress("Timing this computer"):
            speed = time_computer(self._workload.plan)
        # Of two busy spells the better counts, or the choice would swing from one start to the next.
        if earlier and speed.busy and earlier.product_s < speed.product_s:
            speed = earlier
        self._record.speed = speed
        return speed

    def _slowness(self, verb: str, cost: float, candidate: Candidate) -> str:
        need = f"{cost * self._crowding:.2f} s of work for each second of speech"
        return f"it {verb} {need} here, and the limit is {candidate.limit}"

    def _failure(self, names: list[str]) -> ModelError:
        trials = [self._trials[name] for name in names]
        # With nothing to fall back on, everything is worth trying again.
        self._trials.update({each.name: replace(each, lasting=False) for each in trials})
        if failed := [each for each in trials if each.outcome == "failed"]:
            return ModelError(
                f"no model works here ({failed[-1].name}: {failed[-1].reason}); "
                "name another --model, or send us what `captiond doctor --report` prints"
            )
        return ModelError(f"no model can be had: {trials[-1].reason}")
