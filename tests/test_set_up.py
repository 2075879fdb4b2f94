"""What `make run` and `make test` do first, on machines made of stand-in programs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
COMPILERS = ["python3", "c++", "make", "cmake"]


@pytest.fixture
def machine(tmp_path):
    """Run the script with only these programs, and return its result and the calls to the installers."""
    calls = tmp_path / "calls"
    calls.touch()
    # Without this, the script would also look in this computer's /usr/sbin.
    script = (CHECKOUT / "tools/install_system.sh").read_text().replace(":/usr/sbin:/sbin", "")

    def run(job, *present, system="Linux", user=0, **bodies):
        programs = dict.fromkeys(present, "") | {"uname": f"echo {system}", "id": f"echo {user}"} | bodies
        for name, body in programs.items():
            logged = f'echo {name} "$@" >>"{calls}"\n' if name in ("apt-get", "brew") else ""
            (tmp_path / name).write_text(f"#!/bin/sh\n{logged}{body}\n")
            (tmp_path / name).chmod(0o755)
        for name in ("env", "true"):
            (tmp_path / name).symlink_to(shutil.which(name))
        command = ["/bin/sh", "-c", script, "install_system.sh", job]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, env={"PATH": str(tmp_path)}, **options), calls.read_text()

    return run


@pytest.mark.parametrize(("user", "sudo"), [(0, {}), (1000, {"sudo": '[ "$1" = -n ] || "$@"'})])
def test_what_is_missing_is_named_and_installed(machine, user, sudo):
    result, calls = machine("test", "python3", "make", "nginx", "apt-get", user=user, **sudo)
    (install,) = [call.split() for call in calls.splitlines() if " install " in call]
    assert result.returncode == 0 and {"g++", "mosquitto", "chromium"} <= set(install)
    assert "nginx-light" not in install and "g++" in result.stdout and "mosquitto" in result.stdout


@pytest.mark.parametrize("sudo", [{}, {"sudo": "exit 1"}], ids=["no sudo", "sudo wants a password"])
def test_without_the_right_to_install_it_stops_with_the_command(machine, sudo):
    result, calls = machine("test", *COMPILERS, "apt-get", user=1000, **sudo)
    assert (result.returncode, calls) == (1, "")
    assert "sudo apt-get install" in result.stderr and "mosquitto" in result.stderr


def test_the_demo_does_not_wait_for_sound_libraries_that_cannot_be_had(machine):
    result, _ = machine("run", *COMPILERS, user=1000)
    assert result.returncode == 0 and "libportaudio2" in result.stderr and "mosquitto" not in result.stderr


def test_nothing_is_said_or_done_when_nothing_is_missing(machine):
    result, calls = machine("lint", *COMPILERS, "apt-get")
    assert (result.returncode, result.stdout, result.stderr, calls) == (0, "", "", "")


def test_an_old_python_stops_it_before_anything_is_installed(machine):
    result, calls = machine("test", "apt-get", python3="exit 1")
    assert (result.returncode, calls) == (1, "") and "3.11" in result.stderr


def test_macos_gets_only_what_its_tests_need(machine):
    result, calls = machine("test", *COMPILERS, "xcode-select", "brew", "chromium", system="Darwin")
    assert (result.returncode, calls) == (0, "brew install mosquitto nginx\n")


@pytest.mark.parametrize("target", ["run", "test"])
def test_make_checks_the_system_before_it_installs_anything(tmp_path, target):
    plan = subprocess.check_output(
        ["make", "--dry-run", "--no-print-directory", target, f"VENV={tmp_path}/venv"],
        cwd=CHECKOUT,
        env={"PATH": os.environ["PATH"]},
        text=True,
    )
    assert plan.splitlines()[0].endswith(f"install_system.sh {target}") and "pip install" in plan


def test_a_slow_step_shows_its_output_only_if_it_fails():
    def run(status):
        command = [CHECKOUT / "tools/with_progress.sh", "sh", "-c", f"echo the cause; exit {status}"]
        result = subprocess.run(command, capture_output=True, text=True)
        return result.returncode, "the cause" in result.stderr

    assert [run(0), run(3)] == [(0, False), (3, True)]
