from captiond.decoder.ctc.beam import Pieces, PrefixBeam
from captiond.decoder.ctc.rules import Rules
from captiond.decoder.pyctcdecode.decoder import OutputBeam
from captiond.decoder.scoring.ngrams import Ngrams
from captiond.decoder.scoring.scorer import Scorer
from captiond.decoder.types import Floats

class NBest(PrefixBeam):
    def __init__(
        self, pieces: Pieces, rules: Rules, scorer: Scorer, letters: list[str], subword: bool
    ) -> None: ...
    def advance(self, scores: Floats, totals: Floats) -> None: ...
    def finish(self, limit: int, ngrams: Ngrams | None) -> list[OutputBeam]: ...
