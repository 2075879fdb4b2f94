"""Language codes, as users write them and as pages and subtitles need them."""

import re

from captiond.errors import UsageError

AUTO = "auto"

_CODE = re.compile(r"([a-z]{2,3})(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?")


def normalise(code: str) -> str:
    """`PT_br` becomes `pt-BR`, as BCP 47 writes it.

    Raises:
        UsageError: It is neither a language code nor `auto`.
    """
    lower = code.strip().lower().replace("_", "-")
    if lower == AUTO:
        return AUTO
    if not (found := _CODE.fullmatch(lower)):
        raise UsageError(f"unknown language {code[:40]!r}; use a code such as en, de or pt-BR, or auto")
    language, script, region = found.groups("")
    return language + script.title() + region.upper()


def primary(code: str) -> str:
    """The language without its script or region."""
    return code.partition("-")[0]
