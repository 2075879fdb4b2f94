"""Maps the encoder's frames to the stream's clock."""

import sys
from collections import deque
from collections.abc import Iterable

from captiond.decoder.types import Emission
from captiond.models.types import AcousticModel
from captiond.streaming.text.words import TimedToken


class Timeline:
    """The encoder does not hear long silences, so its frames fall behind the clock by a known amount."""

    def __init__(self, model: AcousticModel) -> None:
        self._alphabet = model.alphabet
        self._last_frame = sys.maxsize
        self._frame_samples = model.frame_samples
        self._splices = deque([(0, 0)])  # from this sample of the encoder's, it is behind by that many

    def splice(self, *, encoded: int, sample: int) -> None:
        """After `encoded` samples, the encoder goes on with the stream's `sample`."""
        self._splices.append((encoded, sample - encoded))

    def end_at(self, encoded: int) -> None:
        """The audio ends here. What a transducer emits in the silence after it was spoken before."""
        self._last_frame = max(0, encoded - 1) // self._frame_samples

    def sample(self, frame: int) -> int:
        encoded = frame * self._frame_samples
        behind = next(
            (lag for first, lag in reversed(self._splices) if first <= encoded), self._splices[0][1]
        )
        return encoded + behind

    def place(self, emissions: Iterable[Emission]) -> list[TimedToken]:
        tokens = []
        for each in emissions:
            frame = min(each.frame, self._last_frame)
            start = self.sample(frame)
            end = start + min(each.frames, self._last_frame + 1 - frame) * self._frame_samples
            text, byte = self._alphabet.pieces[each.id], self._alphabet.partial_bytes.get(each.id)
            tokens.append(TimedToken(each.id, text, start, end, each.confidence, byte))
        return tokens

    def forget_before(self, encoded: int) -> None:
        while len(self._splices) > 1 and self._splices[1][0] < encoded:
            self._splices.popleft()
