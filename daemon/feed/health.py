"""How a room is doing, for the page that shows every room. It holds no caption and no secret."""

from msgspec import Struct


class Health(Struct, frozen=True):
    """`level` and `hint` are the meter's, and `timetable` tells of the class under way and the next."""

    level: float
    hint: str
    delay: float
    viewers: int
    cannot_follow: int
    timetable: dict[str, str | float | bool | None]
    warnings: list[str]
