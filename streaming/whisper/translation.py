"""Speech in any of Whisper's languages, to English text.

A translation does not keep the order of the speech, so it is made a sentence at a time, without word times.
"""

import numpy as np

from captiond.decoder.attention.search import Rules, search
from captiond.decoder.config import Beam
from captiond.decoder.types import Floats
from captiond.errors import UsageError
from captiond.models.decoder_tree import ROOT
from captiond.models.load import SpeechModel
from captiond.models.types import SAMPLE_RATE
from captiond.models.whisper.model import Whisper
from captiond.streaming.audio.samples import sample_count

_LONGEST = sample_count(28)
# Shorter speech is filled up with silence. With only the encoder's thin padding, Whisper often says it twice.
_SHORTEST = sample_count(6)
_TOKENS_PER_SECOND = 8
_BEAM = Beam(4)


def translates(model: SpeechModel) -> bool:
    """Turbo and the distilled models, which have lost decoder layers, were trained only to transcribe."""
    return (
        isinstance(model, Whisper)
        and model.config.multilingual
        and model.config.decoder_layers >= model.config.encoder_layers
    )


def as_translator(model: SpeechModel) -> Whisper:
    if not (isinstance(model, Whisper) and translates(model)):
        raise UsageError(
            "this model cannot translate speech; use a multilingual Whisper other than turbo, "
            "such as --model openai/whisper-small"
        )
    return model


def translate_speech(model: Whisper, samples: Floats, language: str) -> str:
    pieces = np.array_split(samples, -(-len(samples) // _LONGEST)) if len(samples) else []
    return "".join(_translate(model, piece, language) for piece in pieces).strip()


def _translate(model: Whisper, samples: Floats, language: str) -> str:
    padded = np.pad(samples, (0, max(0, _SHORTEST - len(samples))))
    tokenizer, tree = model.tokenizer, model.decoder(model.encoder().encode(padded))
    root = tree.follow(ROOT, tokenizer.translation_prompt(language))[-1]
    most_tokens = _TOKENS_PER_SECOND * len(samples) // SAMPLE_RATE + 8
    rules = Rules(tokenizer.end, tokenizer.allowed, tokenizer.allowed, most_tokens)
    return "".join(tokenizer.texts(search(tree, root, (), _BEAM, rules).tokens))
