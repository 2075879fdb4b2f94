"""Streams an offline model by encoding a sliding window afresh at every step, as NeMo does."""

from dataclasses import dataclass

import numpy as np

from captiond.decoder.types import Floats
from captiond.models.parakeet.config import ROWS_PER_FRAME
from captiond.models.parakeet.features import LogMel, blocks, normalise
from captiond.models.parakeet.steps import Chunk, EncoderSteps
from captiond.models.types import Encoded, Pace, StepSize


@dataclass(frozen=True)
class _Window:
    """In frames of 80 ms. A step comes every `stride`, and settles all but the last `right`."""

    left: int
    stride: int
    right: int


# Offline models fall apart with much under 2 s of right context, so only the refresh can be quicker.
_WINDOWS: dict[Pace, _Window] = {
    "low": _Window(125, 4, 25),
    "balanced": _Window(125, 8, 25),
    "accurate": _Window(125, 12, 50),
    "file": _Window(125, 125, 63),
}
_HURRIED_STRIDE = 25
# At a pause these stay tentative, since the next word may be starting in them.
_EDGE_FRAMES = 2
_BEFORE_TAIL_FRAMES = 50
_QUIET_PERCENT = 2


class BufferedEncoder:
    shared_step_samples = 0

    def __init__(self, steps: EncoderSteps, pace: Pace, prompt: int, tail_frames: int) -> None:
        self._tail_frames = tail_frames
        self._steps, self._live, self._prompt = steps, pace != "file", prompt
        self._window = window = _WINDOWS[pace]
        self._stride = window.stride
        self._features = LogMel(steps.config.mels, steps.config.preemphasis)
        self._settled = 0  # frames
        # Where the last window ended. A file's first window is a full one, so a short file is decoded whole.
        self._seen = 0 if self._live else window.left + window.right

    @property
    def awaited_samples(self) -> int:
        return self._features.samples_until((self._seen + self._stride) * ROWS_PER_FRAME)

    def feed(self, samples: Floats) -> list[Encoded]:
        encoded = []
        for block in blocks(samples):
            self._features.feed(block)
            while (stop := self._seen + self._stride) * ROWS_PER_FRAME <= self._features.count:
                encoded.append(self._step(stop * ROWS_PER_FRAME, stop - self._window.right))
        return encoded

    def settle(self) -> list[Encoded]:
        stop = self._features.count // ROWS_PER_FRAME
        if not self._live or stop - _EDGE_FRAMES <= self._settled:
            return []
        return [self._step(stop * ROWS_PER_FRAME, stop - _EDGE_FRAMES)]

    def finish(self) -> list[Encoded]:
        self._features.finish()
        total = self._steps.config.subsampled(self._features.count)
        if total <= self._settled:
            return []
        tail = [self._tail()] if self._tail_frames else []
        return [self._step(self._features.count, total), *tail]

    def set_step_size(self, step_size: StepSize) -> None:
        stride = self._window.stride
        self._stride = {"normal": stride, "easy": 2 * stride, "hurried": max(stride, _HURRIED_STRIDE)}[
            step_size
        ]

    def _step(self, stop_row: int, settle_until: int) -> Encoded:
        """Encode the window that ends at `stop_row` as if it were a whole recording."""
        frames = self._encode(self._rows(stop_row))[min(self._settled, self._window.left) :]
        settled = max(0, settle_until - self._settled)
        self._settled += settled
        self._seen = stop_row // ROWS_PER_FRAME
        self._features.forget(before=(self._settled - self._window.left) * ROWS_PER_FRAME)
        return Encoded(frames[:settled], frames[settled:] if self._live else frames[:0])

    def _tail(self) -> Encoded:
        """Frames of silence after the end. They are encoded apart, so that those of speech stay NeMo's."""
        rows = self._rows(self._features.count)
        # As quiet as the room was: digital silence would lie far outside the normalised range.
        quiet = np.percentile(rows, _QUIET_PERCENT, axis=0).astype(np.float32)
        silence = np.tile(quiet, (self._tail_frames * ROWS_PER_FRAME, 1))
        frames = self._encode(np.concatenate([rows[-_BEFORE_TAIL_FRAMES * ROWS_PER_FRAME :], silence]))
        return Encoded(frames[-self._tail_frames :], frames[:0])

    def _rows(self, stop_row: int) -> Floats:
        rows = self._features.rows(max(0, self._settled - self._window.left) * ROWS_PER_FRAME, stop_row)
        return normalise(rows) if self._steps.config.normalised else rows

    def _encode(self, rows: Floats) -> Floats:
        steps, count = self._steps, self._steps.config.subsampled(len(rows))
        masked = steps.mask_rows(rows, 0, count, len(rows))
        return steps.attend(Chunk(masked, np.ones((count, count), np.bool_), self._prompt))[0]
