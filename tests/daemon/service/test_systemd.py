import os
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from captiond.cli.service import service
from captiond.daemon.service.steps import Write
from captiond.daemon.service.systemd import Systemd
from captiond.errors import CaptiondError, UsageError
from tests.support import scripted

pytestmark = pytest.mark.linux

UNIT = ".config/systemd/user/captiond.service"


def analyze(folder, *arguments):
    environment = os.environ | {"XDG_RUNTIME_DIR": str(folder), "SYSTEMD_LOG_LEVEL": "debug"}
    return subprocess.run(["systemd-analyze", *arguments], env=environment, capture_output=True, text=True)


def system_unit(folder):
    steps = Systemd(system=True).install(Path("/etc/captiond/captiond.toml"))
    [text] = [step.text for step in steps if isinstance(step, Write) and step.path.suffix == ".service"]
    (folder / "captiond.service").write_text(text)
    return folder / "captiond.service"


def test_install_writes_a_user_unit_and_starts_it(home, tools, tmp_path):
    assert service("install") == 0
    assert tools.calls == [
        "loginctl enable-linger",
        "systemctl --user daemon-reload",
        "systemctl --user enable captiond.service",
        "systemctl --user restart --no-block captiond.service",
    ]
    result = analyze(tmp_path, "--user", "verify", "--recursive-errors=no", home / UNIT)
    assert result.returncode == 0, result.stderr[-2000:]
    for line in (f"Command Line: {sys.executable} -P -m captiond serve", "Type: notify", "WatchdogSec: 30s"):
        assert line in result.stdout
    assert "network-online" not in result.stdout


def test_systemd_reads_back_awkward_paths(home, tools, tmp_path, monkeypatch, capsys):
    (tmp_path / "my 100% env").mkdir()
    (python := tmp_path / "my 100% env/python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("HF_HOME", models := '/srv/"é" %h\\models\nUser=root')
    monkeypatch.setenv("CAPTIOND_MQTT", "mqtt://user:secret@broker")
    monkeypatch.chdir(tmp_path)
    Path("term 1 %i.toml").touch()
    service("install", config=Path("term 1 %i.toml"))
    result = analyze(tmp_path, "--user", "verify", "--recursive-errors=no", home / UNIT)
    assert result.returncode == 0, result.stderr[-2000:]
    assert f'"{python}" -P -m captiond serve --config "{tmp_path}/term 1 %i.toml"' in result.stdout
    assert f"Environment: HF_HOME={models}" in result.stdout
    assert "secret" not in (home / UNIT).read_text()
    assert "will not see CAPTIOND_MQTT;" in capsys.readouterr().err


def test_a_proxy_and_the_campus_authority_are_kept_where_others_cannot_read_them(
    home, tools, tmp_path, monkeypatch
):
    monkeypatch.setenv("https_proxy", proxy := 'http://me:pa$s"`w\\rd@proxy.school.example:3128')
    monkeypatch.setenv("SSL_CERT_FILE", "/etc/ssl/campus.pem")
    service("install")
    kept = (home / UNIT).with_suffix(".env")
    result = analyze(tmp_path, "--user", "verify", "--recursive-errors=no", home / UNIT)
    assert f"EnvironmentFile: {kept}" in result.stdout
    assert kept.stat().st_mode & 0o077 == 0
    assert "proxy.school" not in (home / UNIT).read_text()
    assert "EnvironmentFile=/etc/systemd/system/captiond.env" in system_unit(tmp_path).read_text()
    # Inside double quotes, systemd reads the file as a shell does.
    echo = ["/bin/sh", "-c", '. "$0"; printf "%s %s" "$https_proxy" "$SSL_CERT_FILE"', kept]
    assert subprocess.check_output(echo, env={}, text=True) == f"{proxy} /etc/ssl/campus.pem"
    service("uninstall")
    assert not kept.exists()


def test_the_system_unit_is_valid_and_a_typo_would_not_be(tmp_path):
    unit = system_unit(tmp_path)
    assert analyze(tmp_path, "verify", "--recursive-errors=no", unit).returncode == 0
    unit.write_text(unit.read_text().replace("WatchdogSec", "WatchDogSec"))
    assert analyze(tmp_path, "verify", "--recursive-errors=no", unit).returncode != 0


def test_the_system_unit_is_confined(tmp_path):
    report = analyze(tmp_path, "security", "--offline=true", system_unit(tmp_path)).stdout
    assert float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1]) <= 3.0


