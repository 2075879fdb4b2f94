"""The languages of the published multilingual checkpoints, for choosing one before it is downloaded."""

from collections.abc import Collection

_CODES = """
af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht
hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps
pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh
"""
LANGUAGES = frozenset(_CODES.split())
# Whisper's name for a language, where BCP 47 has another.
_ALIASES = {"nb": "no", "jv": "jw", "fil": "tl", "cmn": "zh", "iw": "he"}


def whisper_code(code: str) -> str:
    """Whisper's name for the language of a BCP 47 code."""
    language = code.partition("-")[0]
    return _ALIASES.get(language, language)


def with_aliases(codes: Collection[str]) -> frozenset[str]:
    """Every code that names one of these languages."""
    return frozenset(codes) | {alias for alias, code in _ALIASES.items() if code in codes}
