"""`--model auto`, with stand-ins for the models that it would download, and for the computer's clocks."""

import shutil
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest

from captiond.daemon.doctor.recognition import judge_choice
from captiond.errors import ModelError, UsageError
from captiond.models import resources
from captiond.models.backends.runtime import RuntimePlan, plan_runtime
from captiond.models.cache import list_cached
from captiond.models.faults import DiskFullError, OfflineError, TransientError
from captiond.models.hub import open_checkpoint
from captiond.models.load import LoadedModel
from captiond.models.published import (
    NEMOTRON_3_5,
    NEMOTRON_ENGLISH,
    PARAKEET_V2,
    PARAKEET_V3,
    REVISIONS,
    WAV2VEC2,
    WHISPER_BASE,
    WHISPER_SMALL,
    WHISPER_TINY,
    WHISPER_TURBO,
)
from captiond.sample import TRANSCRIPT
from captiond.streaming.options import Demand, RecognitionOptions
from captiond.streaming.selection import choose, timing
from captiond.streaming.selection.record import read_record
from captiond.streaming.selection.summary import describe_choices
from captiond.streaming.selection.timing import Speed
from tests.support import tiny
from tests.support.hub import serving
from tests.support.spelled import SpelledModel

BEST = NEMOTRON_ENGLISH
# Spread over the length of the lecture, where the voice detector hears it.
CORRECT = "".join(f"{letter}__" for letter in TRANSCRIPT.upper().replace(".", "") + " ")
NONSENSE = "A__ __" * 200
FLAWED = CORRECT.replace("W", "V")
WHISPERS = dict.fromkeys([WHISPER_TURBO, WHISPER_SMALL, WHISPER_BASE, WHISPER_TINY], CORRECT)
EVERYTHING = dict.fromkeys(REVISIONS, CORRECT)
# One core of a server processor, in int8.
READ_S, PRODUCT_S = 6.5e-11, 1.2e-11


@dataclass
class Computer:
    """Each model is a script, an error to raise, or missing.

    Attributes:
        costs: Seconds of work for a second of speech, in each of a model's runs; 0.1 after those.
        slowness: How much slower than one server core the timing finds it.
        busy: Whether other programs take all of the processor that is left.
        stretch: How much longer than its processor time any work takes.
        in_float32: The scripts that differ at that precision.
        downloads: Whether loading a model first fetches files from the hub.
    """

    scripts: dict
    costs: dict = field(default_factory=dict)
    slowness: float = 1
    busy: bool = False
    stretch: float = 1
    in_float32: dict = field(default_factory=dict)
    downloads: bool = False

    def __post_init__(self):
        self.asked, self.heard_seconds, self.worked, self.timings = [], Counter(), 0.0, 0

    def time(self, plan):
        self.timings += 1
        return Speed(READ_S * self.slowness, PRODUCT_S * self.slowness, self.busy)

    def load(self, name, precision="auto"):
        self.asked.append(name)
        if self.downloads:
            open_checkpoint(name)
        script = self.scripts.get(name, TransientError(f"cannot download model {name}"))
        script = self.in_float32.get(name, script) if precision == "float32" else script
        if isinstance(script, Exception):
            raise script
        model, costs = SpelledModel(script), iter(self.costs.get(name, ()))
        open_encoder = model.encoder

        def timed_encoder(pace, language=None):
            encoder, cost = open_encoder(pace), next(costs, 0.1)
            feed = encoder.feed

            def timed_feed(samples):
                self.heard_seconds[name] += len(samples) / 16_000
                self.worked += len(samples) / 16_000 * cost
                return feed(samples)

            encoder.feed = timed_feed
            return encoder

        model.encoder = timed_encoder
        return LoadedModel(name, model, f"{name} in {precision}")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serving(tmp_path) as hub:
        hub.serve_this_process(monkeypatch)
        hub.folders = dict.fromkeys(REVISIONS, tiny.RNNT)
        yield hub