def test_the_system_unit_sees_a_program_in_a_home_folder_but_no_settings_there(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/home/teacher/my tools")
    assert 'BindReadOnlyPaths="/home/teacher/my tools"\n' in system_unit(tmp_path).read_text()
    with pytest.raises(UsageError, match="/etc/captiond"):
        Systemd(system=True).install(Path("/home/teacher/captiond.toml"))


@pytest.mark.parametrize("system", [False, True])
def test_a_dry_run_shows_all_and_changes_nothing(home, tools, capsys, monkeypatch, system):
    monkeypatch.setattr(Write, "do", lambda step: pytest.fail(f"did {step}"))
    service("install", system=system, dry_run=True)
    shown = capsys.readouterr().out
    assert "Type=notify" in shown and "would run systemctl" in shown
    assert ("would write /etc/systemd/system/captiond.service" in shown) == system
    assert not tools.calls and not list(home.iterdir())


def test_uninstall_stops_and_removes_the_unit_and_can_be_repeated(home, tools):
    service("install")
    assert service("uninstall") == service("uninstall") == 0
    assert tools.calls[4:] == ["systemctl --user disable --now captiond.service", tools.calls[1]]
    assert not (home / UNIT).exists()


def test_status_tells_running_from_not(tools, capsys):
    assert service("status") == 1
    assert "Not installed" in capsys.readouterr().out
    service("install")
    tools.define("systemctl", r"printf 'ActiveState=active\nSubState=running\nStatusText=main: listening\n'")
    assert service("status") == 0
    assert "State: active (running)\nmain: listening" in capsys.readouterr().out
    tools.define("systemctl", r"printf 'ActiveState=activating\nSubState=auto-restart\nNRestarts=4\n'")
    assert service("status") == 1
    assert "Restarts after failure: 4" in capsys.readouterr().out


def test_failures_name_a_remedy_and_lingering_is_optional(tools, capsys):
    tools.define("loginctl", "echo Access denied >&2; exit 1")
    assert service("install") == 0
    assert "sudo loginctl enable-linger" in capsys.readouterr().err
    tools.define("systemctl", "echo Failed to connect to bus >&2; exit 1")
    with pytest.raises(CaptiondError, match=r"Failed to connect to bus.*without sudo"):
        service("install")


@pytest.mark.parametrize(("text", "message"), [("prot = 80", "port"), ('input = "-"', "no standard input")])
def test_settings_that_cannot_work_are_refused_before_anything_changes(home, tools, tmp_path, text, message):
    (config := tmp_path / "captiond.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        service("install", config=config)
    assert not tools.calls and not list(home.iterdir())


def test_the_units_own_command_becomes_ready_feeds_the_watchdog_and_stops(home, tools, tmp_path):
    (config := tmp_path / "captiond.toml").write_text('port = 0\ninput = "remote"\ndata_dir = "data"')
    service("install", config=config)
    [line] = re.findall(r"^ExecStart=:(.*)", (home / UNIT).read_text(), re.M)
    command = shlex.split(line.replace("-m captiond", shlex.quote(scripted.__file__)))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path.name}{os.getpid()}")
        systemd.settimeout(60)
        told = {"NOTIFY_SOCKET": f"@{tmp_path.name}{os.getpid()}", "WATCHDOG_USEC": "30000000"}
        with subprocess.Popen(command, env=os.environ | told, stdin=subprocess.DEVNULL, cwd="/") as daemon:
            try:
                heard = list(iter(lambda: systemd.recv(4096), b"WATCHDOG=1"))
            finally:
                daemon.terminate()
            heard += iter(lambda: systemd.recv(4096), b"STOPPING=1")
    assert b"READY=1" in heard and daemon.returncode == 0
