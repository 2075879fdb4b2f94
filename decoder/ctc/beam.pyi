from collections.abc import Iterable

from captiond.decoder.ctc.rules import Label, Rules
from captiond.decoder.scoring.scorer import Scorer

class Pieces:
    def __init__(self, labels: Iterable[Label]) -> None: ...

class PrefixBeam:
    def __init__(self, pieces: Pieces, rules: Rules, scorer: Scorer) -> None: ...
    def follow(self, rules: Rules) -> None: ...
