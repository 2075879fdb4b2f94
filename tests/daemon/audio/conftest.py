import pytest

from tests.support.pulse import PulseAudio


@pytest.fixture
def pulse(monkeypatch):
    """A sound server that this process, and so any that it starts, will use."""
    with PulseAudio() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
