"""A course's link, its lecturer's token, and its lectures after class."""

import io
import json
import time
import zipfile
from contextlib import aclosing

from captiond.clients import subscribe
from captiond.protocol import Final, Hello
from tests.support import scripted
from tests.support.courses import bearer, courses_of, give_lecture
from tests.support.daemon import Daemon
from tests.support.timetable import calendar, event

HOUR = 3600
TWO_ROOMS = '[rooms.main]\ntitle = "Hall A"\n[rooms.lab]\ninput = "remote"\n'
COURSES = "[courses.Physics]\n[courses.Biology]\n"


def all_text(reader):
    return " ".join(message.get("text", "") for message in reader.seen)


async def test_a_link_follows_its_class_and_a_token_lapses_with_it(tmp_path, config):
    start, clock = round(time.time()) + HOUR, tmp_path / "clock"

    def go_to(hours):
        (tmp_path / "next").write_text(str(start + hours * HOUR - time.time() + 1))
        (tmp_path / "next").replace(clock)

    classes = [("Physics", 0, "main"), ("Biology", 1, "main"), ("Physics", 3, "lab")]
    events = [
        event(name, start + at * HOUR, start + (at + 1) * HOUR, location=room) for name, at, room in classes
    ]
    (tmp_path / "term.ics").write_text(calendar(*events))
    clock.write_text("0")
    flags = (*config(TWO_ROOMS), "--timetable", tmp_path / "term.ics")
    async with Daemon(tmp_path, *flags, env={"SCRIPTED_CLOCK": clock}) as daemon:
        courses = await courses_of(daemon)
        physics, biology = courses["physics"], courses["biology"]
        async with physics.student() as physicist, biology.student() as biologist:
            assert physicist.seen[0]["title"] == "Physics" and physicist.seen[0]["lecture"] is None
            assert physicist.seen[-1]["state"] == "paused" and "in Hall A" in physicist.seen[-1]["reason"]
            async with physics.as_lecturer("main", "console") as early:
                assert await early.closed() == 4403
            assert (await physics.send("GET", "/glossary")).is_success

            go_to(0)
            await physicist.next("status", state="listening")
            assert (await physics.send("GET")).json()["consoles"] == ["main"]
            async with (
                physics.as_lecturer("main", "console") as console,
                physics.as_lecturer("main", "captions") as monitor,
                physics.as_lecturer("main", "audio") as microphone,
            ):
                await microphone.next("ready")
                await microphone.socket.send(scripted.speech("one two"))
                await physicist.next("final", text="one two")
                assert (await physics.get("/finals")).json()["finals"] == physicist.finals
                assert (await biology.get("/finals")).json()["finals"] == []

                go_to(1)
                await biologist.next("status")
                assert [await one.closed() for one in (console, monitor, microphone)] == [4403] * 3
            await daemon.say("secret")
            await biologist.next("final", text="secret")

            go_to(3)
            assert (await physicist.next("hello", room="lab"))["lecture"]["course"] == "physics"
            async with daemon.sender("lab") as sender:
                await sender.socket.send(scripted.silence(0.1))
                await physicist.next("status", state="listening")
                await sender.socket.send(scripted.speech("three"))
                await physicist.next("final", text="three")
            await biologist.next("hello", lecture=None)
        assert "secret" not in all_text(physicist) and "Biology" not in json.dumps(physicist.seen)
        assert set(all_text(biologist).split()) & {"one", "two", "three"} == set()
        assert [one["room"] for one in (await physics.get("/lectures")).json()] == ["lab", "main"]
    assert "Traceback" not in daemon.log


