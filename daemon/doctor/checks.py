"""Runs every check, the quick ones first. One that fails does not stop the rest."""

import sys
from collections.abc import Iterator

from captiond.daemon.doctor import CheckResult
from captiond.daemon.doctor.audio import check_input, is_device
from captiond.daemon.doctor.environment import check_broker, check_data_folder, check_port, is_in_use
from captiond.daemon.doctor.recognition import check_glossary, check_recognition
from captiond.daemon.settings.serve import Settings


def run_checks(settings: Settings, listen_seconds: float) -> Iterator[CheckResult]:
    if is_in_use(settings.data_dir):
        effect = "it may hold the port and the microphone, and slow the model; stop it for a true check"
        yield CheckResult("warn", "daemon", f"captiond is running: {effect}")
    yield from check_port(settings)
    yield from check_data_folder(settings.data_dir)
    yield from check_broker(settings)
    for name, room in settings.rooms.items():
        prefix = f"{name}: " if len(settings.rooms) > 1 else ""
        inputs = room.inputs()
        if any(map(is_device, inputs)):
            each = "the microphone" if len(inputs) == 1 else "each microphone in turn"
            print(f"{prefix}Speak into {each} for {listen_seconds:g} seconds.", file=sys.stderr)
        for findings in (*(check_input(wanted, listen_seconds) for wanted in inputs), check_glossary(room)):
            yield from (finding._replace(subject=prefix + finding.subject) for finding in findings)
    yield from check_recognition(settings)
