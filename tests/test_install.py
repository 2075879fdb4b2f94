"""The wheel, built from the source archive and installed away from the checkout."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.daemon import free_port

CHECKOUT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    unoptimised = os.environ | {"CAPTIOND_OPTIMISE": "0"}
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT],
        env=unoptimised,
        check=True,
    )
    (wheel,) = folder.glob("*.whl")
    subprocess.run([sys.executable, "-m", "zipfile", "--extract", wheel, folder / "site"], check=True)
    return folder / "site"


def test_only_captiond_is_installed(installed):
    assert {path.name.partition("-")[0] for path in installed.iterdir()} == {"captiond"}


def test_every_page_and_template_is_in_the_wheel(installed):
    for folder in ("clients/web", "config"):
        files = (path.relative_to(CHECKOUT) for path in (CHECKOUT / folder).rglob("*") if path.is_file())
        shipped = [path for path in files if path.suffix not in (".pyc", ".md")]
        assert shipped
        assert [path for path in shipped if not (installed / "captiond" / path).exists()] == []


async def test_the_demo_runs_from_the_wheel(installed, wav2vec2, tmp_path):
    env = os.environ | {
        "PYTHONPATH": str(installed),
        "CAPTIOND_DATA_DIR": str(tmp_path),
        "CAPTIOND_MAX_LAG": "600",
    }
    origin = subprocess.check_output(
        [sys.executable, "-c", "import captiond; print(captiond.__file__)"], env=env, cwd=tmp_path, text=True
    )
    assert origin.startswith(str(installed))

    port = free_port()
    command = [sys.executable, "-m", "captiond", "demo", "--model", wav2vec2, "--port", str(port)]
    demo = await asyncio.create_subprocess_exec(*command, env=env, cwd=tmp_path, stdout=subprocess.PIPE)
    try:
        await demo.stdout.readuntil(b"Good morning and welcome")
        assert "<html" in httpx.get(f"http://127.0.0.1:{port}/").text
    finally:
        demo.terminate()
        await demo.wait()
