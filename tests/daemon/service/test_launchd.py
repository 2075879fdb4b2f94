"""The launcher is compiled and run here. Only a Mac could show that launchd and the permission work."""

import plistlib
import signal
import subprocess
import sys

import pytest

from captiond.cli.service import service
from captiond.daemon.service.launchd import Launchd
from captiond.errors import CaptiondError, UsageError

AGENT = "Library/LaunchAgents/local.captiond.plist"
APP = "Applications/captiond.app"

FAKE_PYTHON = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP, signal.SIGTERM})
print(sys.argv[1:], flush=True)
print(signal.sigwait({signal.SIGHUP}).name, flush=True)
signal.sigwait({signal.SIGTERM})
sys.exit(7)
"""


@pytest.fixture(autouse=True)
def mac(monkeypatch, tools):
    monkeypatch.setattr("captiond.cli.service.PLATFORM", "darwin")


def test_the_agent_runs_an_app_that_may_ask_for_the_microphone(home, tools, monkeypatch, capsys):
    monkeypatch.setenv("HF_HOME", "/Volumes/R&D <models>")
    assert service("install") == 0
    agent = plistlib.loads((home / AGENT).read_bytes())
    info = plistlib.loads((home / APP / "Contents/Info.plist").read_bytes())
    [program] = (home / APP / "Contents/MacOS").iterdir()
    assert agent["ProgramArguments"] == [str(program)] and program.name == info["CFBundleExecutable"]
    assert agent["EnvironmentVariables"]["HF_HOME"] == "/Volumes/R&D <models>"
    assert agent["KeepAlive"] == {"SuccessfulExit": False} and info["NSMicrophoneUsageDescription"]
    assert [call.split()[1] for call in tools.calls] == ["--force", "bootout", "enable", "bootstrap"]
    assert tools.calls[1].endswith("/" + agent["Label"])
    assert "not been tested on a Mac" in capsys.readouterr().out

    tools.define("launchctl", r"printf 'gui/501/local.captiond = {\n\tstate = running\n}\n'")
    assert service("status") == 0
    tools.define("launchctl", "exit 113")
    assert service("status") == 1
    assert service("uninstall") == 0
    assert not (home / AGENT).exists() and not (home / APP).exists()


def test_the_launcher_passes_on_arguments_signals_and_status(home, tmp_path, monkeypatch):
    python = tmp_path / 'py"thon é??/'
    python.write_text(f"#!{sys.executable}{FAKE_PYTHON}")
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    for step in Launchd().install(config := tmp_path / "term\\1.toml"):
        step.do()
    with subprocess.Popen([home / APP / "Contents/MacOS/captiond"], stdout=subprocess.PIPE, text=True) as app:
        arguments = app.stdout.readline()
        app.send_signal(signal.SIGHUP)
        hangup = app.stdout.readline()
        app.terminate()
    assert arguments == f"{['-P', '-m', 'captiond', 'serve', '--config', str(config)]}\n"
    assert (hangup, app.returncode) == ("SIGHUP\n", 7)


def test_a_missing_compiler_is_named_before_anything_is_loaded(tools):
    tools.define("cc", "exit 1")
    with pytest.raises(CaptiondError, match="xcode-select --install"):
        service("install")
    assert not any("launchctl" in call for call in tools.calls)


def test_there_is_no_system_service():
    with pytest.raises(UsageError, match="leave out --system"):
        service("install", system=True, dry_run=True)
