"""Notices when a model has been very unsure for a while."""

from collections import deque
from collections.abc import Iterable
from statistics import fmean

from captiond.models.load import SpeechModel
from captiond.models.whisper.model import Whisper
from captiond.protocol import Word

_WORDS = 50
# Whisper's confidence is a probability. The others' is 1 less the normalised entropy, which runs higher.
_LOW_PROBABILITY, _LOW_CERTAINTY = 0.55, 0.85
_RECOVERY = 0.03  # so that a warning does not come and go with every caption


class ConfidenceMonitor:
    def __init__(self, model: SpeechModel) -> None:
        self.low = False
        self._floor = _LOW_PROBABILITY if isinstance(model, Whisper) else _LOW_CERTAINTY
        self._recent: deque[float] = deque(maxlen=_WORDS)

    def add(self, words: Iterable[Word]) -> None:
        self._recent.extend(word.confidence for word in words)
        if len(self._recent) == _WORDS:
            self.low = fmean(self._recent) < self._floor + _RECOVERY * self.low
