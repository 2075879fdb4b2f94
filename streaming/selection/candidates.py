"""The models that `auto` may choose, best first, and what is known of each before it is downloaded."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import takewhile

from captiond.errors import UsageError
from captiond.models import published
from captiond.models.parakeet import languages as nvidia
from captiond.models.types import Head, Pace
from captiond.models.whisper import languages as whisper
from captiond.streaming.languages import AUTO, primary
from captiond.streaming.selection.timing import Work

_PARAKEETS = (published.PARAKEET_V2, published.PARAKEET_V3)
# Seconds of work per second of audio. Live captions need slack to catch up after a stall.
LIVE_LIMIT, _FILE_LIMIT = 0.7, 1.0
# Whisper's words wait for whole readings, so they settle late well before it falls behind. For files there
# is always a smaller Whisper that is nearly as good.
_WHISPER_LIVE_LIMIT, _WHISPER_FILE_LIMIT = 0.55, 0.3
# The seconds between Whisper's readings; and for each, the frames that are encoded and that those attend to,
# and the decoder's passes and tokens.
_WHISPER_READINGS = {
    "low": (0.32, 140, 550, 4, 25),
    "balanced": (0.61, 150, 550, 5, 30),
    "accurate": (1.02, 460, 700, 7, 40),
    "file": (16, 1000, 1000, 60, 60),
}


@dataclass(frozen=True)
class Candidate:
    name: str
    speaks: Callable[[str], bool]  # of a code without its region, or of `auto` if it can tell which is spoken
    head: Head
    parameters: float
    work: Work
    limit: float  # the most seconds of work that a second of audio may take
    stored_bytes: int = 4  # of each parameter


def list_candidates(pace: Pace, languages: Collection[str], head: Head) -> list[Candidate]:
    """Those that speak all of these languages.

    Raises:
        UsageError: None does.
    """
    wanted = {primary(code) for code in languages}
    # Of NVIDIA's, only the most specialised: another would be worse, and fail for the same reasons.
    first = [each for each in _fastconformers(pace) if all(map(each.speaks, wanted))][:1]
    others = [each for each in (*_whispers(pace), _wav2vec2(pace)) if all(map(each.speaks, wanted))]
    if not first + others:
        unknown = sorted(code for code in wanted if not _whisper_speaks(code))
        raise UsageError(
            f"unknown language {', '.join(map(repr, unknown))}: none of the default models speaks it; "
            "use a code such as en, de or pt-BR, or auto, or name a --model that does"
        )
    if fitting := [each for each in first + others if head in ("auto", each.head)]:
        return fitting
    raise UsageError(f"no model for that language has a {head} head; leave out --head, or name a --model")


def list_second_candidates(live_model: str, languages: Collection[str], limit: float) -> list[Candidate]:
    """Those that would improve on the live model, each held to `limit`."""
    candidates = list_candidates("file", languages, "auto")
    if live_model in (published.NEMOTRON_ENGLISH, published.NEMOTRON_3_5):
        better = [each for each in candidates if each.name in _PARAKEETS]
    else:
        better = list(takewhile(lambda each: each.name != live_model, candidates))
    # Parakeet encodes a stretch whole, without the overlapping windows of a long recording.
    whole = _fastconformer_work(15, 15)
    return [
        replace(each, limit=limit, work=whole if each.name in _PARAKEETS else each.work) for each in better
    ]


def _fastconformer_work(step_s: float, window_s: float) -> Work:
    # Products with the encoder's 580 million weights are two thirds of a step, at 12.5 frames a second.
    return Work(1.5 * 580e6 / step_s, 1.5 * 580e6 * 12.5 * window_s / step_s)


def _fastconformers(pace: Pace) -> list[Candidate]:
    def candidate(name: str, languages: frozenset[str], step_s: float, window_s: float) -> Candidate:
        work = _fastconformer_work(step_s, window_s)
        return Candidate(name, languages.__contains__, "transducer", 630e6, work, _limit(pace))

    steps = {"low": (0.16, 0.32), "balanced": (0.56, 0.56), "accurate": (1.12, 1.12), "file": (8.96, 8.96)}
    english_s, multilingual_s = steps[pace]
    multilingual = candidate(published.NEMOTRON_3_5, nvidia.NEMOTRON_3_5 | {AUTO}, *[multilingual_s] * 2)
    if pace != "file":
        return [candidate(published.NEMOTRON_ENGLISH, nvidia.ENGLISH, english_s, english_s), multilingual]
    return [
        candidate(published.PARAKEET_V2, nvidia.ENGLISH, 10, 25),
        candidate(published.PARAKEET_V3, nvidia.PARAKEET_V3, 10, 25),
        multilingual,
    ]


def _whispers(pace: Pace) -> list[Candidate]:
    step_s, frames, keys, passes, tokens = _WHISPER_READINGS[pace]
    limit = _WHISPER_FILE_LIMIT if pace == "file" else _WHISPER_LIVE_LIMIT

    def candidate(
        name: str, width: int, layers: int, decoder_layers: int, stored_bytes: int = 4
    ) -> Candidate:
        encoder = (12 * layers + 2 * decoder_layers) * width**2  # with the decoder's keys and values
        decoder = 14 * decoder_layers * width**2 + 51_865 * width
        # Attention is not quantised, and with its softmax costs about three times as much a product.
        attention = 3 * 2 * layers * keys * width
        products = frames * (encoder + attention) + tokens * decoder
        # Products are three quarters of a reading. Voice detection and dereverberation are the same for all.
        work = Work(1.35 * (encoder + passes * decoder) / step_s, 1.35 * products / step_s + 3e9)
        return Candidate(name, _whisper_speaks, "auto", encoder + decoder, work, limit, stored_bytes)

    return [
        candidate(published.WHISPER_TURBO, 1280, 32, 4, stored_bytes=2),
        candidate(published.WHISPER_SMALL, 768, 12, 12),
        candidate(published.WHISPER_BASE, 512, 6, 6),
        candidate(published.WHISPER_TINY, 384, 4, 4),
    ]


def _whisper_speaks(code: str) -> bool:
    return code == AUTO or whisper.whisper_code(code) in whisper.LANGUAGES


def _wav2vec2(pace: Pace) -> Candidate:
    # Its convolutions, which are not quantised, cost as much as 5 billion products of the transformer's.
    steps = {"low": (0.24, 0.72), "balanced": (0.48, 0.96), "accurate": (0.96, 2.88), "file": (12, 13)}
    step_s, window_s = steps[pace]
    work = Work(85e6 / step_s, 5e9 + 85e6 * 50 * window_s / step_s)
    return Candidate(published.WAV2VEC2, nvidia.ENGLISH.__contains__, "ctc", 95e6, work, _limit(pace))


def _limit(pace: Pace) -> float:
    return _FILE_LIMIT if pace == "file" else LIVE_LIMIT
