"""Which model translates from one language to another."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import langcodes

from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint
from captiond.models.published import OPUS_MT, T5_SMALL
from captiond.models.translation.config import T5Config, read_config
from captiond.models.translation.tokenizer import is_label

ENGLISH = "en"
ANY = "*"


class Pair(NamedTuple):
    """`prefix` begins the model's input, and tells it which language to write."""

    source: str
    target: str
    model: str
    prefix: str = ""


def _opus(source: str, target: str, name: str = "", prefix: str = "") -> Pair:
    return Pair(source, target, OPUS_MT + (name or f"{source}-{target}"), prefix)


_BOTH_WAYS = ("cs", "da", "de", "es", "fi", "fr", "hi", "hu", "id", "it", "nl", "ru", "sv", "uk", "ur")
_OF_T5 = {"de": "German", "fr": "French", "ro": "Romanian"}

# The better model of a pair comes first.
PAIRS = (
    *(_opus(ENGLISH, code) for code in (*_BOTH_WAYS, "ro")),
    *(_opus(code, ENGLISH) for code in (*_BOTH_WAYS, "ar", "ja", "ko", "pl", "tr", "vi", "zh")),
    *(_opus(code, ENGLISH, "ROMANCE-en") for code in ("pt", "ro")),
    _opus("fr", "uk"),
    _opus("uk", "fr"),
    _opus(ENGLISH, "ar", prefix=">>ara<<"),
    _opus(ENGLISH, "pl", "en-zlw", ">>pol<<"),
    _opus(ENGLISH, "pt", "tc-big-en-pt", ">>por<<"),
    _opus(ENGLISH, "pt-BR", "tc-big-en-pt", ">>pob<<"),
    _opus(ENGLISH, "tr", "tc-big-en-tr"),
    _opus(ENGLISH, "vi", prefix=">>vie<<"),
    _opus(ENGLISH, "zh", "en-zh", ">>cmn_Hans<<"),
    _opus(ENGLISH, "zh-Hant", "en-zh", ">>cmn_Hant<<"),
    Pair(ENGLISH, "ja", "Helsinki-NLP/opus-tatoeba-en-ja"),  # opus-mt-en-jap learnt only from the Bible.
    *(Pair(ENGLISH, code, T5_SMALL, f"translate English to {name}: ") for code, name in _OF_T5.items()),
)

Route = tuple[Pair, ...]

# Labels that no standard gives these meanings.
_OWN_LABELS = {"pob": "pt-BR", "jap": "ja"}


def routes(pairs: tuple[Pair, ...], source: str, target: str) -> list[Route]:
    """The ways from one language to the other, best first: directly, then through English."""
    spoken, variants = variants_of(source)[-1], variants_of(target)
    if spoken == variants[-1] or not all(map(langcodes.tag_is_valid, (spoken, variants[-1]))):
        return []

    def direct(source: str, targets: list[str]) -> list[Pair]:
        able = [pair for pair in pairs if pair.source in (source, ANY)]
        return [pair for target in (*targets, ANY) for pair in able if pair.target == target]

    found: list[Route] = [(pair,) for pair in direct(spoken, variants)]
    if ENGLISH not in (spoken, variants[-1]):
        found += product(direct(spoken, [ENGLISH]), direct(ENGLISH, variants))
    return found


def variants_of(code: str) -> list[str]:
    """The codes that would serve for this one, closest first: for `zh-TW`, also `zh-Hant` and `zh`."""
    language = code.partition("-")[0]
    if language == code:
        return [code]
    script = langcodes.Language.get(code).maximize().script
    return list(dict.fromkeys([code, f"{language}-{script}", language]))


def read_pairs(checkpoint: Checkpoint) -> tuple[Pair, ...]:
    """What a model says that it translates. A language that it does not name exactly is taken on trust."""
    config = read_config(checkpoint)
    if not isinstance(config, T5Config):
        return tuple(_marian_pairs(checkpoint))
    pairs = tuple(
        Pair(found[1], found[2], checkpoint.name, task.prefix)
        for name, task in (config.task_specific_params or {}).items()
        if (found := re.fullmatch("translation_([a-z]{2,3})_to_([a-z]{2,3})", name))
    )
    if not pairs:
        raise ModelError(
            f"model {checkpoint.name} names no translation task; give its config.json one under "
            "task_specific_params, such as "
            '"translation_en_to_de": {"prefix": "translate English to German: "}'
        )
    return pairs


def _marian_pairs(checkpoint: Checkpoint) -> Iterator[Pair]:
    said = checkpoint.json("tokenizer_config.json") if checkpoint.has("tokenizer_config.json") else {}
    sources, targets = (str(said.get(key)).split("+") for key in ("source_lang", "target_lang"))
    labels = {piece: piece[2:-2] for piece in checkpoint.json("vocab.json") if is_label(piece)}
    # A plain label goes before one with a script: `>>ara<<` before `>>ara_Latn<<`.
    written = [(_code(labels[label]), label) for label in sorted(labels, key=len)]
    for source in {_code(name).partition("-")[0] for name in sources}:
        for target, label in written or [(_code(name), "") for name in targets]:
            if not (label and target == ANY):
                yield Pair(source, target, checkpoint.name, label)


def _code(label: str) -> str:
    """`deu` is `de`, `cmn_Hans` is `zh`, and `cmn_Hant` is `zh-Hant`. A family, such as `roa`, is `ANY`."""
    with suppress(ValueError):
        language = langcodes.Language.get(_OWN_LABELS.get(label, label)).prefer_macrolanguage()
        if len(language.language or "") == 2:
            usual = langcodes.Language.make(language.language).maximize().script
            return str(language.update_dict({"script": None}) if language.script == usual else language)
    return ANY
