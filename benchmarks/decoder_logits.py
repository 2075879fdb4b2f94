"""Writes the two sets of logits that the decoder benchmarks read.

OUT/wav2vec2 has the real model's output for each clip of the speech folder. OUT/pieces has seeded logits over
1,024 subword pieces, which spell the same transcripts among confusions and noise. Labels are lower case, as
the Sphinx trigram is.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from decoder_corpus import Clip, write_corpus
from speech import add_speech_argument, list_clips, read_samples

from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser

BOUNDARY = "\N{LOWER ONE EIGHTH BLOCK}"
PIECES = 1024
LONGEST_PIECE = 6


def choose_pieces(texts: list[str]) -> list[str]:
    """Every letter, and the commonest runs of them. As in SentencePiece, the bare boundary is a piece."""
    words = [BOUNDARY + word for text in texts for word in text.split()]
    runs = Counter(
        word[start:stop]
        for word in words
        for start in range(len(word))
        for stop in range(start + 1, min(start + LONGEST_PIECE, len(word)) + 1)
    )
    return ["<unk>", *sorted(runs, key=lambda run: (len(run) > 1, -runs[run], run))[: PIECES - 1]]


def tokenise(text: str, columns: dict[str, int]) -> list[int]:
    rest, tokens = BOUNDARY + text.replace(" ", BOUNDARY), []
    while rest:
        piece = next(rest[:size] for size in range(LONGEST_PIECE, 0, -1) if rest[:size] in columns)
        tokens.append(columns[piece])
        rest = rest[len(piece) :]
    return tokens


def seeded_logits(tokens: list[int], pieces: list[str], random: np.random.RandomState) -> np.ndarray:
    blank = len(pieces)
    path = [step for token in tokens for step in [token] * random.randint(1, 3) + [blank] * random.randint(3)]
    logits = random.normal(0, 1.5, (len(path), blank + 1))
    for row, token in zip(logits, path, strict=True):
        row[blank] += 8
        row[token] += 6 if token == blank else 14
        if token != blank:
            alike = [column for column, piece in enumerate(pieces) if piece[:2] == pieces[token][:2]]
            row[random.choice(alike, 3)] += random.uniform(6, 13, 3)
    return logits


def write_pieces(rows: list[dict], folder: Path) -> None:
    pieces = choose_pieces([row["text"].lower() for row in rows])
    columns = {piece: column for column, piece in enumerate(pieces)}
    clips = []
    for seed, row in enumerate(rows):
        logits = seeded_logits(tokenise(row["text"].lower(), columns), pieces, np.random.RandomState(seed))
        clips.append(Clip(row["id"], row["set"], row["text"], logits))
    write_corpus(folder, pieces, len(pieces), clips)


def write_wav2vec2(rows: list[dict], speech: Path, folder: Path) -> None:
    model = load_recogniser(RecognitionOptions("facebook/wav2vec2-base-960h"), live=False).model
    clips = []
    for row in rows:
        encoder = model.encoder("file")
        steps = encoder.feed(read_samples(speech / row["path"])) + encoder.finish()
        clips.append(Clip(row["id"], row["set"], row["text"], np.concatenate([s.settled for s in steps])))
    blank = model.alphabet.blank
    labels = [piece.lower() or f"<{column}>" for column, piece in enumerate(model.alphabet.pieces)]
    labels[blank] = "<pad>"
    write_corpus(folder, labels, blank, clips)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    add_speech_argument(parser, "--speech")
    parser.add_argument("--sets", nargs="+", default=["clean", "other", "meeting"])
    parser.add_argument("--only", choices=["wav2vec2", "pieces"])
    args = parser.parse_args()
    rows = list_clips(args.speech)
    rows = [row for row in rows if row["set"] in args.sets] or rows
    if args.only != "wav2vec2":
        write_pieces(rows, args.out / "pieces")
    if args.only != "pieces":
        write_wav2vec2(rows, args.speech, args.out / "wav2vec2")


if __name__ == "__main__":
    main()
