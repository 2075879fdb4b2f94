import os
import re
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from captiond.daemon.doctor.audio import check_levels
from captiond.daemon.doctor.environment import check_data_folder, is_in_use
from captiond.daemon.doctor.recognition import judge_speed, judge_words
from captiond.daemon.doctor.second_pass import judge_second_model
from captiond.daemon.storage.data_folder import lock
from captiond.daemon.storage.store import FILE_NAME, Store
from captiond.streaming.measure import Measurement
from captiond.streaming.selection.self_check import Check
from tests.support.daemon import free_port
from tests.support.mosquitto import Mosquitto


def doctor(*flags):
    """Return the exit status, and {subject: (verdict, text)}."""
    command = [sys.executable, "-m", "captiond", "doctor", *map(str, flags)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in result.stderr
    lines = (re.split(" {2,}", line) for line in result.stdout.splitlines())
    return result.returncode, {subject: (verdict, text) for verdict, subject, text in lines}


async def test_a_sound_setup_passes(tmp_path, pulse, wav2vec2, lecture):
    speech = np.tile(0.2 * lecture, 4)
    pulse.play(np.stack([0.3 * np.sin(np.arange(len(speech)) / 50), speech], axis=1))
    flags = ["--input", "vmic", "--seconds", 2, "--model", wav2vec2, "--port", 0]
    async with Mosquitto(tmp_path) as broker:
        status, report = doctor(*flags, *broker.flags, "--data-dir", tmp_path / "new")
    speed, _ = report.pop("speed")  # which depends on what else this computer is doing
    assert status == (speed == "FAIL")
    assert {verdict for verdict, _ in report.values()} == {"ok"}
    assert report.keys() == {"port", "data folder", "broker", "device", "channel 1", "channel 2", "model"}
    assert report["channel 1"][1].startswith("-13 dBFS") and "carries the speech" in report["channel 2"][1]
    assert not (tmp_path / "new").exists()


def test_every_failure_is_reported_with_its_remedy(tmp_path, pulse):
    (tmp_path / "file").touch()
    (config := tmp_path / "captiond.toml").write_text(
        f'data_dir = "file/data"\ntls_cert = "file"\nmodel = "{tmp_path}"\n'
        '[rooms.a]\ninput = "Scarlett"\n[rooms.b]\ninput = "vmic"\nglossary = "absent.txt"\n'
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = ["--port", taken.getsockname()[1], "--mqtt", f"mqtt://me:secret@127.0.0.1:{free_port()}"]
        status, report = doctor("--config", config, "--seconds", 1, *flags)
    remedies = {
        "port": "--port",
        "certificate": "--tls-cert",
        "data folder": "--data-dir",
        "broker": "Check that it runs",
        "a: device": "captiond devices",
        "b: channel 1": "muted",
        "b: glossary": "absent.txt",
        "model": "config.json",
    }
    assert status == 1 and "secret" not in report["broker"][1]
    assert {subject for subject, (verdict, _) in report.items() if verdict == "FAIL"} == remedies.keys()
    assert all(remedy in report[subject][1] for subject, remedy in remedies.items()), report


@pytest.mark.parametrize(
    ("gain", "channel", "verdict", "remedy"),
    [
        (0.3, None, "ok", "carries the speech"),
        (0.003, None, "warn", "raise the input volume"),
        (10, None, "warn", "lower the input volume"),
        (0.3, 1, "FAIL", "another --channel"),
        (0.3, 3, "warn", "no speech"),
    ],
)
def test_the_channel_in_use_is_judged(lecture, gain, channel, verdict, remedy):
    speech = np.clip(gain * lecture[:48_000], -1, 1)
    frames = np.stack([0 * speech, speech, 0.1 * np.sin(np.arange(48_000) / 50)], axis=1).astype(np.float32)
    [judged] = [each for each in check_levels(frames, 16_000, channel) if "not used" not in each.text]
    assert (judged.verdict, judged.subject) == (verdict, f"channel {channel or 2}") and remedy in judged.text


def test_wrong_words_and_slowness_fail():
    samples = [Measurement(words_said=80, errors=errors) for errors in (2, 40)]
    assert [judge_words(sample, "model").verdict for sample in samples] == ["ok", "FAIL"]
    assert [judge_speed(share, 1).verdict for share in (0.4, 0.8, 1.2)] == ["ok", "warn", "FAIL"]


def test_a_slow_second_pass_is_only_a_warning():
    checks = [(Check(0.3, False, 2), 1), (Check(0.3, False, 2), 3), (Check(0.3, False, 40), 1)]
    assert [judge_second_model("model", *each).verdict for each in checks] == ["ok", "warn", "FAIL"]


def test_transcripts_are_checked_and_left_as_they_are(tmp_path):
    def finding():
        return list(check_data_folder(tmp_path))[-1]

    Store(path := tmp_path / FILE_NAME).close()
    assert finding() == ("ok", "transcripts", str(path))
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")
    assert finding().verdict == "FAIL" and "newer" in finding().text
    path.write_bytes(b"rubbish" * 999)
    assert finding().verdict == "FAIL" and "backup" in finding().text
    assert path.read_bytes() == b"rubbish" * 999


def test_a_running_daemon_is_noticed_and_not_locked_out(tmp_path):
    assert not is_in_use(tmp_path)
    descriptor = lock(tmp_path)
    assert is_in_use(tmp_path)
    os.close(descriptor)
