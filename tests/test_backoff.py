from captiond.backoff import Backoff


def test_waits_double_up_to_the_last_and_start_again_after_a_success():
    backoff = Backoff(1, 6)
    for _ in range(20):
        for ceiling in (1, 2, 4, 6, 6):
            assert ceiling / 2 <= backoff.next_s() <= ceiling
        backoff.reset()


def test_a_crowd_does_not_retry_at_one_moment():
    assert len({Backoff(1, 6).next_s() for _ in range(20)}) > 10
