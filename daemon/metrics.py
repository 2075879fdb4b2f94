"""What /metrics reports."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Enum, Gauge, Histogram, ProcessCollector, Summary

from captiond.protocol import State

_DELAYS_S = (0.025, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 4, 8)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.storing = Gauge("captiond_store_ok", "0 while transcripts cannot be saved.", registry=registry)

        def counter(name: str, meaning: str) -> Counter:
            return Counter(name, meaning, ["room"], "captiond", registry=registry)

        def histogram(name: str, meaning: str, buckets: tuple[float, ...]) -> Histogram:
            return Histogram(name, meaning, ["room"], "captiond", registry=registry, buckets=buckets)

        self.delay = histogram(
            "caption_delay_seconds", "From audio's arrival to the text it gave.", _DELAYS_S
        )
        self.step = histogram(
            "step_seconds", "Time in the recogniser, per piece of audio.", (0.005, *_DELAYS_S)
        )
        self.audio = counter("audio_seconds", "Audio recognised.")
        self.dropped = counter("dropped_audio_seconds", "Audio lost to overload or to a failure.")
        self.failures = counter("recogniser_failures", "Times that the recogniser raised or hung.")
        self.second_pass_corrections = counter("second_pass_corrections", "Captions that it changed.")
        self.second_pass_skipped = counter("second_pass_skipped", "Captions that it did not hear again.")
        self.second_pass_failures = counter("second_pass_failures", "Readings that failed or hung.")
        self.second_pass_lag = Gauge(
            "captiond_second_pass_lag_seconds",
            "Audio heard since the oldest caption that waits for the second pass.",
            ["room"],
            registry=registry,
        )
        self.translating = Summary(
            "captiond_translation_seconds", "Time taken for each sentence.", ["language"], registry=registry
        )
        self.viewers = Gauge("captiond_viewers", "Connected viewers.", ["room"], registry=registry)
        self.state = Enum(
            "captiond_room_state", "The room's state.", ["room"], registry=registry, states=get_args(State)
        )

    def forget(self, room: str) -> None:
        for metric in (
            self.delay,
            self.step,
            self.audio,
            self.dropped,
            self.failures,
            self.second_pass_corrections,
            self.second_pass_skipped,
            self.second_pass_failures,
            self.second_pass_lag,
            self.viewers,
            self.state,
        ):
            metric.remove(room)


class RoomMetrics:
    def __init__(self, metrics: Metrics, room: str) -> None:
        self.delay = metrics.delay.labels(room)
        self.step = metrics.step.labels(room)
        self.audio = metrics.audio.labels(room)
        self.dropped = metrics.dropped.labels(room)
        self.failures = metrics.failures.labels(room)
        self.second_pass_corrections = metrics.second_pass_corrections.labels(room)
        self.second_pass_skipped = metrics.second_pass_skipped.labels(room)
        self.second_pass_failures = metrics.second_pass_failures.labels(room)
        self.second_pass_lag = metrics.second_pass_lag.labels(room)
        self.viewers = metrics.viewers.labels(room)
        self.state = metrics.state.labels(room)
