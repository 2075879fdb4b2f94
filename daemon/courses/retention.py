"""Which lectures have been kept long enough."""

from collections.abc import Mapping, Sequence

from captiond.daemon.courses.registry import Course
from captiond.daemon.storage.rows import Age

DAY_S = 86_400


def expired(ages: Sequence[Age], courses: Mapping[str, Course], keep_days: float, now: float) -> list[Age]:
    """A course's lectures go together, counted from its final class. Zero days means never."""
    final_class = {id_: course.last_class for id_, course in courses.items()}
    for age in ages:
        if age.course:
            final_class[age.course] = max(final_class.get(age.course, 0.0), age.updated)

    def is_old(age: Age) -> bool:
        days = courses[age.course].keep_days if age.course and age.course in courses else keep_days
        since = final_class[age.course] if age.course else age.updated
        return bool(days) and since < now - days * DAY_S

    return list(filter(is_old, ages))
