import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.daemon.apis.mixer import Mix

RATE = 16_000


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from([0.1, 0.4, 0.5, 1.5]), st.floats(0, 1)), min_size=1, max_size=6))
def test_participants_out_of_step_are_mixed_whole_and_on_one_clock(senders):
    """Each sends a level of its own for six seconds, in messages of its own length."""
    arrivals = sorted(
        (phase + number * length, who, round(length * RATE))
        for who, (length, phase) in enumerate(senders)
        for number in range(round(6 / length))
    )
    mix = Mix()
    parts = [mix.add(who, np.full(size, 2.0**who, np.float32), now) for now, who, size in arrivals]
    rest = mix.finish()
    assert len(rest) <= 1.7 * RATE
    mixed = np.concatenate([*parts, rest]).astype(int)
    assert len(mixed) <= 10 * RATE
    assert [np.count_nonzero(mixed & 2**who) for who in range(len(senders))] == [6 * RATE] * len(senders)


def test_one_who_stops_sending_is_not_waited_for():
    mix, message = Mix(), np.ones(RATE // 10, np.float32)
    mix.add("muted", message, 0.0)
    given_out = np.cumsum([len(mix.add("speaker", message, number / 10)) for number in range(40)])
    behind = len(message) * np.arange(1, 41) - given_out
    assert behind.max() <= 0.3 * RATE and behind[-1] == 0
