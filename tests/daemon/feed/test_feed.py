import json

from captiond.daemon.feed import feedback
from captiond.daemon.feed.feed import MAX_REPLAY, Feed
from captiond.protocol import Final, Lecture


async def test_a_download_says_what_is_no_longer_in_memory():
    feed = Feed("main")
    feed.publish(Lecture("a", "", "", 1))
    for seq in range(1, MAX_REPLAY + 1001):
        feed.remember(Final(seq, "text", seq, seq + 1, 1.0, ()))
    notice, first = map(json.loads, feed.all_finals()[:2])
    assert (notice["kind"], notice["end"], first["seq"]) == ("gap", 1001, 1001)
    assert "first 1,000 captions are left out" in notice["text"]
    feed.publish(Lecture("b", "", "", feed.last_seq + 1))
    assert feed.all_finals() == []


def test_taps_lapse(monkeypatch):
    taps = feedback.Feedback()
    taps.tap()
    assert taps.recent == 1
    monkeypatch.setattr(feedback, "TAP_LASTS_S", -1)
    assert taps.recent == 0
