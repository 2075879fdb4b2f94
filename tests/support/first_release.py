"""The data folder that the first release wrote. Its README says what is in it."""

from pathlib import Path

ROOT = Path(__file__).parents[1] / "fixtures" / "first_release"
DATA = ROOT / "data"
FIRST_LECTURE, SECOND_LECTURE = "6d7f592362d6", "e51704bf5cc3"
# The Unix time at which it was written, to within a minute.
WRITTEN = 1_798_277_300
