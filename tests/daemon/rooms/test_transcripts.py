"""Numbering, replay, corrections, lectures, export and retention."""

import json

from tests.support.daemon import Daemon, seed_lecture, until
from tests.support.scripted import silence, speech

DAY_S = 86_400


async def test_a_viewer_that_was_away_across_a_restart_misses_and_repeats_nothing(tmp_path):
    async with Daemon(tmp_path) as daemon:
        async with daemon.viewer() as before:
            await daemon.say("one")
            await before.next("final")
        async with daemon.viewer() as other, daemon.console() as console:
            await daemon.say("two")
            await other.next("final", seq=2)
            await console.command("correct", seq=1, text="won")
            await console.command("correct", seq=2, text="too")
        await daemon.stop()
        await daemon.start()
        async with daemon.viewer() as fresh, daemon.viewer(after=1) as after:
            await daemon.say("three")
            await after.next("final", text="three")

    assert fresh.finals == []
    assert after.seen[0]["lecture"] == before.seen[0]["lecture"]
    assert after.seen[0]["session"] != before.seen[0]["session"]
    assert after.seen[1].items() >= {"type": "correction", "seq": 1, "text": "won", "revision": 1}.items()
    assert [(final["seq"], final["kind"]) for final in after.finals] == [
        (2, "speech"),
        (3, "gap"),
        (4, "speech"),
    ]
    assert after.finals[0]["text"] == "too" and after.finals[2]["start"] > after.finals[0]["end"]


async def test_a_viewer_who_joins_after_three_hours_gets_all_of_it_in_order_while_speech_goes_on(tmp_path):
    seed_lecture(tmp_path, [f"Sentence {number}. " * 40 for number in range(2700)])
    async with Daemon(tmp_path) as daemon, daemon.socket("v1/rooms/main/captions?after=0") as late:
        await daemon.send(speech("one") * 20)
        await late.next("final", seq=2720)
    assert [final["seq"] for final in late.finals] == list(range(1, 2721))
    assert late.finals[-1]["start"] > 3 * 3600


async def test_lectures_restart_the_clock_but_not_the_count(tmp_path, export, on_disk):
    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer, daemon.console() as console:
        first = viewer.seen[0]["lecture"]["id"]
        await daemon.send(silence(5) + speech("secret", finish=False))
        await viewer.next("partial")
        await console.command("start-lecture", name="Heat & <i>work</i>")
        second = await viewer.next("lecture", name="Heat & <i>work</i>", first_seq=2)
        assert viewer.text == "secret"
        await daemon.send(silence(1) + speech("two"))
        assert (await viewer.next("final", seq=2))["start"] == 1.0
        async with daemon.viewer(after=1, lecture=first) as returning:
            assert returning.text == "two"

        await console.command("end-lecture")
        await viewer.next("lecture", id=second["id"], ended=True)
        assert console.state["state"] == "paused"
        listed = (await console.command("list-lectures"))["result"]
        assert [(one["id"], one["captions"]) for one in listed] == [(second["id"], 1), (first, 1)]
        past = f"v1/rooms/main/transcript.txt?lecture={first}"
        assert (await daemon.get(past)).status_code == 401
        assert (await daemon.get(past, headers=daemon.as_operator)).text == "secret\n"

        assert "Heat & <i>work</i>" in (await export("--list"))[1]
        assert (await export(second["id"], "--delete"))[0] == 1
        assert b"secret" in on_disk()
        assert (await export(first, "--delete"))[0] == 0
        assert b"secret" not in on_disk()
        assert not (await console.command("delete-lecture", lecture=first))["ok"]
        assert (await console.command("delete-lecture", lecture=second["id"]))["ok"]
        await viewer.next("lecture", name="", first_seq=3)
        assert (await daemon.get("v1/rooms/main/transcript.txt")).text == ""
        assert (await console.command("list-lectures"))["result"] == []
    assert "secret" not in daemon.log