@pytest.fixture
def start(hub, lecture, monkeypatch):
    blocks = np.array_split(lecture, 30)  # Decoding it for every check would double these tests' time.
    monkeypatch.setattr("captiond.streaming.audio.media.read_audio", lambda _: iter(blocks))
    monkeypatch.setattr(resources, "available_memory", lambda: 64e9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=64e9))
    monkeypatch.setattr("captiond.streaming.audio.voice.VoiceDetector.probability", lambda *_: np.float32(1))
    monkeypatch.setattr(choose, "plan_runtime", lambda *_, live: RuntimePlan("onnx", "int8", lanes=2))

    def start(computer, live=True, languages=(), **options):
        clocks = SimpleNamespace(
            monotonic=lambda: computer.worked * computer.stretch, process_time=lambda: computer.worked
        )
        monkeypatch.setattr(timing, "time", clocks)
        monkeypatch.setattr(timing, "_all_cpu_seconds", lambda: computer.worked * (1 + 999 * computer.busy))
        monkeypatch.setattr(choose, "time_computer", computer.time)
        computer.loaded = choose.choose_model(
            RecognitionOptions(**options),
            computer.load,
            live=live,
            demand=Demand(len(languages), tuple(languages)),
        )
        return computer.loaded.name

    return start


def finding():
    return judge_choice(read_record(choose.describe_workload(RecognitionOptions(), live=True, rooms=1)))


def test_the_first_choice_is_checked_once_and_then_used_without_a_word(start, capsys):
    first, again = Computer(EVERYTHING), Computer(EVERYTHING)
    assert (start(first), first.asked) == (BEST, [BEST])
    assert f"Chose {BEST}" in capsys.readouterr().err
    assert (start(again), again.heard_seconds, again.timings) == (BEST, {}, 0)
    assert "choice" not in capsys.readouterr().err
    assert finding().verdict == "ok"


@pytest.mark.parametrize(
    ("live", "language", "rooms", "expected"),
    [
        (True, "EN_gb", [None], NEMOTRON_ENGLISH),
        (True, "de", ["en"], NEMOTRON_ENGLISH),
        (True, None, [None, "de-AT"], NEMOTRON_3_5),
        (True, "auto", [], NEMOTRON_3_5),
        (True, None, ["no"], NEMOTRON_3_5),
        (True, "sw", [], WHISPER_BASE),  # which nemotron-3.5 lists, but was not trained for
        (False, None, [], PARAKEET_V2),
        (False, "el", [], PARAKEET_V3),
        (False, "ja", [], NEMOTRON_3_5),
        (False, "th", [], WHISPER_SMALL),
    ],
)
def test_the_model_speaks_every_rooms_language(start, live, language, rooms, expected):
    assert start(Computer(EVERYTHING), live, rooms, language=language) == expected


def test_what_no_model_offers_is_refused_before_any_download(start):
    computer = Computer(EVERYTHING)
    with pytest.raises(UsageError, match="unknown language 'xx'"):
        start(computer, languages=["de", "xx"])
    with pytest.raises(UsageError, match="leave out --head"):
        start(computer, language="de", head="ctc")
    assert not computer.asked


@pytest.mark.parametrize(
    ("slowness", "rooms", "expected"),
    [(0.05, 1, WHISPER_TURBO), (0.3, 1, WHISPER_SMALL), (1, 2, WHISPER_BASE), (1, 6, WHISPER_TINY)],
)
def test_only_the_largest_whisper_that_would_keep_up_is_downloaded(start, slowness, rooms, expected):
    computer = Computer(WHISPERS, slowness=slowness)
    assert start(computer, languages=["sw"] * rooms) == expected
    assert computer.asked == [expected]


