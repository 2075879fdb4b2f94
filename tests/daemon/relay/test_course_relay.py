"""One course that meets at two daemons, through a real broker and a relay with a data folder."""

from tests.support.courses import courses_of, give_lecture
from tests.support.daemon import Daemon, until
from tests.support.mosquitto import Relay


def daemon_of(folder, room, broker):
    (folder / room).mkdir()
    (folder / room / "room.toml").write_text(f"[rooms.{room}]\n[courses.Physics]\n[courses.Biology]\n")
    return Daemon(folder / room, "--config", folder / room / "room.toml", *broker.flags)


async def test_one_link_follows_a_course_across_daemons_and_changes_reach_it_after_an_outage(
    tmp_path, broker
):
    relay = Relay(tmp_path, *broker.flags, "--data-dir", tmp_path / "data", ready=False)
    async with (
        relay,
        daemon_of(tmp_path, "hall", broker) as hall,
        daemon_of(tmp_path, "lab", broker) as lab,
        hall.console("hall") as in_hall,
        lab.console("lab") as in_lab,
    ):
        physics = (await until(lambda: courses_of(relay)))["physics"]
        at_hall, at_lab = [(await courses_of(daemon))["physics"] for daemon in (hall, lab)]
        assert (await physics.get(code=at_hall.code)).status_code == 401

        async def relay_has(**texts):
            async def is_level():
                return await physics.texts() == texts

            await until(is_level)

        async def rooms():
            return {row["room"]: row for row in (await relay.get("v1/overview")).json()["rooms"]}

        async with physics.student() as student:
            first = await give_lecture(in_hall, "physics", "First", end=False)
            await hall.say("one two")
            await student.next("final", text="one two")
            await give_lecture(in_hall, "biology", "Cells", "Not physics.")
            second = await give_lecture(in_lab, "physics", "Second", "Three.", end=False)
            await student.next("final", text="Three.")
            third = await give_lecture(in_lab, "physics", "Third", "Four.", end=False)
            await student.next("final", text="Four.")
            assert student.text == "one two Three. Four."

            await in_lab.command("pause")

            async def shows_the_pause():
                row = (await rooms())["lab"]
                return row["attention"] == ["Captions are paused during a class."] and row

            row = await until(shows_the_pause)
            assert (row["class"]["title"], row["viewers"], row["level"]) == ("Physics", 1, -100)
            await in_lab.command("end-lecture")
            await student.next("hello", lecture=None)
        async with relay.viewer("lab", after=0) as by_the_rooms_link:
            assert by_the_rooms_link.finals == []
        assert (await relay.get("v1/rooms/lab/transcript.txt")).status_code == 404
        await relay_has(First="one two", Second="Three.", Third="Four.")

        broker.stop()
        await relay.stop()
        await at_hall.edit(first, "replace", find="two", replacement="Kelvin")
        await at_lab.send("DELETE", f"/lectures/{second}")
        await at_lab.edit(third, "hold", held=True)
        await relay.start()
        assert len(await physics.texts()) == 3  # With no broker, and by the same code.
        assert "broker" in (await relay.get("v1/overview")).json()["warnings"][0]
        await broker.start()
        await relay_has(First="one Kelvin")
        assert [hit["lecture"] for hit in (await physics.get("/search", q="kelvin")).json()] == [first]
        await at_lab.edit(third, "hold", held=False)
        await relay_has(First="one Kelvin", Third="Four.")
    assert "Traceback" not in hall.log + lab.log + relay.log
