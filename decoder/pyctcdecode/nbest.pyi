from captiond.decoder._ctc.beam import Pieces, PrefixBeam
from captiond.decoder._ctc.rules import Rules
from captiond.decoder._dropin.decoder import OutputBeam
from captiond.decoder._scoring.ngrams import Ngrams
from captiond.decoder._scoring.scorer import Scorer
from captiond.decoder._types import Floats

class NBest(PrefixBeam):
    def __init__(
        self, pieces: Pieces, rules: Rules, scorer: Scorer, letters: list[str], subword: bool
    ) -> None: ...
    def advance(self, scores: Floats, totals: Floats) -> None: ...
    def finish(self, limit: int, ngrams: Ngrams | None) -> list[OutputBeam]: ...
