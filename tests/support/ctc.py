"""Alphabets and hand-made logits for CTC searches."""

import string

import numpy as np

from captiond.decoder.types import Alphabet

# The blank is last, so that token 0 is a letter.
LETTERS = Alphabet((*string.ascii_uppercase, "'", " ", ""), blank=28)
LOWER_LETTERS = Alphabet(tuple(piece.lower() for piece in LETTERS.pieces), blank=28)


def frames_of(alphabet, *frames, rest=-30.0):
    """Logits with a row per frame: a piece that is certain, or {piece: log-probability}. "_" is the blank."""
    logits = np.full((len(frames), len(alphabet.pieces)), rest, np.float32)
    for row, frame in zip(logits, frames, strict=True):
        for piece, score in ({frame: 0.0} if isinstance(frame, str) else frame).items():
            row[alphabet.blank if piece == "_" else alphabet.pieces.index(piece)] = score
    return logits


def spoken(text, alphabet=LETTERS):
    """Logits for text in which "[AB4]" is heard as A, with B four nats behind."""
    frames = []
    for plain, _, doubt in (part.partition("[") for part in text.split("]")):
        frames += [frame for letter in plain for frame in (letter, "_")]
        if doubt:
            frames += [{doubt[0]: 0.0, doubt[1]: -float(doubt[2:])}, "_"]
    return frames_of(alphabet, *frames)


def text_of(emissions, alphabet=LETTERS):
    return " ".join("".join(alphabet.pieces[emission.id] for emission in emissions).split())


def run(search, logits):
    return search.advance(logits) + search.commit()