async def test_a_long_silence_begins_a_new_lecture(tmp_path, config):
    async with Daemon(tmp_path, *config("lecture_break = 0.5")) as daemon, daemon.viewer() as viewer:
        await daemon.send(speech("one") + silence(25) + speech("two") + silence(35) + speech("three"))
        lecture = await viewer.next("lecture", first_seq=3)
        assert lecture["started"] >= viewer.seen[0]["lecture"]["started"]
        assert 4 < (await viewer.next("final", text="three"))["start"] <= 5


async def test_exports_have_corrections_and_notes_and_keep_markup_as_text(tmp_path, export):
    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer, daemon.console() as console:
        await daemon.send(speech("one") + speech("two") + speech("<b>bold</b>", finish=False))
        await viewer.next("partial", seq=3)
        assert (await daemon.get("v1/rooms/main/transcript.txt")).text == "one\ntwo\n"
        await console.command("correct", seq=1, text="<script>'; DROP TABLE finals\n\n--> x")
        await console.command("correct", seq=2, text="")
        await console.command("note", text="[question]\x1b")
        await viewer.next("final", seq=3, kind="note", text="[question]")
        await viewer.next("partial", seq=4, text="<b>bold</b>")
        daemon.end_input()
        await viewer.next("status", state="ended")
        pages = {
            kind: await daemon.get(f"v1/rooms/main/transcript.{kind}")
            for kind in ("txt", "srt", "vtt", "json")
        }
        assert (await daemon.get("v1/rooms/main/transcript.pdf")).status_code == 404
        page = (await daemon.get("v1/rooms/main/transcript.html")).text
        assert "&lt;b&gt;bold" in page and "<b>" not in page

    lines = ["<script>'; DROP TABLE finals --> x", "[question]", "<b>bold</b>"]
    assert pages["txt"].text.splitlines() == lines
    assert [final["text"] for final in json.loads(pages["json"].text)["finals"]] == lines
    for kind in ("srt", "vtt"):
        assert "<b>" not in pages[kind].text and pages[kind].text.count("-->") == 3
    assert all(page.headers["content-disposition"].startswith("attachment") for page in pages.values())
    assert await export() == (0, pages["txt"].text, "")
    await export("--output", tmp_path / "lecture.vtt")
    assert (tmp_path / "lecture.vtt").read_text() == pages["vtt"].text


async def test_export_without_transcripts_says_so_and_makes_nothing(tmp_path, export):
    status, _, errors = await export()
    assert status == 1 and "--data-dir" in errors and not (tmp_path / "data").exists()


async def test_with_storing_off_nothing_said_reaches_the_disk(tmp_path, on_disk):
    async with Daemon(tmp_path, "--no-store") as daemon:
        async with daemon.viewer() as viewer, daemon.console() as console:
            await console.command("start-lecture", name="a secret name")
            await daemon.say("secret")
            await viewer.next("final")
            assert (await daemon.get("v1/rooms/main/transcript.txt")).text == "secret\n"
            assert b"secret" not in on_disk()
        await daemon.stop()
        await daemon.start()
        async with daemon.viewer(after=0) as viewer:
            await daemon.say("two")
            assert (await viewer.next("final"))["seq"] == 2


async def test_transcripts_are_kept_for_thirty_days(tmp_path, on_disk):
    seed_lecture(tmp_path, ["a secret"])
    clock = tmp_path / "clock"
    for days, kept in [(29, True), (31, False)]:
        clock.write_text(str(days * DAY_S))
        async with (
            Daemon(tmp_path, env={"SCRIPTED_CLOCK": clock}) as daemon,
            daemon.viewer(after=0) as viewer,
        ):
            assert (bool(viewer.finals), b"secret" in on_disk()) == (kept, kept)
            assert viewer.seen[0]["last_seq"] == 1


async def test_a_daemon_that_runs_all_term_also_deletes_old_transcripts(tmp_path, on_disk):
    async with Daemon(tmp_path, "--keep-days", 1 / DAY_S) as daemon, daemon.viewer() as viewer:
        await daemon.say("secret")
        await viewer.next("final")
        await viewer.next("lecture", first_seq=2)
        await until(lambda: b"secret" not in on_disk())
