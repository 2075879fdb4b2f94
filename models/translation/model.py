"""A loaded Marian or T5 checkpoint."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from captiond.decoder.attention.loops import copies_at_end, most_copies
from captiond.decoder.attention.search import Hypothesis, Rules, search_until
from captiond.decoder.config import Greedy
from captiond.models.backends.runtime import Runtime
from captiond.models.checkpoint import Checkpoint
from captiond.models.decoder_tree import ROOT
from captiond.models.translation.config import read_config
from captiond.models.translation.steps import Steps, TextTree
from captiond.models.translation.tokenizer import read_tokenizer

# A translation may take this many tokens for each of its source's, and a few more.
_GROWTH, _SPARE_TOKENS = 3, 12


class Generated(NamedTuple):
    """`ended` is false if the decoder had to be stopped, because it looped or ran on."""

    tokens: tuple[int, ...]
    ended: bool


class TextModel:
    """Weights, shared by every room and language, and safe to use from several threads."""

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self.name = checkpoint.name
        self.config = config = read_config(checkpoint)
        self.tokenizer = read_tokenizer(checkpoint, config)
        self.steps = Steps(checkpoint, config, runtime)
        self._allowed = np.ones(config.vocab_size, np.uint8)
        self._allowed[config.pad_token_id] = 0

    def generate(self, prefix: Sequence[int], source: Sequence[int]) -> Generated:
        """Translate greedily. The prefix, the source and an end must fit the model's positions."""
        config = self.config
        most = min(_GROWTH * len(source) + _SPARE_TOKENS, config.max_position_embeddings - 1)
        said = most_copies(source)  # A speaker may well say a thing three times.
        stopped = False

        def stop(text: Hypothesis) -> Hypothesis | None:
            nonlocal stopped
            copies, period = copies_at_end(text.tokens)
            if copies > said + 1:
                stopped = True
                return text.without_last((copies - said) * period)
            stopped = len(text.tokens) >= most
            return text if stopped else None

        tree = TextTree(self.steps, [*prefix, *source, config.eos_token_id])
        (root,) = tree.follow(ROOT, [config.decoder_start_token_id])
        rules = Rules(config.eos_token_id, self._allowed, self._allowed, most)
        return Generated(search_until(stop, tree, root, [], Greedy(), rules).tokens, not stopped)
