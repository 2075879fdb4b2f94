"""Live captions in one language, for a terminal or a meeting."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond import live_translation
from captiond.live_translation import PATIENCE_S, PAUSE_PATIENCE_S, LiveTranslation
from captiond.protocol import Correction, Final, Status, Translation
from tests.clients.script import final, hello


class Reader:
    """It has a clock of its own, and no event loop."""

    def __init__(self, patch):
        self.now, self.got, self._timer = 0.0, [], None
        patch.setattr(live_translation, "time", SimpleNamespace(monotonic=lambda: self.now))
        patch.setattr(live_translation, "asyncio", SimpleNamespace(get_running_loop=lambda: self))
        self.captions = LiveTranslation("de-DE", self.got.append)

    def call_later(self, seconds, callback):
        self._timer = (self.now + seconds, callback)
        return self

    def cancel(self):
        self._timer = None

    def take(self, *steps):
        """Each step is an event, or seconds that pass. Return the texts that they bring."""
        known = len(self.got)
        for step in steps:
            if isinstance(step, float | int):
                self.now += step
                if self._timer and self._timer[0] <= self.now:
                    self._timer[1]()
            else:
                self.captions.send(step)
        return [event.text for event in self.got[known:]]


@pytest.fixture
def reader(monkeypatch):
    return Reader(monkeypatch)


def german(first, last, text=None, revision=0):
    return Translation(last, "de", f"{first} bis {last}" if text is None else text, revision, first)


def test_a_sentence_comes_once_with_its_speaker_and_times(reader):
    said = [final(1, speaker="Ada", turn=True), final(2, speaker="Ada"), Translation(2, "fr", "Non.", 0, 1)]
    assert reader.take(*said) == []
    assert reader.take(german(1, 2), 2 * PATIENCE_S) == ["1 bis 2"]
    (sentence,) = reader.got
    assert (sentence.speaker, sentence.turn, sentence.start, sentence.end) == ("Ada", True, 1, 3)


def test_what_needs_no_translation_waits_only_for_its_place(reader):
    assert reader.take(final(1, "Schon.", language="de"), final(2), final(3, "[gap]", kind="gap")) == [
        "Schon."
    ]
    assert reader.take(german(2, 2)) == ["2 bis 2", "[gap]"]


def test_a_translation_that_is_too_late_is_not_said_again(reader):
    assert reader.take(final(1), 5, final(2), PATIENCE_S - 5) == ["Caption 1."]
    assert reader.take(german(1, 2), 5) == ["Caption 2."]
    assert reader.take(Correction(1, "Mended.", 1)) == ["Mended."]


def test_a_pause_hurries_live_captions_but_a_replay_waits_while_it_is_translated(reader):
    replay = [hello(3), final(1), final(2), final(3), Status("paused")]
    assert reader.take(*replay, 10, german(3, 3), 10, german(2, 2), 10) == []
    assert reader.take(german(1, 1)) == ["1 bis 1", "2 bis 2", "3 bis 3"]
    assert reader.take(final(4), Status("paused"), PAUSE_PATIENCE_S) == ["Caption 4."]


def test_revisions_become_corrections_by_whoever_caused_them(reader):
    reader.take(final(1), final(2), german(1, 2))
    reader.take(Correction(2, "Mended.", 1, "model"), german(1, 2, "Geflickt.", 1))
    reader.take(Correction(1, "", 1), german(1, 2, "", 2), german(1, 2, "Rest.", 3))
    reader.take(Correction(1, "", 2, speaker="Ada"))
    assert [(one.seq, one.text, one.by, one.speaker) for one in reader.got[1:]] == [
        (1, "Geflickt.", "model", None),
        (1, "Mended.", "person", None),
        (1, "Rest.", "person", None),
        (1, "Rest.", "model", "Ada"),
    ]


def test_a_caption_withdrawn_while_it_waits_is_never_shown(reader):
    texts = reader.take(final(1, "Secret."), final(2), Correction(1, "", 1), german(1, 2, "Zwei."))
    assert [*filter(None, texts)] == ["Zwei."]


@given(st.lists(st.tuples(st.integers(1, 3), st.floats(0, 8), st.none() | st.integers(0, 6)), max_size=8))
def test_however_late_translations_are_every_caption_comes_once_and_in_order(sentences):
    steps, last = [], 0
    for size, pace, lateness in sentences:
        first, last = last + 1, last + size
        steps += [(seq, step) for seq in range(first, last + 1) for step in (final(seq, str(seq)), pace)]
        if lateness is not None:
            steps.append((last + lateness, german(first, last, " ".join(map(str, range(first, last + 1))))))
    with pytest.MonkeyPatch.context() as patch:
        reader = Reader(patch)
        reader.take(*(step for _, step in sorted(steps, key=lambda pair: pair[0])), PATIENCE_S)
    assert all(isinstance(event, Final) for event in reader.got)
    assert " ".join(event.text for event in reader.got).split() == [*map(str, range(1, last + 1))]
