"""Toy transducers, and plain Python searches to hold the kernel against."""

import math
from collections import defaultdict

import numpy as np

from captiond.decoder.factory import open_search
from captiond.decoder.types import Alphabet, Emission

FRAME_SECONDS = 0.08
RNNT, TDT = (), (0, 1, 2, 3, 4)


def search_with(network, decoding):
    return open_search(network.alphabet, decoding, frame_seconds=FRAME_SECONDS, transducer=network)


def decode(network, decoding, frames):
    search = search_with(network, decoding)
    return search.advance(frames) + search.commit()


def ids(emissions):
    return tuple(emission.id for emission in emissions)


class RandomTransducer:
    """A small predictor and joint. `jitter` stands for rounding that varies with the batch."""

    state_size = 8

    def __init__(self, seed, durations, *, letters=5, max_symbols=3, blank_bias=2.0, jitter=0.0):
        self.alphabet = Alphabet((*"abcdefghijklmnopqrstuvwxyz"[:letters], ""), blank=letters)
        self.durations, self.max_symbols, self.jitter = durations, max_symbols, jitter
        self.random = np.random.default_rng(seed)
        self.embedding = self.random.normal(size=(letters + 1, self.state_size))
        self.recurrence = self.random.normal(size=(self.state_size, self.state_size)) / 2
        self.head = self.random.normal(size=(self.state_size, letters + 1 + len(durations)))
        self.bias = np.eye(self.head.shape[1])[letters] * blank_bias
        self.predicted = []

    def frames(self, count):
        return self.random.normal(size=(count, self.state_size)).astype(np.float32)

    def predict(self, tokens, states):
        self.predicted.append([(token, state.tobytes()) for token, state in zip(tokens, states, strict=True)])
        states = np.tanh(self.embedding[tokens] + states @ self.recurrence + self.jitter * len(tokens))
        return states.astype(np.float32), states.astype(np.float32)

    def join(self, frames, predictions):
        hidden = np.tanh(frames + predictions + self.jitter * len(frames))
        return (hidden @ self.head + self.bias).astype(np.float32)


class ScriptedTransducer:
    """Asks `script(frame, text)` for the probabilities of pieces ("" is the blank) and of durations.

    Whatever it leaves out is `unlikely`. A duration that it leaves open is the one an RNNT would take.
    """

    state_size = 1

    def __init__(self, pieces, durations, script, *, max_symbols=10, unlikely=1e-7):
        self.alphabet = Alphabet((*pieces, ""), blank=len(pieces))
        self.durations, self.max_symbols = durations, max_symbols
        self.script, self.unlikely = script, unlikely
        self.texts = [""]

    def frames(self, count):
        return np.arange(count, dtype=np.float32)[:, None]

    def text(self, emissions):
        return "".join(self.alphabet.pieces[emission.id] for emission in emissions)

    def predict(self, tokens, states):
        for token, (state,) in zip(tokens, states, strict=True):
            self.texts.append(self.texts[int(state)] + self.alphabet.pieces[token])
        states = np.arange(len(self.texts) - len(tokens), len(self.texts), dtype=np.float32)[:, None]
        return states, states

    def join(self, frames, predictions):
        rows = []
        for (frame,), (text,) in zip(frames, predictions, strict=True):
            odds = self.script(int(frame), self.texts[int(text)]) or {"": 1}
            if not any(isinstance(key, int) for key in odds):
                odds = odds | {int(max(odds, key=odds.get) == ""): 1}
            rows.append([odds.get(key, self.unlikely) for key in (*self.alphabet.pieces, *self.durations)])
        with np.errstate(divide="ignore"):
            return np.log(rows, dtype=np.float32)


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits)


def scores_at(network, frame, tokens):
    """The log-probabilities of tokens and of durations, with the predictor run from the start."""
    state = np.zeros((1, network.state_size), np.float32)
    for token in (network.alphabet.blank, *tokens):
        output, state = network.predict(np.array([token], np.int32), state)
    logits = network.join(frame[None], output)[0].astype(np.float64)
    count = len(network.alphabet.pieces)
    return log_softmax(logits[:count]), log_softmax(logits[count:]) if network.durations else np.zeros(1)


def plain_greedy(network, frames):
    emissions, frame, symbols = [], 0, 0
    while frame < len(frames):
        tokens, durations = scores_at(network, frames[frame], ids(emissions))
        token, duration = int(tokens.argmax()), (network.durations or (0,))[durations.argmax()]
        if token != network.alphabet.blank:
            confidence = 1 + (np.exp(tokens) * tokens).sum() / math.log(len(tokens))
            emissions.append(Emission(token, frame, max(duration, 1), confidence))
        symbols += 1
        if duration or token == network.alphabet.blank or symbols == network.max_symbols:
            frame, symbols = frame + max(duration, 1), 0
    return emissions


def steps_from(network, frames, beam, tokens, frame, symbols, width=None):
    """Each (tokens, next frame, score) that one step can reach by the `width` likeliest choices."""
    token_scores, duration_scores = scores_at(network, frames[frame], tokens)
    reward = beam.duration_reward if network.durations else 0
    for token in np.argsort(-token_scores)[:width]:
        for choice in np.argsort(-duration_scores)[:width]:
            blank, duration = token == network.alphabet.blank, (network.durations or (0,))[choice]
            if duration == 0 and (blank or symbols + 1 == network.max_symbols):
                duration = 1
            score = ((1 - reward) * token_scores[token] + reward * duration_scores[choice]) / (1 - reward)
            yield tokens if blank else (*tokens, int(token)), frame + duration, score


def exhaustive(network, frames, beam):
    """The summed score of every path, by its tokens and the frame on which it lands."""
    totals = defaultdict(lambda: -math.inf)

    def walk(tokens, frame, symbols, score):
        if frame >= len(frames):
            totals[tokens, frame] = np.logaddexp(totals[tokens, frame], score)
            return
        for longer, landing, step in steps_from(network, frames, beam, tokens, frame, symbols):
            walk(longer, landing, symbols + 1 if landing == frame else 0, score + step)

    walk((), 0, 0, 0.0)
    return dict(totals)


def best_of(scores, count):
    return dict(sorted(scores.items(), key=lambda item: -item[1])[:count])


def plain_beam(network, frames, beam):
    """The same as `exhaustive`, for the hypotheses that a beam with no margin keeps."""
    places = max(1, round(beam.beam_size * beam.patience))
    waiting = defaultdict(dict, {0: {(): 0.0}})
    for frame in range(len(frames)):
        reading, symbols = best_of(waiting.pop(frame, {}), beam.beam_size), 0
        while reading:
            for tokens, score in reading.items():
                steps = steps_from(network, frames, beam, tokens, frame, symbols, beam.beam_size)
                for longer, landing, step in steps:
                    merged = np.logaddexp(waiting[landing].get(longer, -math.inf), score + step)
                    waiting[landing][longer] = merged
            finished = list(best_of(waiting[frame + 1], places).values())
            floor = finished[-1] if len(finished) == places else -math.inf
            staying = best_of(waiting.pop(frame, {}), beam.beam_size)
            reading, symbols = (
                {tokens: score for tokens, score in staying.items() if score > floor},
                symbols + 1,
            )
        for landing, scores in waiting.items():
            waiting[landing] = best_of(scores, places)
    return {(tokens, frame): score for frame, scores in waiting.items() for tokens, score in scores.items()}


def winner(scores, beam):
    def normalised(key):
        return scores[key] / max(1, len(key[0])) ** beam.length_penalty if scores[key] < 0 else scores[key]

    return max(scores, key=normalised)[0]
