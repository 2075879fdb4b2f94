"""The languages that a checkpoint was trained for, and the prompt that selects each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from captiond.errors import UsageError

ENGLISH = frozenset({"en"})
_PARAKEET_V3 = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
PARAKEET_V3 = frozenset(_PARAKEET_V3.split())
# NVIDIA's "transcription-ready" and "broad-coverage" locales. The other prompts are there for fine-tuning.
_NEMOTRON_3_5 = """
ar-ar bg-bg cs-cz da-dk de-de en-gb en-us es-es es-us et-ee fi-fi fr-ca fr-fr hi-in hr-hr hu-hu it-it ja-jp
ko-kr nb-no nl-nl pl-pl pt-br pt-pt ro-ro ru-ru sk-sk sv-se tr-tr uk-ua vi-vn zh-cn
"""
_TRAINED_LOCALES = frozenset(_NEMOTRON_3_5.split())
NEMOTRON_3_5 = frozenset({"no", *(locale.partition("-")[0] for locale in _TRAINED_LOCALES)})
_PUBLISHED_PROMPTS = 121


@dataclass(frozen=True)
class Languages:
    spoken: frozenset[str]  # codes without a region
    # The id of each lower-case code, "auto" among them; empty for a model that takes no prompt.
    prompts: Mapping[str, int] = field(default_factory=dict)

    def prompt(self, model: str, language: str | None) -> int:
        """Find a language with or without its region: `ja` finds `ja-JP`, and `de-AT` finds `de`."""
        wanted = "auto" if language is None else language.lower().replace("_", "-")
        base = wanted.partition("-")[0]
        if base != "auto" and base not in self.spoken:
            raise UsageError(
                f"model {model} was not trained for the language {language!r}; "
                f"use --model auto, or one of its languages: {', '.join(sorted(self.spoken))}"
            )
        names = (wanted, base, *(name for name in self.prompts if name.startswith(f"{base}-")))
        return next((self.prompts[name] for name in names if name in self.prompts), 0)


def read_languages(listed: Mapping[str, int], pieces: Sequence[str]) -> Languages:
    """From a checkpoint's prompt dictionary, if it has one, or else from its vocabulary."""
    if not listed:
        return Languages(PARAKEET_V3 if "<|predict_lang|>" in pieces else ENGLISH)
    prompts = {name.lower(): index for name, index in listed.items() if name.isprintable()}
    # A dictionary that is not the published one was written for a fine-tuned model, and is believed.
    if len(listed) != _PUBLISHED_PROMPTS or not prompts.keys() >= _TRAINED_LOCALES:
        return Languages(frozenset(name.partition("-")[0] for name in prompts) - {"auto"}, prompts)
    trained = {prompts[name] for name in (*_TRAINED_LOCALES, "auto")}
    kept = {name: index for name, index in prompts.items() if index in trained}
    # Norwegian was trained as Bokmål; the prompt that is listed for `no` never was.
    return Languages(NEMOTRON_3_5, kept | {"no": prompts["nb-no"]})
