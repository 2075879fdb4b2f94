"""Chooses the search for a model's head."""

from captiond.decoder.config import Beam, Greedy
from captiond.decoder.ctc.search import BeamSearch, GreedySearch
from captiond.decoder.scoring.context import ScoringContext
from captiond.decoder.transducer.search import TransducerSearch
from captiond.decoder.types import Alphabet, Search, Transducer


def open_search(
    alphabet: Alphabet,
    decoding: Greedy | Beam,
    *,
    frame_seconds: float,
    transducer: Transducer | None = None,
    scoring: ScoringContext | None = None,
) -> Search:
    """Start a search over one stream of frames, each `frame_seconds` long.

    Without a transducer, the frames are CTC logits.
    """
    search: Search
    if transducer is not None:
        search = TransducerSearch(alphabet, transducer, decoding, frame_seconds)
    elif isinstance(decoding, Greedy):
        search = GreedySearch(alphabet)
    else:
        search = BeamSearch(alphabet, decoding.beam_size, frame_seconds)
    search.set_scoring(scoring)
    return search
