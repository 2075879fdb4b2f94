"""Streams a network that was trained on whole clips.

Each sample is convolved once. Each step runs the transformer on a chunk and its look-ahead, attending to
the history, to which it adds only the chunk. Most speech is clear after a short look-ahead, so only frames
that are in doubt wait for a long one.
"""

from dataclasses import dataclass

import numpy as np

from captiond.decoder.types import Floats
from captiond.models.backends.runtime import Runtime, Step
from captiond.models.types import Encoded, Pace, StepSize
from captiond.models.wav2vec2.config import Config
from captiond.models.wav2vec2.kv_cache import KVCache
from captiond.models.wav2vec2.normaliser import RunningNormaliser
from captiond.models.wav2vec2.position import PositionSums
from captiond.models.wav2vec2.uncertainty import first_uncertain_frame


@dataclass(frozen=True)
class _Window:
    """Lengths in frames of 20 ms.

    The `first` step is long. Live, the level must be judged on speech, and not on the silence before it; and
    a short file is encoded whole.
    """

    first: int
    chunk: int
    least_lookahead: int
    most_lookahead: int


_WINDOWS: dict[Pace, _Window] = {
    "low": _Window(48, 12, 18, 48),
    "balanced": _Window(48, 24, 12, 54),
    "accurate": _Window(48, 48, 96, 96),
    "file": _Window(1100, 600, 48, 48),
}
_CHUNK_SCALES: dict[StepSize, int] = {"normal": 1, "easy": 2, "hurried": 3}
_LAST_FRAMES = 8  # of a chunk. The others are convolved while these are spoken, so the step is over sooner.
_BEFORE_DOUBT = 4  # frames that stay open with a doubtful one, since a symbol may yet move into them
# Live steps are multiples of this: the int8 kernel takes six rows at a time, and a GPU compiles each length.
_GRAIN = 6
_CONVOLVED_FRAMES = 25  # at a time, so that the first layers' wide outputs stay small


@dataclass(frozen=True)
class Steps:
    runtime: Runtime
    features: Step
    position: Step
    transformer: Step


class ChunkedEncoder:
    shared_step_samples = 0

    def __init__(self, config: Config, steps: Steps, pace: Pace) -> None:
        self._config, self._steps, self._window = config, steps, _WINDOWS[pace]
        self._live = pace != "file"
        self._chunk = self._window.chunk
        self._level = RunningNormaliser(config, live=self._live)
        # A frame reads a little past its own samples. Starting that early, a step needs only its chunk's.
        self._waiting = max(0, config.samples_for(1) - config.frame_samples) if self._live else 0
        self._samples: list[Floats] = [np.zeros(self._waiting, np.float32)]
        self._features = np.zeros((0, config.hidden_size), np.float32)
        self._fresh = self._features  # convolved since the last step
        self._position = PositionSums(config)
        self._history = KVCache(config, steps.runtime)

    @property
    def awaited_samples(self) -> int:
        return self._config.samples_for(max(1, self._frames_to_next_step())) - self._waiting

    def feed(self, samples: Floats) -> list[Encoded]:
        self._samples.append(samples)
        self._waiting += len(samples)
        steps = []
        while self._waiting >= (needed := self._config.samples_for(self._frames_to_convolve())):
            self._convolve(needed)
            if self._frames_to_next_step() <= 0:
                steps.append(self._attend())
        return steps

    def settle(self) -> list[Encoded]:
        return []  # The look-ahead is short, and a pause fills it by itself.

    def finish(self) -> list[Encoded]:
        if self._waiting >= self._config.samples_for(1):
            self._convolve(self._waiting)
        return [self._attend(last=True)] if len(self._features) + len(self._fresh) else []

    def set_step_size(self, step_size: StepSize) -> None:
        self._chunk = self._window.chunk * _CHUNK_SCALES[step_size]

    def _frames_to_next_step(self) -> int:
        if not len(self._features):
            frames = self._window.first
        elif self._live:
            frames = self._chunk
        else:
            frames = self._chunk + self._window.most_lookahead - len(self._features)
        return frames - len(self._fresh)

    def _frames_to_convolve(self) -> int:
        frames = self._frames_to_next_step()
        early = self._live and len(self._features) > 0 and frames > _LAST_FRAMES
        return frames - _LAST_FRAMES if early else max(1, frames)

    def _convolve(self, count: int) -> None:
        config, samples = self._config, np.concatenate(self._samples)
        frames = (count - config.samples_for(1)) // config.frame_samples + 1
        normalised, *statistics = self._level.normalise(samples[:count])
        parts = [self._fresh]
        for first in range(0, frames, _CONVOLVED_FRAMES):
            block = normalised[:, first * config.frame_samples :][:, : config.samples_for(_CONVOLVED_FRAMES)]
            parts += map(self._steps.runtime.to_numpy, self._steps.features(block, *statistics))
        self._fresh = np.concatenate(parts)
        self._samples = [samples[frames * config.frame_samples :]]
        self._waiting = len(self._samples[0])

    def _attend(self, *, last: bool = False) -> Encoded:
        steps = self._steps
        for first in range(0, len(self._fresh), _CONVOLVED_FRAMES):
            (terms,) = steps.position(self._fresh[first : first + _CONVOLVED_FRAMES])
            self._position.add(steps.runtime.to_numpy(terms))
        features, self._fresh = np.concatenate([self._features, self._fresh]), self._fresh[:0]
        logits, *keys_and_values = steps.transformer(features, self._position.read(), *self._history.read())
        logits = steps.runtime.to_numpy(logits)
        settling = len(logits) if last else self._count_settling(logits)
        self._features = features[settling:]
        self._position.drop(settling)
        self._history.add(keys_and_values, settling)
        return Encoded(logits[:settling], logits[settling:])

    def _count_settling(self, logits: Floats) -> int:
        window = self._window
        clear = (first_uncertain_frame(logits, self._config.pad_token_id) - _BEFORE_DOUBT) // _GRAIN * _GRAIN
        return max(0, len(logits) - window.most_lookahead, min(clear, len(logits) - window.least_lookahead))