@pytest.mark.parametrize(
    ("scripts", "costs", "reason"),
    [({BEST: NONSENSE}, {}, "errors in the sample"), ({BEST: CORRECT}, {BEST: [2, 2]}, "s of work for each")],
)
def test_a_lasting_reason_is_given_at_every_start_and_not_tried_again(start, capsys, scripts, costs, reason):
    for computer in (Computer(WHISPERS | scripts, costs), Computer(EVERYTHING)):
        assert start(computer) == WHISPER_BASE
        log = capsys.readouterr().err
        (line,) = [line for line in log.splitlines() if line.startswith(f"Passing over {BEST}")]
        assert reason in line and "not the first choice" in log
    assert (computer.asked, computer.heard_seconds) == ([WHISPER_BASE], {})
    assert finding().verdict == "warn" and reason in finding().text


@pytest.mark.parametrize(
    "forced",
    [
        {"scripts": WHISPERS},
        {"scripts": EVERYTHING, "busy": True, "costs": {BEST: [2, 2]}},
        {"scripts": EVERYTHING, "busy": True, "slowness": 4},
    ],
)
def test_a_choice_forced_by_a_passing_fault_is_tried_again(start, capsys, forced):
    assert start(Computer(**forced)) != BEST
    assert "tried again at the next start" in capsys.readouterr().err
    assert start(Computer(EVERYTHING)) == BEST


@pytest.mark.parametrize("disturbance", [{"costs": {BEST: [3]}}, {"busy": True, "stretch": 20}])
def test_other_programs_do_not_fool_the_self_check(start, disturbance):
    assert start(Computer(EVERYTHING, **disturbance)) == BEST


def test_a_slow_model_is_given_up_early(start):
    computer = Computer(EVERYTHING, {BEST: [9, 9]})
    chosen = start(computer)
    assert computer.heard_seconds[BEST] < computer.heard_seconds[chosen] / 2


def test_with_no_network_only_two_downloads_are_waited_for(start, hub):
    open_checkpoint(WAV2VEC2)
    hub.close()
    computer = Computer(EVERYTHING, downloads=True)
    assert (start(computer), computer.asked) == (WAV2VEC2, [BEST, WHISPER_BASE, WAV2VEC2])


def test_one_unanswered_request_does_not_rule_out_the_next_model(start):
    assert start(Computer(EVERYTHING | {BEST: OfflineError("no answer")})) == WHISPER_BASE


def test_a_choice_that_can_no_longer_be_had_is_replaced(start):
    assert start(Computer(EVERYTHING)) == BEST
    assert start(Computer({WAV2VEC2: CORRECT})) == WAV2VEC2


def test_a_record_that_cannot_be_read_is_made_again(start, tmp_path):
    start(Computer(WHISPERS | {BEST: NONSENSE}))
    (record,) = tmp_path.rglob("*.json")
    record.write_text(f"{WAV2VEC2}\n")
    assert start(Computer(EVERYTHING)) == BEST


def test_where_nothing_keeps_up_the_lightest_is_used_with_a_warning(start, capsys):
    for _ in range(2):
        computer = Computer(EVERYTHING, slowness=20)
        assert (start(computer), computer.asked) == (WHISPER_TINY, [WHISPER_TINY])
        assert "may be slow" in capsys.readouterr().err
    assert not computer.heard_seconds


def test_nonsense_is_never_served_but_may_be_mended(start):
    with pytest.raises(ModelError, match="errors in the sample"):
        start(Computer({BEST: NONSENSE, WAV2VEC2: NONSENSE}))
    assert start(Computer(EVERYTHING)) == BEST


@pytest.mark.parametrize(
    ("rounded", "exact", "costs", "precision"),
    [
        (NONSENSE, CORRECT, [], "float32"),
        (FLAWED, CORRECT, [], "float32"),
        (FLAWED, FLAWED, [], "auto"),
        (FLAWED, TransientError("no memory"), [], "auto"),
        (FLAWED, CORRECT, [0.5], "auto"),  # which leaves no time for float32
        (CORRECT, NONSENSE, [], "auto"),
    ],
    ids=range(6),
)
def test_float32_is_taken_where_rounding_does_harm(start, rounded, exact, costs, precision):
    for _ in range(2):
        computer = Computer({BEST: rounded}, {BEST: costs}, in_float32={BEST: exact})
        start(computer)
        assert computer.loaded.description == f"{BEST} in {precision}"
    assert computer.asked == [BEST]