async def test_no_word_of_the_next_class_reaches_a_socket_left_open(tmp_path, config):
    async with Daemon(tmp_path, *config(TWO_ROOMS + COURSES)) as daemon, daemon.console() as console:
        physics = (await courses_of(daemon))["physics"]
        await give_lecture(console, "physics", "Week 1", "Ours.", end=False)
        async with physics.student() as student, physics.as_lecturer("main", "captions") as lecturer:
            await lecturer.next("status")
            # Sent together, so that the note is out before any poll can notice the new lecture.
            for command in (
                {"type": "start-lecture", "course": "biology"},
                {"type": "note", "text": "Theirs."},
            ):
                await console.socket.send(json.dumps(command))
            await student.next("hello", lecture=None)
            assert await lecturer.closed() == 4403
            await give_lecture(console, "physics", "Week 2", "Ours again.", end=False)
            await student.next("final", text="Ours again.")
            assert (student.text, lecturer.text) == ("Ours. Ours again.", "Ours.")

            # A second group begins elsewhere, which moves only those who ask for its room.
            async with daemon.console("lab") as lab:
                await give_lecture(lab, "physics", "Group 2", "Next door.", end=False)
            async with physics.student(room="lab") as other:
                assert other.text == "Next door."
            await console.command("note", text="Still here.")
            await student.next("final", text="Still here.")
            assert "Next door." not in student.text

            async with aclosing(subscribe(physics.link, room="lab")) as events:
                hello, final = await anext(events), await anext(events)
            assert isinstance(hello, Hello) and isinstance(final, Final) and final.text == "Next door."

            renewed = (await physics.send("POST", "/code")).json()
            assert await student.closed() == 4401
        assert (await physics.get()).status_code == 401
        assert (await physics.get(code=renewed["code"].lower())).json()["link"] == renewed["link"]
        async with physics.as_lecturer("main", "console") as lecturer:
            await lecturer.next("console", role="lecturer")
            token = (await physics.send("POST", "/token")).json()["token"]
            assert await lecturer.closed() == 4401
        assert (await physics.send("GET")).status_code == 401
        assert (await daemon.get("v1/courses/physics", headers=bearer(token))).is_success
    assert not any(secret in daemon.log for secret in (token, physics.token, physics.code, "Traceback"))


async def test_a_lecture_is_held_back_corrected_and_released(tmp_path, config):
    async with Daemon(tmp_path, *config(COURSES)) as daemon, daemon.console() as console:
        physics = (await courses_of(daemon))["physics"]
        assert (await physics.send("PATCH", json={"hold": True})).json()["hold"]
        lecture = await give_lecture(console, "physics", "Week 1", end=False)
        await daemon.say("one secret")
        async with daemon.viewer(after=0) as in_class:
            if not in_class.finals:
                await in_class.next("final")
        assert "secret" in (await daemon.get("v1/rooms/main/transcript.txt")).text
        await console.command("end-lecture")

        # The room's link shows only what is live, and the course's nothing that is held.
        async with daemon.viewer(after=0) as late, physics.student(after=0) as student:
            outcome = await physics.edit(lecture, "replace", find="secret", replacement="Boltzmann")
            assert (outcome["changed"], outcome["terms"], outcome["undo"]) == (1, ["Boltzmann"], 1)
            await physics.edit(lecture, "rename", name="Entropy")
            await late.next("lecture", name="Entropy")
            assert all_text(late).strip() == all_text(student).strip() == ""
        assert (await daemon.get("v1/rooms/main/finals")).json()["finals"] == []
        for format in ("txt", "html"):
            assert (await daemon.get(f"v1/rooms/main/transcript.{format}")).status_code == 404
        assert await physics.texts() == {} and (await physics.get("/search", q="boltzmann")).json() == []
        assert "Boltzmann" not in (await physics.get("/transcript.txt")).text
        assert "Boltzmann" in (await physics.send("GET", "/transcript.txt")).text

        await physics.edit(lecture, "hold", held=False)
        assert await physics.texts() == {"Entropy": "one Boltzmann"}
        assert [hit["lecture"] for hit in (await physics.get("/search", q="boltzmann")).json()] == [lecture]
        path = f"/lectures/{lecture}"
        assert (await physics.get(path)).json()["finals"][0]["revision"] == 1
        assert "Physics" in (await physics.get(f"{path}/transcript.txt", paragraphs=1)).text
        document = await physics.get(f"{path}/transcript.docx")
        assert "Entropy.docx" in document.headers["Content-Disposition"]
        assert b"Boltzmann" in zipfile.ZipFile(io.BytesIO(document.content)).read("word/document.xml")

        edited = (await physics.get(f"{path}/transcript.srt")).text.replace("one", "Ludwig")
        assert (await physics.send("PUT", f"{path}/subtitles", content=edited)).json()["changed"] == 1
        for method, route, body, status in [
            ("PUT", f"{path}/subtitles", b"not subtitles", 400),
            ("PUT", f"{path}/subtitles", b"x" * 2_000_001, 413),
            ("POST", f"{path}/edits", b'{"type":"shred"}', 400),
            ("POST", "/glossary/terms", b"\xff", 400),
            ("PATCH", "", b'{"language":"<b>"}', 400),
            ("GET", "/transcript.srt", None, 400),
            ("GET", f"{path}/transcript.pdf", None, 404),
        ]:
            assert (await physics.send(method, route, content=body)).status_code == status, route
        assert await physics.texts() == {"Entropy": "Ludwig Boltzmann"}
        await physics.send("POST", "/glossary/terms", json={"term": "Boltzmann"})
        assert "Boltzmann" in (await physics.send("GET", "/glossary")).json()["text"]
        assert (await physics.send("DELETE", path)).status_code == 204
        assert await physics.texts() == {}
    assert "Traceback" not in daemon.log
