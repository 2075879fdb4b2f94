"""One reading of a window: the words that follow those already kept."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from captiond.decoder.attention.search import Mask, Rules, search
from captiond.decoder.config import Beam, Greedy
from captiond.decoder.scoring.context import ScoringContext
from captiond.decoder.scoring.folding import UNSPACED
from captiond.models.decoder_tree import ROOT
from captiond.models.whisper.encoder import EncodedAudio
from captiond.models.whisper.model import Whisper
from captiond.streaming.text.words import TimedToken, TimedWord, WordBuilder, geometric_mean
from captiond.streaming.whisper.alignment import token_spans
from captiond.streaming.whisper.script import in_script

_TOKENS_PER_FRAME = 0.6  # 30 a second, since some scripts take three tokens for a letter
_FRAMES_BEFORE_ANCHOR = 10
# An unsure last word is invented if the decoder looked so far from where it could have been said.
_ASTRAY_FRAMES, _SURE = 30, 0.8


def token_ids(words: Sequence[TimedWord]) -> list[int]:
    return [token.id for word in words for token in word.tokens]


class Reading:
    """Times are samples of the stream's clock, on which the audio begins at `start`."""

    def __init__(self, model: Whisper, audio: EncodedAudio, start: int, kept: Sequence[TimedWord]) -> None:
        self._model, self._frames, self._start, self._kept = model, audio.frames, start, kept
        self._tree = model.decoder(audio)

    def guess(self, language: str, draft: Sequence[TimedWord]) -> None:
        """Run the likely text in one pass, so that the search pays only from where it departs from that."""
        forced = self._forced(language)
        nodes = self._tree.follow(
            ROOT, (forced + token_ids(draft))[: self._model.config.max_target_positions]
        )
        self._tree.prepare([nodes[0], *nodes[len(forced) - 1 :]])

    def languages(self) -> dict[str, float]:
        """The probability of each."""
        tokenizer = self._model.tokenizer
        if not tokenizer.languages:
            return {"en": 1.0}
        (logits,) = self._tree.logits(self._tree.follow(ROOT, [tokenizer.start]))
        logits = logits[list(tokenizer.languages.values())]
        weights = np.exp(logits - logits.max())
        return dict(zip(tokenizer.languages, (weights / weights.sum()).tolist(), strict=True))

    def words(
        self,
        language: str,
        decoding: Greedy | Beam,
        scoring: ScoringContext | None,
        *,
        unread_frames: int | None,
    ) -> list[TimedWord]:
        """Search, up to `unread_frames` before the end of the audio, or else until the decoder stops."""
        model, kept, forced = self._model, self._kept, self._forced(language)
        nodes = self._tree.follow(ROOT, forced)
        anchor = kept[-1].tokens if kept else ()
        first = (anchor[0].start - self._start) // model.frame_samples - _FRAMES_BEFORE_ANCHOR if kept else 0
        first = min(max(first, 0), self._frames - 1)
        room = model.config.max_target_positions - len(forced)
        rules = Rules(
            model.tokenizer.end,
            model.tokenizer.allowed,
            _word_starts(model, spaced=not UNSPACED.search(kept[-1].text))
            if kept
            else model.tokenizer.allowed,
            most_tokens=min(room, int(_TOKENS_PER_FRAME * (self._frames - first)) + 4),
            first_frame=first,
            horizon=None if unread_frames is None else self._frames - unread_frames,
        )
        best = search(self._tree, nodes[-1], token_ids(kept), decoding, rules, scoring)
        # The last kept word is aligned too, or its sound would go to the first new one.
        spans = token_spans(self._tree, [*nodes[len(nodes) - len(anchor) - 1 : -1], *best.nodes], first)
        texts = in_script(model.tokenizer.texts(best.tokens), language)
        tokens, astray = [], set()
        for at, (start, stop) in enumerate(spans[len(anchor) :]):
            times = self._start + start * model.frame_samples, self._start + stop * model.frame_samples
            tokens.append(TimedToken(best.tokens[at], texts[at], *times, best.probabilities[at]))
            if not start - _ASTRAY_FRAMES <= self._tree.focus(best.nodes[at]) <= stop + _ASTRAY_FRAMES:
                astray.add(tokens[-1])
        words = _as_words(tokens)
        while words and words[-1].confidence < _SURE and astray >= set(filter(_is_said, words[-1].tokens)):
            words.pop()
        return words

    def _forced(self, language: str) -> list[int]:
        return self._model.tokenizer.prompt(language) + token_ids(self._kept)


def _is_said(token: TimedToken) -> bool:
    """Punctuation has no sound: its time is the pause, and its doubt says nothing about the word."""
    return not token.text or any(map(str.isalnum, token.text))


def _as_words(tokens: Sequence[TimedToken]) -> list[TimedWord]:
    builder = WordBuilder()
    words = []
    for word in builder.feed(tokens) + builder.flush():
        if said := list(filter(_is_said, word.tokens)):
            confidence = geometric_mean(token.confidence for token in said)
            spaced = word.tokens[0].text.startswith(" ")
            words.append(
                replace(word, start=said[0].start, end=said[-1].end, confidence=confidence, spaced=spaced)
            )
        elif words and word.text.strip("."):
            last = words[-1]
            words[-1] = replace(last, text=f"{last.text} {word.text}", tokens=last.tokens + word.tokens)
    return words


@lru_cache(maxsize=4)
def _word_starts(model: Whisper, *, spaced: bool) -> Mask:
    """The tokens that may follow a kept word without changing it."""

    def starts_word(piece: str) -> bool:
        unspaced = piece[:1] == "\N{REPLACEMENT CHARACTER}" or bool(UNSPACED.match(piece))
        return piece[:1] in ("", " ") or unspaced or (not spaced and piece[0].isalnum())

    return model.tokenizer.allowed & np.array([*map(starts_word, model.alphabet.pieces)], np.uint8)
