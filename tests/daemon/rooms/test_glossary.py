"""The room's glossary file, as consoles change it."""

import pytest

from captiond.daemon.rooms.glossary import Glossary
from captiond.errors import UsageError
from tests.support.daemon import Daemon


async def opened(path, data):
    path.write_bytes(data)
    glossary = Glossary("main", path.with_name("unused.txt"))
    await glossary.use(path, strict=True)
    return glossary


@pytest.fixture
def path(tmp_path):
    return tmp_path / "terms.txt"


async def test_a_save_from_an_older_version_changes_nothing(path):
    glossary = await opened(path, b"heat\n")
    shared = glossary.summary()["version"]
    first = await glossary.save("heat\nwork\n", shared)
    with pytest.raises(UsageError, match="changed elsewhere"):
        await glossary.save("heat\nentropy\n", shared)
    assert path.read_text() == glossary.summary()["text"] == "heat\nwork\n"
    assert await glossary.save("heat\nwork\n", shared) == first, "a repeated save is no conflict"
    assert (await opened(path, path.read_bytes())).summary()["version"] == first["version"]


async def test_an_edit_of_the_file_counts_before_it_has_been_polled(path):
    glossary = await opened(path, b"heat\n")
    version = glossary.summary()["version"]
    path.write_text("heat\nenthalpy\n")
    with pytest.raises(UsageError, match="changed elsewhere"):
        await glossary.save("work\n", version)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
async def test_what_a_save_replaces_is_kept_byte_for_byte(path, encoding):
    original = "энтропия\r\nheat\r\n".encode(encoding)
    glossary = await opened(path, original)
    copy = (await glossary.save("work\n"))["copy"]
    assert path.with_name(copy).read_bytes() == original and path.read_text() == "work\n"


async def test_the_first_copy_and_the_latest_twenty_stay(path):
    glossary = await opened(path, b"term 0\n")
    for number in range(1, 26):
        await glossary.save(f"term {number}\n")
    kept = {int(copy.read_text().split()[1]) for copy in path.parent.glob("terms.backup-*.txt")}
    assert kept == {0, *range(5, 25)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1251"])
async def test_adding_a_term_only_appends(path, encoding):
    original = "энтропия\r\n".encode(encoding)
    await (await opened(path, original)).add("E=mc2")
    assert path.read_bytes() == original + b"`E=mc2`\r\n"
    assert list(path.parent.iterdir()) == [path]


async def test_a_file_in_an_unknown_encoding_is_not_mixed_with_another(path):
    glossary = await opened(path, original := "Dvořák\n".encode("cp1250"))
    assert '"Dvoøák"' in glossary.summary()["notice"]
    with pytest.raises(UsageError, match="as UTF-8"):
        await glossary.add("Janáček")
    assert path.read_bytes() == original
    await glossary.save("Dvořák\n")
    await glossary.add("Janáček")
    assert (path.read_text(), glossary.summary()["notice"]) == ("Dvořák\nJanáček\n", "")


async def test_a_change_made_while_the_last_is_taken_up_needs_no_audio_to_follow_it(tmp_path):
    hold = tmp_path / "hold"
    hold.touch()
    async with Daemon(tmp_path, env={"SCRIPTED_GLOSSARY_HOLD": hold}) as daemon, daemon.console() as console:
        await console.command("add-term", term="Entropy")
        await daemon.logged("taking a glossary")
        await console.command("add-term", term="R2D2")
        hold.unlink()
        await daemon.logged("cannot spell 1 of them: R2D2")
