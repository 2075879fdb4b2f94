import os
import signal
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import captiond
from captiond.sample import LECTURE
from captiond.streaming.audio.media import read_audio

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A developer's own settings must not reach the commands under test.
for name in [name for name in os.environ if name.startswith("CAPTIOND_") and name != "CAPTIOND_CACHE_DIR"]:
    del os.environ[name]

# A background job ignores Ctrl-C, and so would the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--real-weights", action="store_true", help="download and check the Parakeet models")


@pytest.hookimpl(tryfirst=True)  # so that `-m linux` sees the markers that are added here
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("real_weights") and not config.getoption("--real-weights"):
            item.add_marker(pytest.mark.skip(reason="needs gigabytes of weights: pass --real-weights"))
        if "pulse" in item.fixturenames:
            item.add_marker(pytest.mark.linux)
        if item.get_closest_marker("linux") and sys.platform != "linux":
            item.add_marker(pytest.mark.skip(reason="needs Linux"))


@pytest.fixture(scope="session")
def wav2vec2():
    """The real model's id, once it is downloaded and converted."""
    name = "facebook/wav2vec2-base-960h"
    captiond.from_pretrained(name)
    return name


@pytest.fixture(scope="session")
def lecture():
    samples = np.concatenate(list(read_audio(LECTURE)))
    samples.flags.writeable = False
    return samples
