"""Conversations in which it is known who says each word."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby, permutations
from pathlib import Path

import numpy as np
from speech import RATE, list_clips, read_samples

from captiond.protocol import Final


@dataclass
class Conversation:
    """`words` are (text, start, end, speaker). The speaker is None where two talk at once."""

    name: str
    samples: np.ndarray
    words: list[tuple[str, float, float, str | None]]


def taking_turns(folder: Path, name: str, seconds: float, seed: int = 0, speakers: int = 4) -> Conversation:
    """Readers of one set take turns of 3 to 15 s, cut between words, with gaps of up to 0.8 s."""
    random = np.random.default_rng(seed)
    rows = [row for row in list_clips(folder) if row["set"] == name]
    readers = {
        who: _joined(folder, list(own), who) for who, own in groupby(rows, key=lambda row: row["speaker"])
    }
    left = {who: readers[who].words for who in random.permutation(sorted(readers))[:speakers]}
    parts, words, clock, last = [], [], 0.0, None
    while clock < seconds and (able := [who for who, rest in left.items() if who != last and len(rest) > 15]):
        last, length = random.choice(able), random.uniform(3.3, 15)
        start = left[last][0][1]
        said = [word for word in left[last] if word[2] - start <= length]
        left[last] = left[last][len(said) :]
        parts.append(readers[last].samples[round(start * RATE) : round(said[-1][2] * RATE)])
        parts.append(np.zeros(round(random.uniform(0, 0.8) * RATE), np.float32))
        words += [(text, a - start + clock, b - start + clock, who) for text, a, b, who in said]
        clock += (len(parts[-2]) + len(parts[-1])) / RATE
    return Conversation(f"{name}-{seed}", np.concatenate(parts), words)


def meetings(folder: Path, name: str) -> list[Conversation]:
    """The clips of a set that has `turns`."""

    def speaker(row: dict, start: float, end: float) -> str | None:
        talking = {who for first, last, who in row["turns"] if first < end and start < last}
        return talking.pop() if len(talking) == 1 else None

    return [
        Conversation(
            row["id"],
            read_samples(folder / row["path"]),
            [(text, start, end, speaker(row, start, end)) for text, start, end in row["words"]],
        )
        for row in list_clips(folder)
        if row["set"] == name
    ]


def _joined(folder: Path, rows: list[dict], who: str) -> Conversation:
    parts, words = [], []
    for row in rows:
        offset = sum(map(len, parts)) / RATE
        words += [(text, offset + start, offset + end, who) for text, start, end in row["words"]]
        parts.append(read_samples(folder / row["path"]))
    return Conversation(who, np.concatenate(parts), words)


def attribution(conversation: Conversation, finals: list[Final]) -> dict[str, float]:
    """In percent of the words of one speaker at a time, once each label is paired with one speaker.

    A word has the label of the caption that is nearest to its middle, whether or not it was recognised.
    """
    counts: Counter[tuple[str, str | None]] = Counter()
    for _, start, end, who in conversation.words:
        middle = (start + end) / 2
        if who:
            counts[
                who, min(finals, key=lambda final: max(final.start - middle, middle - final.end)).speaker
            ] += 1
    people = sorted({who for who, _ in counts})
    labels = sorted({final.speaker for final in finals if final.speaker})
    pairings = permutations([*labels, *[""] * (len(people) - len(labels))], len(people))
    right = max(sum(counts[pair] for pair in zip(people, pairing, strict=True)) for pairing in pairings)
    total, unnamed = counts.total(), sum(counts[who, None] for who in people)
    shares = {"right": right, "unnamed": unnamed, "wrong": total - right - unnamed}
    figures = {key: round(100 * count / total, 1) for key, count in shares.items()}
    return figures | {"words": total, "speakers": len(people), "labels": len(labels)}
