"""Credentials, and how an access code is typed, compared, and told to relays."""

import hashlib
import hmac
import re
from enum import Enum, auto
from typing import NamedTuple

from captiond.protocol import Lecture

CODE_CHANGED = "The access code has changed; ask the lecturer."
# Few enough that a relay can afford to check every wrong guess.
_DIGEST_ROUNDS = 1000


class Role(Enum):
    # Needs no secret: this computer, or a page that is open to all.
    GUEST = auto()
    # Has a room's code.
    READER = auto()
    # Has a course's code.
    STUDENT = auto()
    LECTURER = auto()
    OPERATOR = auto()


class Credential(NamedTuple):
    """What let a request in. A student's or lecturer's has its course, and that course's code or token."""

    role: Role
    course: str | None = None
    secret: str = ""

    @property
    def is_staff(self) -> bool:
        return self.role in (Role.LECTURER, Role.OPERATOR)

    def may_read(self, lecture: Lecture | None) -> bool:
        """Tell whether a room's current lecture is open to this. Once over, it is its course's alone."""
        if lecture is None or self.role is Role.OPERATOR:
            return True
        if self.course not in (None, lecture.course):
            return False
        return self.role is Role.LECTURER or not (lecture.course and lecture.ended)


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
