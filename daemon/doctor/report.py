"""What a user sends us after a failed start.

It is put together from what is known to be harmless, rather than filtered: of the settings it holds only
those of recognition, and of the other checks only their verdicts.
"""

import os
import platform
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil

from captiond.daemon.doctor import CheckResult
from captiond.daemon.settings.serve import Settings
from captiond.errors import CaptiondError
from captiond.folders import cache_folder
from captiond.models.download import cache_root
from captiond.models.resources import available_memory, describe_bytes, nearest_folder
from captiond.streaming.selection.choose import candidates_for, describe_workload
from captiond.streaming.selection.record import read_record
from captiond.streaming.selection.summary import describe_cache

_PACKAGES = (
    "captiond mlx mlx-cpu mlx-metal mlx-cuda-12 mlx-cuda-13 onnxruntime onnx numpy huggingface-hub tokenizers"
)
_VARIABLES = ("HF_ENDPOINT", "HF_HUB_OFFLINE", "HF_TOKEN", "HTTPS_PROXY", "https_proxy", "SSL_CERT_FILE")
_CPU_FEATURES = ("avx2", "avx512f", "avx512_vnni", "avx_vnni", "amx_int8", "asimddp", "i8mm")
_ABOUT_THE_MODEL = ("model", "speed")


def make_report(settings: Settings, findings: Sequence[CheckResult]) -> str:
    sections = {
        "Versions": _versions(),
        "Hardware": _hardware(),
        "Recognition": _recognition(settings),
        "Cache": describe_cache(),
        "Checks": (
            f"{verdict:4}  {subject}" + f": {text}" * (subject in _ABOUT_THE_MODEL)
            for verdict, subject, text in findings
        ),
    }
    report = "\n".join(
        f"{title}\n" + "".join(f"  {line}\n" for line in lines) for title, lines in sections.items()
    )
    return report.replace(f"{Path.home()}/", "~/")


def _versions() -> Iterator[str]:
    yield f"{platform.platform()}, Python {platform.python_version()}"
    for name in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            yield f"{name} {metadata.version(name)}"


def _hardware() -> Iterator[str]:
    details = ""
    with suppress(OSError):
        details = Path("/proc/cpuinfo").read_text()
    named = re.search(r"^model name\s*: (.+)", details, re.MULTILINE)
    processor = named[1] if named else platform.processor() or platform.machine()
    features = [feature for feature in _CPU_FEATURES if feature in details.split()]
    yield ", ".join([processor, f"{os.cpu_count()} cores", *features, f"load {os.getloadavg()[0]:.1f}"])
    total, free = map(describe_bytes, (psutil.virtual_memory().total, available_memory()))
    yield f"Memory: {total}, {free} free"
    for use, folder in (("downloads", cache_root()), ("conversions", cache_folder())):
        yield f"Disk for {use}: {describe_bytes(shutil.disk_usage(nearest_folder(folder)).free)} free"
    yield f"Network variables that are set: {', '.join(filter(os.environ.get, _VARIABLES)) or 'none'}"


def _recognition(settings: Settings) -> Iterator[str]:
    options, demand = settings.recognition, settings.demand
    yield ", ".join(
        f"{key} {getattr(options, key)}"
        for key in ("model", "backend", "precision", "language", "head", "second_pass")
    )
    try:
        workload = describe_workload(options, live=True, rooms=demand.rooms)
        yield f"For {workload}, threads: {workload.plan.threads}"
        if workload.plan.backend == "mlx":
            import mlx.core as mx

            yield f"Device: {mx.default_device()}, {mx.device_info().get('device_name')}"
        record = read_record(workload)
        for candidate in candidates_for(options, workload.pace, demand):
            trial = record.trials.get(candidate.name)
            estimate = (
                f"; estimated {record.speed.cost(candidate.work):.2f} s a second" if record.speed else ""
            )
            timed = f", measured {trial.check.cost:.2f}" if trial and trial.check else ""
            yield f"{candidate.name}: {trial.outcome if trial else 'not tried'}{estimate}{timed}"
            if trial:
                yield f"  {trial.reason}"
    except CaptiondError as error:
        yield str(error)
