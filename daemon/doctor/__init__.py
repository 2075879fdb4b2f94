"""The checks of `captiond doctor`. Each uses the code that `captiond serve` would, and changes no data."""

from typing import Literal, NamedTuple


class CheckResult(NamedTuple):
    """One line of the report. Unless the verdict is "ok", the text ends with a remedy."""

    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str