def test_a_precision_that_was_asked_for_is_kept(start):
    computer = Computer(EVERYTHING | {BEST: NONSENSE}, in_float32={BEST: CORRECT})
    assert start(computer, precision="int8") == WHISPER_BASE


@pytest.mark.parametrize(
    "fault",
    [
        {"scripts": WHISPERS | {BEST: NONSENSE}},
        {"scripts": WHISPERS | {BEST: ModelError("not supported")}},
        {"scripts": WHISPERS | {BEST: DiskFullError("no room to convert it")}},
        {"scripts": EVERYTHING, "costs": {BEST: [2, 2]}},
    ],
)
def test_what_was_downloaded_in_vain_is_removed(start, hub, fault):
    assert start(Computer(**fault, downloads=True)) == WHISPER_BASE
    assert hub.sent["model.safetensors"] == 2 * (tiny.RNNT / "model.safetensors").stat().st_size
    assert [model.name for model in list_cached()] == [WHISPER_BASE]


def test_what_the_user_had_downloaded_is_kept(start):
    open_checkpoint(BEST)
    assert start(Computer(WHISPERS | {BEST: NONSENSE}, downloads=True)) == WHISPER_BASE
    assert [model.name for model in list_cached()] == [BEST, WHISPER_BASE]


@pytest.mark.parametrize(
    ("memory", "disk", "reason"), [(2e9, 64e9, "GB of memory"), (64e9, 3e9, "some space")]
)
def test_a_model_that_would_not_fit_is_not_downloaded(start, monkeypatch, capsys, memory, disk, reason):
    with monkeypatch.context() as patch:
        patch.setattr(resources, "available_memory", lambda: memory)
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=disk))
        computer = Computer(EVERYTHING)
        assert (start(computer), computer.asked) == (WHISPER_BASE, [WHISPER_BASE])
    assert reason in capsys.readouterr().err
    assert start(Computer(EVERYTHING)) == BEST


def test_this_computer_can_be_timed():
    speed = timing.time_computer(plan_runtime("onnx", "auto", live=True))
    assert 0 < speed.product_s < speed.read_s  # A weight that serves many rows is read only once.


@pytest.mark.parametrize(
    ("available", "language", "rooms", "slowness", "live", "second"),
    [
        (EVERYTHING, "en", 1, 1, NEMOTRON_ENGLISH, PARAKEET_V2),
        (EVERYTHING, "de", 1, 1, NEMOTRON_3_5, PARAKEET_V3),
        (EVERYTHING, "ja", 1, 1, NEMOTRON_3_5, None),
        (WHISPERS, "en", 1, 1, WHISPER_BASE, WHISPER_SMALL),
        (WHISPERS, "en", 1, 0.2, WHISPER_SMALL, WHISPER_TURBO),
        (WHISPERS, "en", 4, 1, WHISPER_BASE, None),
        ({WHISPER_BASE: CORRECT, WHISPER_TINY: CORRECT}, "en", 1, 1, WHISPER_BASE, None),
    ],
)
def test_the_second_pass_is_the_best_that_fits_beside_the_live_model(
    start, available, language, rooms, slowness, live, second
):
    computer, languages = Computer(available, slowness=slowness), [language] * rooms
    assert start(computer, languages=languages) == live
    loaded = choose.choose_second_model(
        RecognitionOptions(), computer.load, live, Demand(len(languages), tuple(languages))
    )
    assert (loaded and loaded.name) == second
    assert f"`--second-pass auto` last chose {second or 'no model'}" in "".join(describe_choices())


def test_a_second_pass_is_not_fetched_without_memory_to_spare(start, monkeypatch):
    live = start(computer := Computer(EVERYTHING))
    monkeypatch.setattr(resources, "available_memory", lambda: 1e9)
    assert choose.choose_second_model(RecognitionOptions(), computer.load, live) is None
    assert computer.asked == [live]
