"""The timetable's file and URL, and the commands of a term, on the real daemon."""

import asyncio
import json
import signal
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from captiond.daemon.courses.timetable import Timetable
from captiond.daemon.storage.data_folder import DataFolder
from captiond.errors import UsageError
from tests.support.daemon import Daemon
from tests.support.timetable import calendar, event


async def captiond(*arguments):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "captiond", *arguments, stdout=pipe, stderr=pipe
    )
    output, errors = await process.communicate()
    assert process.returncode == 0, errors
    return output.decode()


async def test_a_class_carries_on_through_a_crash_a_broken_timetable_and_a_restore(tmp_path):
    now, file = time.time(), tmp_path / "term.ics"
    good = calendar(event("CS101 Lab", now - 60, now + 3600), event("CS101 Lecture", now + 7200, now + 9000))
    daemon = Daemon(tmp_path, "--timetable", file, "--course-pattern", r"CS\d+")
    file.write_text(good[:-40])
    status, line = await daemon.refusal()
    assert status == 2 and "cut short" in line and not (daemon.data_dir / "transcripts.db").exists()

    file.write_text(good)
    async with daemon:
        async with daemon.viewer() as viewer:
            lecture = viewer.seen[0]["lecture"]
            assert (lecture["name"], lecture["course"]) == ("CS101 Lab", "cs101")
            await daemon.say("one")
            await viewer.next("final")
        listed, _ = await asyncio.gather(
            captiond("courses", "--data-dir", daemon.data_dir, "--format", "json"),
            captiond("backup", tmp_path / "term.zip", "--data-dir", daemon.data_dir),
        )
        (course,) = json.loads(listed)
        assert list(course) == ["course", "title", "code", "token", "link"] and course["title"] == "CS101"
        assert course["link"].startswith(daemon.url) and course["code"] in course["link"]

        await daemon.stop(signal.SIGKILL)
        file.write_text("<html>Sign in</html>")
        await daemon.start()
        async with daemon.viewer(after=0) as viewer:
            await daemon.say("two")
            await viewer.next("final", text="two")
            assert viewer.seen[0]["lecture"] == lecture and viewer.finals[0]["text"] == "one"
        assert "The last good one stays in force" in daemon.log
        file.write_text(calendar(event("CS101 Lecture", now + 7200, now + 9000)))
        async with daemon.viewer() as viewer:
            if viewer.seen[-1]["state"] != "paused":
                await viewer.next("status", state="paused")
            assert viewer.seen[-1]["reason"].startswith("The next class begins")

    await captiond("restore", tmp_path / "term.zip", "--data-dir", tmp_path / "new")
    assert (tmp_path / "new" / "courses.json").read_text() == (daemon.data_dir / "courses.json").read_text()
    assert await captiond("export", "--data-dir", tmp_path / "new") == "one\n"


class Calendars(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = (302, "") if self.path.endswith("/old") else self.server.answer
        self.send_response(status)
        self.send_header("Location", "/private-key/new")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


async def test_a_url_that_fails_keeps_the_last_good_timetable_and_is_never_logged(tmp_path, caplog):
    caplog.set_level("INFO")
    now, folder = time.time(), DataFolder(tmp_path)
    timetable = Timetable(folder, time.time, lambda: None)
    with HTTPServer(("127.0.0.1", 0), Calendars) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/private-key/old"
        server.answer = (404, "")
        with pytest.raises(UsageError, match="answers 404"):
            await timetable.open(url)
        server.answer = (503, "")
        await timetable.open(url)
        assert timetable.entries is None and "No class begins" in timetable.warning
        server.answer = (200, calendar(event("Optics", now, now + 60)))
        await timetable.refresh()
        assert not timetable.warning
        server.shutdown()
    assert not await folder.flush(60)
    await (restarted := Timetable(folder, time.time, lambda: None)).open(url)
    await restarted.refresh()
    assert [entry.summary for entry in restarted.entries] == [
        "Optics"
    ] and "cannot be reached" in restarted.warning
    assert "private-key" not in caplog.text + (tmp_path / "timetable.json").read_text()
