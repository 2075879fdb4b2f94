"""How often a room is woken by audio that comes at the pace of speech."""

from hypothesis import given
from hypothesis import strategies as st

from captiond.daemon.audio.wake_schedule import WakeSchedule

RATE, PACKET, STEP = 16_000, 320, 7680
SECONDS = 20


@given(first_step=st.integers(3000, STEP), began=st.floats(0, 1e6), oversleep=st.floats(0, 0.001))
def test_a_reader_that_sleeps_its_spare_time_reads_seldom_and_delays_no_step(first_step, began, oversleep):
    schedule, now, total = WakeSchedule(), 0.0, 0
    schedule.step_at = first_step
    reads, wakes, delays = 0, 0, []
    while total < SECONDS * RATE:
        now = max(now + schedule.spare_s(began + now) + oversleep, (total + PACKET) / RATE)
        total = int(now * RATE + 1e-3) // PACKET * PACKET
        reads += 1
        if schedule.push(total, began + now):
            wakes += 1
            if total >= schedule.step_at:
                delays.append(now - -(-schedule.step_at // PACKET) * PACKET / RATE)
                schedule.step_at += STEP
    assert len(delays) >= SECONDS * RATE // STEP
    assert max(delays) < 0.025
    assert wakes <= 7 * SECONDS
    assert reads <= 12 * SECONDS


def test_there_is_no_time_to_spare_before_any_audio_or_once_it_has_stopped():
    schedule = WakeSchedule()
    assert schedule.spare_s(50) == 0
    schedule.push(PACKET, 50)
    assert 0.1 < schedule.spare_s(50) < 0.2
    assert schedule.spare_s(50.3) == 0
