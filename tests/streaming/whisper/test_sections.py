import threading
from itertools import pairwise

import numpy as np
import pytest

from captiond.errors import AudioError
from captiond.parallel import parallel_map
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.audio.voice import BLOCK_SAMPLES
from captiond.streaming.recording import read_words
from captiond.streaming.whisper.dereverberation import Dereverberator
from captiond.streaming.whisper.sections import split_sections


def test_each_section_is_heard_with_audio_on_both_sides_of_its_own(lecture):
    audio = np.tile(lecture, 3)
    sections = list(split_sections([audio], Dereverberator()))
    assert len(sections) >= 3 and sections[0].start == 0
    assert sections[-1].start + sum(len(block) for block, _ in sections[-1].blocks) == len(audio)
    for one, following in pairwise(sections):
        assert following.start + sample_count(2) < one.until
        assert one.until + sample_count(1) < one.start + BLOCK_SAMPLES * len(one.blocks)


def test_a_recording_gives_the_same_words_on_any_number_of_threads(base, lecture):
    setup = base._recogniser.setup()
    assert list(read_words(setup, [lecture], lanes=1)) == list(read_words(setup, [lecture], lanes=3))


def test_results_keep_their_order_and_come_before_a_failure():
    second_done = threading.Event()

    def items():
        yield from range(3)
        raise AudioError("broken off")

    def work(item):
        if item == 0:
            assert second_done.wait(30)
        second_done.set()
        return item

    results = []
    with pytest.raises(AudioError, match="broken off"):
        results.extend(parallel_map(2, work, items()))
    assert results == [0, 1, 2]
