"""The decoder object, with pyctcdecode's names, signatures and defaults."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from captiond.decoder.ctc.beam import Pieces
from captiond.decoder.ctc.rules import Rules
from captiond.decoder.pyctcdecode.labels import is_subword, read_labels
from captiond.decoder.pyctcdecode.logits import as_scores, blocks_of, frame_peaks
from captiond.decoder.pyctcdecode.nbest import NBest
from captiond.decoder.pyctcdecode.ngram_settings import NgramSettings, index_words, require_finite
from captiond.decoder.pyctcdecode.scoring import HotwordScorer, NgramScorer
from captiond.decoder.scoring.ngram_file import read_ngram_file
from captiond.decoder.scoring.trie import Lexicon, Spellings
from captiond.errors import UsageError

BEAM_WIDTH = 100
BEAM_PRUNE_LOGP = -10.0
TOKEN_MIN_LOGP = -5.0
HOTWORD_WEIGHT = 10.0

WordFrames = list[tuple[str, tuple[int, int]]]
OutputBeam = tuple[str, Any, WordFrames, float, float]
BatchBeam = tuple[str, WordFrames, float, float]
Result = TypeVar("Result")


class BeamSearchDecoderCTC:
    """A CTC beam search, made by `build_ctcdecoder`. Several threads may use one at once."""

    def __init__(self, labels: Sequence[str], language_model: NgramSettings | None = None) -> None:
        columns = read_labels(labels)
        self._letters = [label.letters for label in columns]
        self._subword = is_subword(labels)
        self._pieces = Pieces(columns)
        self._spellings = Spellings(self._letters)
        self._language_model = language_model

    def reset_params(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        lm_score_boundary: bool | None = None,
    ) -> None:
        """Change how the language model is weighed, without loading it again."""
        if model := self._language_model:
            self._language_model = replace(
                model,
                alpha=model.alpha if alpha is None else alpha,
                beta=model.beta if beta is None else beta,
                unk_score_offset=model.unk_score_offset if unk_score_offset is None else unk_score_offset,
                lm_score_boundary=model.lm_score_boundary if lm_score_boundary is None else lm_score_boundary,
            )

    def cleanup(self) -> None:
        """Does nothing: the language model is freed with the decoder."""

    def decode_beams(
        self,
        logits: ArrayLike,
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        prune_history: bool = False,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
        lm_start_state: Any = None,
    ) -> list[OutputBeam]:
        """Find the likeliest texts.

        Args:
            logits: `[frames, columns]` of logits, log-probabilities or probabilities.
            beam_width: The most hypotheses that outlive a frame.
            beam_prune_logp: Hypotheses this far below the best are dropped.
            token_min_logp: Less likely tokens are not tried, unless they are the frame's best.
            prune_history: Of hypotheses that end in the same words, keep only the best.
            hotwords: Words to favour. Each word of a phrase counts by itself.
            hotword_weight: The bonus for a hotword, paid in step with its letters.
            lm_start_state: The `kenlm.State` of an earlier beam, to carry its sentence on.

        Returns:
            Best first: (text, KenLM state or None, [(word, (start frame, end frame))], acoustic score,
            combined score). The list is empty if no hypothesis survives.

        Raises:
            ValueError: The logits have the wrong shape or contain NaN, or a setting is unusable.
        """
        rules = _rules(beam_width, beam_prune_logp, token_min_logp, prune_history)
        return self._search(logits, rules, _index(hotwords), hotword_weight, lm_start_state, beam_width)

    def decode(
        self,
        logits: ArrayLike,
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
        lm_start_state: Any = None,
    ) -> str:
        """The first text of `decode_beams` with `prune_history` on, or "" if there is none."""
        rules = _rules(beam_width, beam_prune_logp, token_min_logp, True)
        return _best_text(self._search(logits, rules, _index(hotwords), hotword_weight, lm_start_state, 1))

    def decode_beams_batch(
        self,
        pool: object,
        logits_list: Iterable[ArrayLike],
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        prune_history: bool = False,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
    ) -> list[list[BatchBeam]]:
        """`decode_beams` for each clip, without the KenLM states. For `pool`, see `decode_batch`."""
        rules, lexicon = _rules(beam_width, beam_prune_logp, token_min_logp, prune_history), _index(hotwords)

        def beams_of(logits: ArrayLike) -> list[BatchBeam]:
            beams = self._search(logits, rules, lexicon, hotword_weight, None, beam_width)
            return [(text, words, acoustic, combined) for text, _, words, acoustic, combined in beams]

        return self._each(beams_of, logits_list, pool)

    def decode_batch(
        self,
        pool: object,
        logits_list: Iterable[ArrayLike],
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
    ) -> list[str]:
        """`decode` for each clip. Any `pool` but None asks for parallel decoding, which uses threads."""
        rules, lexicon = _rules(beam_width, beam_prune_logp, token_min_logp, True), _index(hotwords)

        def text_of(logits: ArrayLike) -> str:
            return _best_text(self._search(logits, rules, lexicon, hotword_weight, None, 1))

        return self._each(text_of, logits_list, pool)

    def _each(
        self, decode: Callable[[ArrayLike], Result], clips: Iterable[ArrayLike], pool: object
    ) -> list[Result]:
        if pool is None:
            return [decode(clip) for clip in clips]
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return list(threads.map(decode, clips))

    def _search(
        self, logits: ArrayLike, rules: Rules, hotwords: Lexicon, weight: float, start_state: Any, limit: int
    ) -> list[OutputBeam]:
        require_finite("hotword_weight", weight)
        scores = as_scores(logits, len(self._letters))
        peaks = frame_peaks(scores)
        if (peaks == -math.inf).any():
            return []
        scorer, ngrams = HotwordScorer(self._spellings, hotwords, weight), None
        if model := self._language_model:
            ngrams = model.ngrams(start_state)
            scorer = NgramScorer(self._spellings, hotwords, weight, ngrams, model)
        kernel = NBest(self._pieces, rules, scorer, self._letters, self._subword)
        for block, totals in blocks_of(scores, peaks):
            kernel.advance(block, totals)
        return kernel.finish(limit, ngrams)


def build_ctcdecoder(
    labels: Iterable[str],
    kenlm_model_path: str | os.PathLike[str] | None = None,
    unigrams: Iterable[str] | None = None,
    alpha: float = 0.5,
    beta: float = 1.5,
    unk_score_offset: float = -10.0,
    lm_score_boundary: bool = True,
) -> BeamSearchDecoderCTC:
    """Make a decoder that answers as pyctcdecode's does.

    Args:
        labels: The text of each column of the logits. If none is a blank, one more column is.
        kenlm_model_path: An ARPA or KenLM binary file, gzipped or not.
        unigrams: The known words. By default those of a file named `*.arpa`, and otherwise none.
        alpha: The weight of the language model.
        beta: The bonus for each word, with a language model.
        unk_score_offset: The penalty for an unknown word.
        lm_score_boundary: Score each clip as a whole sentence.

    Raises:
        ValueError: The labels or weights are unusable.
        ModelError: The language model cannot be loaded, or KenLM is not installed.
    """
    if kenlm_model_path is None:
        return BeamSearchDecoderCTC(list(labels))
    path = Path(kenlm_model_path)
    file = read_ngram_file(path)
    lexicon, has_unigrams = index_words(file, path, unigrams)
    model = NgramSettings(file, lexicon, has_unigrams, alpha, beta, unk_score_offset, lm_score_boundary)
    return BeamSearchDecoderCTC(list(labels), model)


def _rules(beam_width: int, beam_prune_logp: float, token_min_logp: float, prune_history: bool) -> Rules:
    if not isinstance(beam_width, Integral) or beam_width < 1:
        raise UsageError(f"beam_width is {beam_width!r}; use a whole number from 1 up")
    if math.isnan(beam_prune_logp) or math.isnan(token_min_logp):
        raise UsageError("beam_prune_logp or token_min_logp is NaN; use a negative number")
    return Rules(
        width=beam_width,
        token_floor=token_min_logp,
        margin=-beam_prune_logp,
        recombine=prune_history,
        likeliest_times=False,
    )


def _index(hotwords: Iterable[str] | None) -> Lexicon:
    if isinstance(hotwords, str):
        raise UsageError(f"hotwords is one string; give a list, such as [{hotwords!r}]")
    words = " ".join(() if hotwords is None else hotwords).split()
    return Lexicon(words, [-len(word) for word in words])


def _best_text(beams: list[OutputBeam]) -> str:
    return beams[0][0] if beams else ""
