"""Tries the candidates in turn, and says why any is passed over."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

from captiond._progress import progress, say
from captiond.errors import ModelError
from captiond.models._hub import cached_folder
from captiond.models._load import LoadedModel
from captiond.models._runtime import plan_runtime
from captiond.models._types import Precision
from captiond.models.faults import OfflineError
from captiond.streaming._options import Recognition
from captiond.streaming.languages import normalise
from captiond.streaming.selection.candidates import Candidate, list_candidates
from captiond.streaming.selection.record import Trial, Workload, read_record
from captiond.streaming.selection.self_check import MOST_ERRORS, WORDS, self_check
from captiond.streaming.selection.timing import Speed, time_computer


class Load(Protocol):
    def __call__(self, name: str, /, *, precision: Precision = ...) -> LoadedModel: ...


def choose_model(
    options: Recognition, load: Load, *, live: bool, languages: Sequence[str | None] = ()
) -> LoadedModel:
    """Load the best model for these rooms. `languages` holds each room's own setting, or None.

    Raises:
        ModelError: No candidate works.
        UsageError: None speaks the languages, or the options contradict each other.
    """
    workload = describe_workload(options, live=live, rooms=len(languages))
    spoken = {normalise(own or options.language or "en") for own in languages or [None]}
    with progress("Choosing a model", announced=False):
        return _Selection(workload, load).choose(list_candidates(workload.pace, spoken, options.head))


def describe_workload(options: Recognition, *, live: bool, rooms: int) -> Workload:
    plan = plan_runtime(options.backend, options.precision, live=live)
    return Workload(options.latency if live else "file", plan, max(1, rooms))


class _Selection:
    def __init__(self, workload: Workload, load: Load) -> None:
        self._workload, self._load = workload, load
        self._record = read_record(workload)
        self._trials = self._record.trials
        # Rooms beyond those that can run side by side must take turns.
        self._crowding = max(1, workload.rooms / workload.plan.lanes)
        self._offline = False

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
        if record.passed_over:
            say(f"Using {loaded.name}, which is not the first choice. {record.remedy}")
        return loaded

    def _first_that_keeps_up(self, candidates: list[Candidate]) -> LoadedModel | None:
        for candidate in candidates:
            known = self._trials.get(candidate.name)
            if known is None or not known.lasting or known.outcome == "passed":
                if loaded := self._try(candidate, candidate.limit / self._crowding):
                    return loaded
                self._record.save()
            say(f"Passing over {self._trials[candidate.name]}")
        return None

    def _lightest(self, candidates: list[Candidate]) -> LoadedModel | None:
        """Late captions are better than none."""
        slow = [each for each in candidates if self._trials[each.name].outcome == "slow"]
        for candidate in sorted(slow, key=self._estimate):
            too_slow = self._trials[candidate.name]
            if loaded := self._try(candidate, math.inf):
                check = self._trials[candidate.name].check
                self._trials[candidate.name] = replace(too_slow, check=check)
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
        checked = known is not None and _will_do(known, limit)
        estimate = known.estimate if known and checked else self._estimate(candidate)
        trial = partial(Trial, name, estimate=estimate)
        if estimate > limit and not checked:
            reason = self._slowness(f"would need about {estimate * self._crowding:.2f}", candidate)
            self._trials[name] = trial("slow", reason, lasting=not self._speed.busy)
            return None
        try:
            loaded = self._open(name)
        except ModelError as error:
            self._trials[name] = trial("unavailable", str(error), lasting=False)
            return None
        if checked:
            return loaded

        check = self_check(loaded, self._workload.pace, limit)
        if check.errors is not None and check.errors > MOST_ERRORS:
            reason = f"it made {check.errors} errors in the sample's {WORDS} words"
            self._trials[name] = trial("failed", reason, lasting=True, check=check)
            return None
        if check.cost > limit:
            reason = self._slowness(f"needed at least {check.cost * self._crowding:.2f}", candidate)
            self._trials[name] = trial("slow", reason, lasting=not check.busy, check=check)
            return None
        reason = (
            f"it heard {WORDS - (check.errors or 0)} of {WORDS} words, at {check.cost:.2f} s of work a second"
        )
        self._trials[name] = trial("passed", reason, lasting=True, check=check)
        say(f"Chose {self._trials[name]}")
        return loaded

    def _open(self, name: str) -> LoadedModel:
        if self._offline and not cached_folder(name):
            raise OfflineError("huggingface.co does not answer; connect once, or give a model's folder")
        try:
            with progress(f"Loading {name}", announced=False):
                return self._load(name)
        except OfflineError:
            self._offline = True
            raise

    def _estimate(self, candidate: Candidate) -> float:
        return self._speed.cost(candidate.work)

    @cached_property
    def _speed(self) -> Speed:
        if self._record.speed is None or self._record.speed.busy:
            with progress("Timing this computer"):
                self._record.speed = time_computer(self._workload.plan)
        return self._record.speed

    def _slowness(self, need: str, candidate: Candidate) -> str:
        return f"it {need} s of work for each second of speech here, and the limit is {candidate.limit}"

    def _failure(self, names: list[str]) -> ModelError:
        trials = [self._trials[name] for name in names]
        # With nothing to fall back on, everything is worth trying again.
        self._trials.update({each.name: replace(each, lasting=False) for each in trials})
        if failed := [each for each in trials if each.outcome == "failed"]:
            return ModelError(
                f"no model works here: of {failed[-1].name}, {failed[-1].reason}; "
                "name another --model, or try --precision float32"
            )
        return ModelError(f"no model can be had: {trials[-1].reason}")


def _will_do(trial: Trial, limit: float) -> bool:
    """Whether an earlier self-check shows that."""
    check = trial.check
    return (
        check is not None and check.errors is not None and check.errors <= MOST_ERRORS and check.cost <= limit
    )
