"""Which time without audio is announced as a gap."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from captiond.daemon.audio import intake as intake_module
from captiond.daemon.audio.backlog import RATE
from captiond.daemon.audio.intake import Intake, MissingSource


class Timeline:
    """Stands in for the captioner and the clock. `spans` has each stretch of time, and what became of it."""

    def __init__(self):
        self.started = asyncio.Event()
        self.queued_samples, self.now, self.spans = 0, 100.0, []
        self.intake = Intake(self, MissingSource(""), lambda: None)

    def push(self, samples, *, can_wait):
        self.add("heard", len(samples))

    def skip(self, samples, *, missed=False):
        self.add("gap" if missed else "skipped", samples)

    def add(self, kind, samples):
        self.queued_samples += samples
        if samples or kind == "gap":
            self.spans.append((kind, samples / RATE))

    def play(self, script):
        for step in script.split():
            if step.isdigit():
                self.now += int(step)
            elif step == "audio":
                self.now += 1
                self.intake.inlet.audio(np.ones(RATE, np.float32))
            else:
                {
                    "loaded": self.started.set,
                    "fault": lambda: self.intake.inlet.fault("Unplugged."),
                    "pause": lambda: self.intake.mute(True),
                    "resume": lambda: self.intake.mute(False),
                    "note": self.intake.start_clock,
                    "restart": lambda: self.intake.start_clock(20.0),
                }[step]()
        return " ".join(f"{kind} {seconds:g}" for kind, seconds in self.spans)


@pytest.mark.parametrize(
    ("script", "spans"),
    [
        ("loaded 9 audio", "heard 1"),
        ("loaded note 9 audio", "skipped 9 heard 1"),
        ("loaded audio fault 1 audio", "heard 1 skipped 1 heard 1"),
        ("loaded audio fault 9 audio", "heard 1 gap 9 heard 1"),
        ("loaded audio pause fault 9 resume audio", "heard 1 skipped 9 heard 1"),
        ("loaded audio fault 3 pause 9 resume 4 audio", "heard 1 gap 3 skipped 9 gap 4 heard 1"),
        ("restart 5 loaded 7 audio", "gap 32 heard 1"),
        ("pause restart 5 loaded resume audio", "skipped 25 heard 1"),
        ("audio audio audio audio loaded audio", "gap 3 heard 1"),
    ],
)
def test_time_without_audio_is_a_gap_unless_nobody_expected_captions(monkeypatch, script, spans):
    timeline = Timeline()
    monkeypatch.setattr(intake_module, "time", SimpleNamespace(monotonic=lambda: timeline.now))
    assert timeline.play(script) == spans
