"""Downloads, against a small stand-in for the hub on loopback."""

import os
import shutil
from types import SimpleNamespace

import pytest

from captiond.errors import ModelError
from captiond.models.faults import DiskFullError, OfflineError, TransientError
from captiond.models.hub import open_checkpoint
from captiond.models.published import NEMOTRON_ENGLISH, REVISIONS
from captiond.models.resources import folder_bytes
from tests.support import tiny
from tests.support.hub import MAIN
from tests.support.models import WAV2VEC2_FIXTURES

NAME = "school/tiny"
WEIGHTS = (tiny.RNNT / "model.safetensors").read_bytes()


@pytest.fixture
def hub(hub, monkeypatch):
    hub.serve_this_process(monkeypatch)
    hub.folders |= {NAME: tiny.RNNT, NEMOTRON_ENGLISH: tiny.RNNT}
    return hub


def weights_of(name):
    return open_checkpoint(name).weight_files[0].read_bytes()


def test_a_killed_download_resumes_and_then_needs_no_network(hub):
    command = ["transcribe", tiny.SENTENCE, "--model", NAME]
    hub.faults[NAME] = ["stall"]
    with hub.start(*command) as interrupted:
        # A log hears of a stalled download too.
        assert any("%, " in line for line in interrupted.stderr)
        interrupted.kill()
    _, output, log = hub.run(*command)
    assert output == f"{tiny.SENTENCE_TEXT}\n", log
    assert f"Downloading {NAME}" in log and "Resuming" in log
    assert hub.sent["model.safetensors"] < 1.1 * len(WEIGHTS)
    assert folder_bytes(hub.home / "huggingface") < 1.1 * len(WEIGHTS)

    hub.requests = 0
    assert weights_of(NAME) == WEIGHTS
    assert hub.requests == 0


@pytest.mark.parametrize(
    ("faults", "copies"), [(["drop"] * 5, 1), ([503, "drop", 503, "drop", 429], 1), (["drop", "whole"], 1.5)]
)
def test_a_download_outlasts_brief_faults(hub, faults, copies):
    hub.faults[NAME] = faults
    assert weights_of(NAME) == WEIGHTS
    assert hub.sent["model.safetensors"] == pytest.approx(copies * len(WEIGHTS), abs=1)


@pytest.mark.parametrize(("faults", "message"), [([503] * 3, "HTTP 503.*later"), (["garble"], "damaged")])
def test_a_failed_download_leaves_nothing_that_spoils_the_next(hub, faults, message):
    hub.faults[NAME] = faults
    with pytest.raises(TransientError, match=message):
        open_checkpoint(NAME)
    assert folder_bytes(hub.home) < len(WEIGHTS) / 10
    assert weights_of(NAME) == WEIGHTS


def test_a_full_disk_is_found_before_the_download(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=len(WEIGHTS)))
    with pytest.raises(DiskFullError, match="HF_HOME"):
        open_checkpoint(NAME)
    assert not hub.sent["model.safetensors"]


def test_a_part_that_nobody_resumes_is_removed(hub):
    hub.faults[NAME] = ["drop", 404]
    with pytest.raises(TransientError):
        open_checkpoint(NAME)
    (part,) = hub.home.rglob("*.part")
    open_checkpoint(NEMOTRON_ENGLISH)
    assert part.exists()
    os.utime(part, (0, 0))
    open_checkpoint(NEMOTRON_ENGLISH)
    assert not part.exists()


@pytest.mark.parametrize(
    ("source", "fetched"),
    [
        (tiny.RNNT, {"generation_config.json", "processor_config.json", "tokenizer.json"}),
        (WAV2VEC2_FIXTURES / "group", {"preprocessor_config.json", "vocab.json"}),
    ],
)
def test_only_the_files_that_are_read_are_fetched(hub, source, fetched):
    hub.folders[NAME] = folder = shutil.copytree(source, hub.home / "repository")
    for name in (
        "pytorch_model.bin",
        "model.nemo",
        "normalizer.json",
        "merges.txt",
        "model.fp32.safetensors",
    ):
        (folder / name).write_text(name)
    open_checkpoint(NAME)
    assert hub.sent.keys() == {"config.json", "model.safetensors", *fetched}


def test_a_published_model_is_pinned_unless_a_revision_is_named(hub):
    assert open_checkpoint(NEMOTRON_ENGLISH).folder.name == REVISIONS[NEMOTRON_ENGLISH]
    assert hub.revisions == {REVISIONS[NEMOTRON_ENGLISH]}
    assert open_checkpoint(f"{NEMOTRON_ENGLISH}@main").folder.name == MAIN
    with pytest.raises(ModelError, match="check the name"):
        open_checkpoint(f"{NEMOTRON_ENGLISH}@v9")


def test_an_earlier_download_of_the_main_branch_still_serves(hub):
    open_checkpoint(f"{NEMOTRON_ENGLISH}@main")
    hub.close()
    assert weights_of(NEMOTRON_ENGLISH) == WEIGHTS


@pytest.mark.parametrize("name", ["school/absent", "school/two--dashes", "school/tiny@"])
def test_a_model_that_the_hub_lacks_is_an_error(hub, name):
    with pytest.raises(ModelError, match=r"check the name|unknown model"):
        open_checkpoint(name)


def test_no_network_and_no_cache_names_the_remedy(hub):
    hub.close()
    with pytest.raises(OfflineError, match="connect once"):
        open_checkpoint(NAME)
