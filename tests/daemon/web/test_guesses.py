"""The limit on guessing, with turns given by the test and not by the clock."""

import asyncio

import pytest
from starlette.exceptions import HTTPException

from captiond.daemon.web import guesses

ADDRESS, RIGHT = "192.0.2.7", -7


class Crowd:
    """One address that has used up its wrong guesses. `checked` has each guess that then got a turn."""

    def __init__(self):
        self.limiter, self.checked, self.tasks = guesses.GuessLimiter(), [], []
        for guess in range(guesses.MAX_WRONG_GUESSES):
            self.limiter.count_wrong(ADDRESS, guess)

    async def ask(self, *asked, address=ADDRESS):
        async def one(guess):
            await self.limiter.wait_for_turn(address, guess)
            self.checked.append(guess)

        self.tasks += [asyncio.create_task(one(guess)) for guess in asked]
        await self.settle()

    async def a_second_passes(self):
        self.limiter._give_turn(ADDRESS)
        await self.settle()

    async def settle(self):
        for _ in range(5):
            await asyncio.sleep(0)


@pytest.fixture
async def crowd(monkeypatch):
    for name in ("_TURN_S", "_WINDOW_S", "_PATIENCE_S"):
        monkeypatch.setattr(guesses, name, 3600)
    crowd = Crowd()
    yield crowd
    for task in crowd.tasks:
        task.cancel()


async def test_five_hundred_connections_get_one_guess_a_second_between_them(crowd):
    await crowd.ask(*range(100, 600))
    for seconds in range(4):
        assert len(crowd.checked) == seconds
        await crowd.a_second_passes()


async def test_classmates_go_before_the_guessers_connections(crowd):
    await crowd.ask(*range(100, 600), RIGHT)
    await crowd.a_second_passes()
    await crowd.ask(RIGHT, RIGHT, *range(600, 700))
    await crowd.a_second_passes()
    assert crowd.checked == [RIGHT] * 3


async def test_neither_another_address_nor_a_repeat_of_an_old_link_waits(crowd):
    await crowd.ask(100, address="192.0.2.8")
    await crowd.ask(3, 3, 101)
    assert crowd.checked == [100, 3, 3]


async def test_the_queue_is_bounded_in_length_and_in_time(crowd, monkeypatch):
    await crowd.ask(*range(100, 2105))
    assert [task.done() for task in crowd.tasks] == [True] * 5 + [False] * 2000
    monkeypatch.setattr(guesses, "_PATIENCE_S", -1)
    await crowd.a_second_passes()
    assert all(isinstance(task.exception(), HTTPException) for task in crowd.tasks)
    assert not crowd.checked
