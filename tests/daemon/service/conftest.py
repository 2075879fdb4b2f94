import shlex

import pytest

from captiond.daemon.service.steps import network_variables


class StandIns:
    """Commands that only record how they were called, so that no test touches this computer's services."""

    NAMES = ("systemctl", "loginctl", "systemd-sysusers", "launchctl", "codesign")

    def __init__(self, folder):
        self.folder = folder
        self._log = folder / "calls"
        folder.mkdir()
        self._log.touch()
        for name in self.NAMES:
            self.define(name)

    def define(self, name, script=""):
        path = self.folder / name
        path.write_text(f'#!/bin/sh\necho {name} "$@" >> {shlex.quote(str(self._log))}\n{script}\n')
        path.chmod(0o755)

    @property
    def calls(self):
        return self._log.read_text().splitlines()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in network_variables():
        monkeypatch.delenv(name)


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return folder


@pytest.fixture
def tools(tmp_path, monkeypatch, home):
    stand_ins = StandIns(tmp_path / "bin")
    monkeypatch.setenv("PATH", str(stand_ins.folder), prepend=":")
    return stand_ins
