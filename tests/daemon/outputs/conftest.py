import pytest

from tests.support.mosquitto import Mosquitto


@pytest.fixture
async def broker(tmp_path):
    async with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def settings_file(tmp_path):
    """Write settings, and return the flags that name them."""

    def write(text):
        path = tmp_path / "outputs.toml"
        path.write_text(text)
        return "--config", path

    return write


@pytest.fixture
def shown():
    """Read a console on to an output that has these fields, and return it."""

    async def find(console, **fields):
        while True:
            for output in console.state["outputs"]:
                if fields.items() <= output.items():
                    return output
            await console.next("console")

    return find
