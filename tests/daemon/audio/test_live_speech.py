"""Real speech, through a real microphone, model and daemon, to a socket and a browser."""

import re

import jiwer
import numpy as np
import soxr
from playwright.async_api import expect

from captiond.sample import TRANSCRIPT
from tests.support.browser import chromium, finals, visit, wait_for_state
from tests.support.daemon import Daemon


def letters(text):
    """Without spaces, since the model learned from old books, which print "to day"."""
    return re.sub("[^a-z]", "", text.lower())


async def test_speech_on_input_two_reaches_a_socket_and_the_page(tmp_path, pulse, wav2vec2, lecture):
    speech = 0.1 * soxr.resample(lecture[: 13 * 16_000], 16_000, 48_000)
    louder_hum = 0.3 * np.sin(2 * np.pi * 60 * np.arange(len(speech)) / 48_000)
    said = letters(" ".join(TRANSCRIPT.split()[:24]))
    pulse.hiss()
    async with (
        Daemon(tmp_path, model=wav2vec2, input="vmic") as daemon,
        daemon.viewer() as viewer,
        chromium() as browser,
        visit(browser, daemon.url) as page,
    ):
        await wait_for_state(page, "Live")
        await pulse.until_recorded()
        pulse.play(np.stack([louder_hum, speech], axis=1), rate=48_000)
        while len(letters(viewer.text)) < len(said):
            await viewer.next("final")
        await expect(page.locator(".caption[data-seq]").nth(len(viewer.finals) - 1)).to_be_visible()
        shown = (await finals(page))[: len(viewer.finals)]
    assert letters(" ".join(shown)) == letters(viewer.text)
    assert viewer.text.lower().split()[:2] == TRANSCRIPT.lower().split()[:2]
    assert jiwer.cer(said, letters(viewer.text)[: len(said)]) <= 0.03
