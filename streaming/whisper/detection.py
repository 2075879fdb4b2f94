"""Which language is spoken, judged on more than one sentence."""

from collections.abc import Mapping

from captiond.models.types import SAMPLE_RATE
from captiond.models.whisper.languages import whisper_code

_PLAIN = 0.8  # the probability at which a reading counts for a language
# The first choice waits for this much speech, or for the longer time if no language stands out.
_FIRST_AFTER, _FIRST_BY = 2 * SAMPLE_RATE, 4 * SAMPLE_RATE
_CHANGE_AFTER = 20 * SAMPLE_RATE


class LanguageDetector:
    """Time is counted in samples of speech.

    Attributes:
        language: The one to write in; None until enough has been heard.
        rival: The one that is plainly spoken instead of a language that the user has set.
    """

    def __init__(self, language: str | None) -> None:
        self.language = language
        self.rival: str | None = None
        self._is_set = language is not None
        self._support = _CHANGE_AFTER if self._is_set else 0
        self._challenger, self._challenge = "", 0

    def branch(self) -> "LanguageDetector":
        """One for a later section of a recording, by which the language may have changed."""
        other = LanguageDetector(self.language)
        if not self._is_set:
            other._is_set, other._support = False, _FIRST_AFTER if self.language else 0
        return other

    def push(self, probabilities: Mapping[str, float], samples: int, *, last: bool) -> str:
        """Weigh a reading that adds so much speech, and return the language for it.

        `last` says that its words are about to be kept, so that a first choice cannot wait.
        """
        best = max(probabilities, key=probabilities.__getitem__)
        plain = probabilities[best] >= _PLAIN
        if self.language is None:
            self._support += samples
            if last or self._support >= (_FIRST_AFTER if plain else _FIRST_BY):
                self.language = best
            return best
        if best == whisper_code(self.language):
            self._support = min(self._support + samples, _CHANGE_AFTER)
            self._challenge, self.rival = 0, None
        elif plain:
            self._challenge = samples + (self._challenge if best == self._challenger else 0)
            self._challenger = best
            # A first choice that little has confirmed since is soon undone.
            if self._challenge > min(2 * self._support, _CHANGE_AFTER):
                self._yield_to(best)
        return self.language

    def _yield_to(self, language: str) -> None:
        if self._is_set:
            self.rival = language
        else:
            self.language, self._support, self._challenge = language, _CHANGE_AFTER, 0
