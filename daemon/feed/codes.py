"""A room's access code: how it is typed, compared, and told to relays."""

import hashlib
import hmac
import re
from enum import Enum, auto

CODE_CHANGED = "The access code has changed; ask the lecturer."
# Few enough that a relay can afford to check every wrong guess.
_DIGEST_ROUNDS = 1000


class Credential(Enum):
    """What let a request in."""

    NONE = auto()
    CODE = auto()
    TOKEN = auto()


def plain_code(code: str) -> str:
    """A code may be typed from a projector, so case, spaces and dashes do not count."""
    return re.sub(r"[\s-]", "", code).upper()


def same_secret(given: str, secret: str | None) -> bool:
    """Compare in a time that depends on neither the secret's content nor its length."""
    a, b = (hashlib.sha256(text.encode(errors="replace")).digest() for text in (given, secret or ""))
    return hmac.compare_digest(a, b) and bool(secret)


def code_digest(room: str, code: str) -> str:
    """Keep a code out of plain sight on the broker. Access rules are what protect it."""
    secret, salt = plain_code(code).encode(errors="replace"), f"captiond/{room}".encode()
    return hashlib.pbkdf2_hmac("sha256", secret, salt, _DIGEST_ROUNDS).hex()
