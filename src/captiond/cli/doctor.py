"""`captiond doctor`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from captiond.cli.flags import RecognitionFlags, SettingsFlags, layers
from captiond.errors import CaptiondError


def doctor(
    *,
    settings: SettingsFlags = None,
    seconds: Annotated[float, Parameter(validator=validators.Number(gte=1, lte=60))] = 4,
    report: Annotated[list[Path] | None, Parameter(consume_multiple=(0, 1), metavar="[FILE]")] = None,
    recognition: RecognitionFlags = None,
) -> int:
    """Check the microphone, model, speed, port, data folder and broker, and say how to mend what fails.

    Give it the settings that you give `captiond serve`. It exits with 1 if a check fails.

    Args:
        seconds: How long to listen to each microphone.
        report: Print, or write to FILE, what to send with a bug report. It holds no secret and no caption.
    """
    from captiond.daemon.doctor.checks import run_checks
    from captiond.daemon.doctor.report import make_report
    from captiond.daemon.settings.serve import load_settings

    loaded, findings = load_settings(*layers(settings, recognition)), []
    # The findings name devices, files and hosts, so they stay out of a report that is being piped.
    screen = sys.stderr if report == [] else sys.stdout
    for finding in run_checks(loaded, seconds):
        print(f"{finding.verdict:4}  {finding.subject:12} ", *finding.text.split(), file=screen, flush=True)
        findings.append(finding)
    if report is not None:
        _write(make_report(loaded, findings), report[0] if report else None)
    return int(any(finding.verdict == "FAIL" for finding in findings))


def _write(report: str, path: Path | None) -> None:
    if path is None:
        print(report, end="")
        return
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(report)
    except OSError as error:
        raise CaptiondError(f"cannot write {path}: {error.strerror}; give --report another file") from None
