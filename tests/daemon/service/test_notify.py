import os
import socket
import time
import uuid

import pytest

from captiond.daemon.service.notify import Notifier


@pytest.fixture
def systemd(monkeypatch):
    name = uuid.uuid4().hex
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("\0" + name)
        listener.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + name)
        yield listener


@pytest.mark.linux
def test_each_message_arrives_and_a_status_cannot_forge_another(systemd):
    notifier = Notifier()
    notifier.ready()
    notifier.alive()
    notifier.status("no-audio\nREADY=1")
    notifier.stopping()
    heard = [systemd.recv(4096) for _ in range(4)]
    assert heard == [b"READY=1", b"WATCHDOG=1", b"STATUS=no-audio READY=1", b"STOPPING=1"]
    before = time.monotonic_ns() // 1000
    notifier.reloading()
    assert int(systemd.recv(4096).removeprefix(b"RELOADING=1\nMONOTONIC_USEC=")) >= before


@pytest.mark.linux
def test_the_watchdog_applies_only_to_the_process_that_it_names(systemd, monkeypatch):
    assert Notifier().watchdog_seconds is None
    monkeypatch.setenv("WATCHDOG_USEC", "30000000")
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid()))
    assert Notifier().watchdog_seconds == 10
    monkeypatch.setenv("WATCHDOG_PID", str(os.getppid()))
    assert Notifier().watchdog_seconds is None


@pytest.mark.linux
def test_a_supervisor_that_does_not_read_holds_nothing_up(systemd):
    notifier = Notifier()
    for _ in range(2000):
        notifier.alive()
    assert systemd.recv(4096) == b"WATCHDOG=1"
