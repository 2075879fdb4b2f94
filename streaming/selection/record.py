"""What `auto` has found out about each model on this computer, kept from one start to the next."""

import hashlib
import platform
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import msgspec

from captiond.folders import cache_folder
from captiond.models.backends.runtime import RuntimePlan
from captiond.models.published import REVISIONS
from captiond.models.types import Pace, Precision
from captiond.streaming.selection.self_check import Check
from captiond.streaming.selection.timing import Speed

Outcome = Literal["passed", "slow", "failed", "unavailable"]


@dataclass(frozen=True)
class Trial:
    """How one candidate fared.

    Attributes:
        reason: For a person to read.
        lasting: Whether the next start may rely on this, or must try again.
        estimate: Seconds of work per second of audio, from its shape.
        precision: What to load it with, if not the default.
    """

    name: str
    outcome: Outcome
    reason: str
    lasting: bool
    estimate: float
    check: Check | None = None
    precision: Precision | None = None

    def __str__(self) -> str:
        name = f"{self.name} in {self.precision}" if self.precision else self.name
        return f"{name}: {self.reason}." + ("" if self.lasting else " It is tried again at the next start.")


@dataclass(frozen=True)
class Workload:
    """Everything but the computer that a trial's outcome depends on."""

    pace: Pace
    plan: RuntimePlan
    rooms: int
    any_precision: bool  # The user left it open.
    behind: str | None = field(default=None, repr=False)  # the live model, if this is its second pass

    def __str__(self) -> str:
        use = "recordings" if self.pace == "file" else f"live captions at {self.pace} latency"
        if self.behind:
            use = f"a second pass behind {self.behind}"
        rooms = f" in {self.rooms} rooms" if self.rooms > 1 else ""
        return f"{use}{rooms}, on {self.plan.backend}, {self.plan.precision}"


class Record(msgspec.Struct):
    workload: Workload
    speed: Speed | None = None
    trials: dict[str, Trial] = {}
    chosen: str | None = None  # at the last start; None if that found no model
    passed_over: list[str] = []  # what that start would rather have had

    @property
    def path(self) -> Path:
        workload = self.workload
        if workload.behind:
            return _folder() / f"second-pass-{_digest((workload, workload.behind))}.json"
        return _folder() / f"{workload.pace}-{_digest(workload)}.json"

    @property
    def remedy(self) -> str:
        flag = " --recordings" if self.workload.pace == "file" and not self.workload.behind else ""
        return f"To choose afresh, run `captiond models fetch{flag}` with the same settings."

    def save(self) -> None:
        with suppress(OSError):  # Forgetting only costs another check.
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def read_record(workload: Workload) -> Record:
    return _read(Record(workload).path) or Record(workload)


def list_records() -> list[Record]:
    return [record for path in sorted(_folder().glob("*.json")) if (record := _read(path))]


def _read(path: Path) -> Record | None:
    with suppress(OSError, ValueError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Record)
    return None


def _folder() -> Path:
    # A home folder may be shared by computers of different speeds, and a new release may mend a model.
    return cache_folder() / "auto" / _digest((platform.node(), version("captiond"), REVISIONS))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
