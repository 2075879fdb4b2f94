"""Search: scores in, hypotheses out. The public part is a drop-in replacement for pyctcdecode."""

from captiond.decoder.pyctcdecode.decoder import BeamSearchDecoderCTC, build_ctcdecoder
from captiond.decoder.scoring.ngram_file import has_kenlm

__all__ = ["BeamSearchDecoderCTC", "build_ctcdecoder", "has_kenlm"]
