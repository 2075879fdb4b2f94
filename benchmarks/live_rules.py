"""The rules of live captioning that can be taken out, each as what to set in its place."""

from dataclasses import replace
from unittest.mock import patch

from captiond.models.wav2vec2 import encoder
from captiond.streaming.whisper import live

_NEVER = 10**12
_SEGMENT, _WINDOW = "captiond.streaming.live_segment", "captiond.streaming.whisper.window"
_BALANCED = encoder._WINDOWS["balanced"]

RULES = {
    # wav2vec2
    "early-settling": patch.dict(
        encoder._WINDOWS, balanced=replace(_BALANCED, least_lookahead=_BALANCED.most_lookahead)
    ),
    "good-places": patch(f"{_SEGMENT}._SHORT_LOOKAHEAD", 0),
    "unsure-words": patch("captiond.streaming.word_reader._UNSURE", 0),
    "resting": patch(f"{_SEGMENT}._REST_AFTER", _NEVER),
    "quick-level": patch("captiond.models.wav2vec2.normaliser._LIVE_MEMORY_SAMPLES", 30 * 16_000),
    "level-without-pauses": patch("captiond.models.wav2vec2.normaliser._QUIET_POWER", 0),
    # Whisper
    "frozen-frames": patch.dict(
        live._SCHEDULES, balanced=replace(live._SCHEDULES["balanced"], open_frames=1500)
    ),
    "skips": patch(f"{_WINDOW}.find_skip", lambda *_: None),
    "repeats": patch(f"{_WINDOW}.find_repeat", lambda *_: None),
    "soundless-words": patch(f"{_WINDOW}.find_soundless", lambda *_: None),
    "unspoken-words": patch(f"{_WINDOW}.Window._was_spoken", lambda *_: True),
    "astray-words": patch("captiond.streaming.whisper.reading._SURE", 0),
}
