"""Whisper behind the real daemon."""

from tests.support import whisper
from tests.support.daemon import Daemon
from tests.support.scripted import silence


async def test_a_viewer_gets_punctuated_captions_and_learns_their_language(tmp_path, base, sentence):
    async with Daemon(tmp_path, model=whisper.BASE) as daemon, daemon.viewer() as viewer:
        await daemon.send((sentence * 32767).astype("<i2").tobytes() + silence(3))
        final = await viewer.next("final")
        assert final["text"].rstrip(".") == "It only changes from one form to another"
        async with daemon.viewer() as late:
            assert late.seen[0]["language"] == "en"
