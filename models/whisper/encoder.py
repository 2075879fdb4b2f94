"""Encodes a window of audio that grows.

Whisper's encoder is not incremental: it was trained on 30 s at once, padded with silence, and every frame
attends to every other. Two approximations make it cheap enough to run twice a second. The padding is encoded
once, as a thin sample, for the decoder to attend to. And frames that have had enough audio after them are
frozen: newer frames attend to their cached keys and values.
"""

from dataclasses import dataclass

import numpy as np

from captiond.decoder.types import Floats
from captiond.models.backends.runtime import Array
from captiond.models.whisper.config import FRAME_SAMPLES
from captiond.models.whisper.features import log_mel, normalise
from captiond.models.whisper.steps import Steps

_SILENT_FRAMES = 12  # encoded after the audio, so that the model hears it end
_PADDING_STRIDE = 16
_PADDING_FROM = 300
_GRAIN = 6  # The int8 kernel takes six rows at a time.
_REACH = 2  # frames that the convolutions read on either side
# The peak of ordinary speech, in log10 of a mel band's power. Quieter audio is raised to it.
_USUAL_PEAK = 0.8


@dataclass(frozen=True)
class EncodedAudio:
    """The keys and values for each decoder layer. The first `frames` are audio; padding follows."""

    caches: list[Array]
    frames: int


def encode_padding(steps: Steps) -> list[Array]:
    """A sample of the states of silence, at positions across the window."""
    config = steps.config
    positions = np.arange(config.max_source_positions - 1, -1, -_PADDING_STRIDE, dtype=np.int32)[::-1].copy()
    rows = np.full((1, 2 * len(positions), config.num_mel_bins), -np.inf, np.float32)
    (x,) = steps.stem(normalise(rows, _USUAL_PEAK), positions)
    outputs = steps.encoder(x, *map(steps.runtime.zeros, steps.encoder_cache(0)))
    return [each[:, _PADDING_FROM // _PADDING_STRIDE :] for each in outputs[2 * config.encoder_layers :]]


class WindowEncoder:
    """The state of one window. Its start is fixed, and its audio only ever gets longer."""

    def __init__(self, steps: Steps, padding: list[Array]) -> None:
        self._steps, self._padding = steps, padding
        self._frozen = 0
        self._loudest = -np.inf
        self._own = list(map(steps.runtime.zeros, steps.encoder_cache(0)))
        self._for_decoder = list(map(steps.runtime.zeros, steps.decoder_cache(0)))

    def encode(self, samples: Floats, open_frames: int | None = None) -> EncodedAudio:
        """Encode the window's audio so far, and then freeze all but the last `open_frames`."""
        steps, config, frozen = self._steps, self._steps.config, self._frozen
        frames = -(-len(samples) // FRAME_SAMPLES)
        stop = min(-(-(frames + _SILENT_FRAMES) // _GRAIN) * _GRAIN, config.max_source_positions)
        first = max(0, frozen - _REACH)
        rows = log_mel(samples, 2 * first, 2 * stop, config.num_mel_bins)
        self._loudest = max(self._loudest, float(rows.max()))
        gain = max(0.0, _USUAL_PEAK - self._loudest)
        mel = normalise(rows + gain, self._loudest + gain)
        (x,) = steps.stem(mel[None], np.arange(first, stop, dtype=np.int32))
        outputs = steps.encoder(x[frozen - first :], *self._own)
        own, for_decoder = outputs[: len(self._own)], outputs[len(self._own) :]

        before = [each[:, :frozen] for each in self._for_decoder]
        self._for_decoder = self._join(before, for_decoder, self._padding)
        if open_frames is not None and (count := (frames - open_frames - frozen) // _GRAIN * _GRAIN) > 0:
            self._own = self._join(self._own, [each[:, :count] for each in own])
            self._frozen += count
        return EncodedAudio(self._for_decoder, frames)

    def _join(self, *runs: list[Array]) -> list[Array]:
        return [self._steps.runtime.concatenate(parts, axis=1) for parts in zip(*runs, strict=True)]
