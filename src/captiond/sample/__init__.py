"""A short lecture for the demo and for self-checks. tools/make_sample.py speaks it with a Piper voice."""

from pathlib import Path

LECTURE = Path(__file__).with_name("lecture.opus")
TRANSCRIPT = " ".join(LECTURE.with_suffix(".txt").read_text(encoding="utf-8").split())
