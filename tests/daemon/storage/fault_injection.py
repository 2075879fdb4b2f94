"""A room on a disk that fails at its first call, then at its second, and so on, as SQLite is tested.

    python -m tests.daemon.storage.fault_injection FAULT SEED FOLDER

Each case forks a real room on the first release's data folder, and later another to see what has lasted.
The seed decides how long each fault lasts, and when and how the run ends.
"""

import asyncio
import errno
import itertools
import json
import logging
import os
import random
import shutil
import sqlite3
import sys
import threading
import traceback
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np

from captiond.daemon import commands
from captiond.daemon.audio.intake import SourceSink
from captiond.daemon.metrics import Metrics
from captiond.daemon.rooms import room as room_module
from captiond.daemon.rooms import transcript
from captiond.daemon.rooms.room import Room, RoomContext
from captiond.daemon.rooms.term import Term
from captiond.daemon.settings.serve import load_settings
from captiond.daemon.storage import async_store, room_state
from captiond.daemon.storage.data_folder import DataFolder
from captiond.daemon.storage.store import FILE_NAME, Store
from captiond.errors import CaptiondError
from captiond.protocol import Final, encode
from tests.support import scripted
from tests.support.first_release import DATA, FIRST_LECTURE

FAULTS = ["kill", "lock", "full", "error", "stall"]
SCRIPT = [
    "one",
    commands.Pause(),
    commands.RenewCode(),
    commands.DeleteLecture(FIRST_LECTURE),
    commands.StartLecture("Next"),
    "two",
]
_SHORT_S = 0.02


class Disk:
    """Stands between the daemon and the data folder, and fails from call number `first` to `last`."""

    def __init__(self, folder, fault, first, last, report):
        self.folder, self.fault, self.first, self.last, self.report = str(folder), fault, first, last, report
        self.calls = itertools.count()
        self.struck = False

    def install(self):
        for name in ("replace", "rename", "unlink", "listdir", "open"):
            setattr(os, name, self._guard_path(name, getattr(os, name)))
        os.fsync = lambda descriptor: self.call("fsync")  # No real power is cut, so none is waited for.
        connect, disk = sqlite3.connect, self

        class Connection(sqlite3.Connection):
            def execute(self, sql, *values):
                if "checkpoint" in sql or "journal_mode" in sql:
                    disk.call("sqlite write")
                return super().execute(sql, *values)

            def backup(self, target):
                disk.call("sqlite write")
                super().backup(target)

            def __exit__(self, kind, *error):
                try:
                    disk.call("sqlite write")
                except sqlite3.Error:
                    # After an I/O error, nobody knows whether the commit took place.
                    self.commit() if disk.fault == "error" and disk.first % 2 else self.rollback()
                    raise
                return super().__exit__(kind, *error)

        def guarded_connect(path, **options):
            self.call("sqlite open")
            return connect(path, factory=Connection, **options)

        sqlite3.connect = guarded_connect

    def call(self, kind):
        assert threading.current_thread() is not threading.main_thread(), f"{kind} on the event loop"
        if self.fault == "lock" and not kind.startswith("sqlite"):
            return
        if self.fault == "full" and kind not in ("sqlite write", "create"):
            return
        if not self.first <= next(self.calls) <= self.last:
            return
        self.struck = True
        self.report("struck", kind)
        if self.fault == "kill":
            os._exit(0)
        if self.fault == "stall":
            threading.Event().wait(3 * _SHORT_S if self.first == self.last else None)
        elif kind.startswith("sqlite"):
            error = sqlite3.OperationalError(self.fault)
            codes = {"lock": sqlite3.SQLITE_BUSY, "full": sqlite3.SQLITE_FULL, "error": sqlite3.SQLITE_IOERR}
            error.sqlite_errorcode = codes[self.fault]
            raise error
        else:
            raise OSError(errno.ENOSPC if self.fault == "full" else errno.EIO, self.fault)

    def _guard_path(self, name, real):
        def guarded(path, *arguments, **options):
            if str(path).startswith(self.folder):
                if name != "open":
                    self.call(name)
                elif arguments[0] & os.O_EXCL:  # A temporary file, which is to be filled.
                    self.call("create")
            return real(path, *arguments, **options)

        return guarded


async def run_room(settings, script, report, disk=None, more_steps=0, clean_stop=False):
    """Play `script`, but only `more_steps` of it once the disk has failed."""
    folder, store = DataFolder(settings.data_dir), async_store.AsyncStore(settings.data_dir)
    shared = RoomContext(folder, store, Metrics(), Term(folder, store))
    room = Room("main", settings, shared)
    if disk:
        disk.install()
        if disk.fault == "stall":
            shared.archive._queue.patience_s = _SHORT_S
    await shared.archive.open()
    await room.open(settings, strict=True)
    recognising = asyncio.create_task(room.captioner.run(SimpleNamespace(stream=scripted.Stream)))
    await room.captioner.started.wait()
    room._report()
    feed = room.feed
    replay = [json.loads(final) for final in feed.replay(0)]
    report(
        "opened",
        dict(lecture=feed.lecture.id, replay=replay, code=feed.code, **msgspec.to_builtins(feed.status)),
    )

    def show(event):
        if isinstance(event, Final):
            report("shown", [feed.lecture.id, json.loads(encode(event))])

    feed.listeners.append(show)
    room.intake.set_sender(sender := SourceSink(room.intake))
    for step in script:
        if disk and disk.struck and (more_steps := more_steps - 1) < 0:
            break
        if isinstance(step, str):
            sender.audio(np.frombuffer(scripted.speech(step), "<i2").astype(np.float32) / 32768)
            assert await room.captioner.flush(30), "captions have stopped"
            assert room.transcript.paused or feed.final(feed.last_seq).text == step
            continue
        report("asked", name := type(step).__name__)
        try:
            await room.command(step)
        except CaptiondError:
            assert not (name == "Pause" and disk.fault in ("lock", "full")), "a pause needs no space"
        else:
            report("acknowledged", [name, feed.code])
    if clean_stop:
        recognising.cancel()
        await room.transcript.close(room.captioner.done_s, _SHORT_S)
        await shared.archive.close(_SHORT_S)
    os._exit(0)


def fork(main):
    """Run `main(report)` in a process of its own, and return all that it reported."""
    reading, writing = os.pipe()
    if not (child := os.fork()):

        def report(*item):
            os.write(writing, json.dumps(item).encode() + b"\n")

        try:
            asyncio.run(main(report))
        except BaseException:  # noqa: BLE001 - it must not go on as a second parent
            traceback.print_exc()
        os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as lines:
        reports = [json.loads(line) for line in lines]
    assert os.waitpid(child, 0)[1] == 0, "the room failed"
    return SimpleNamespace(
        **{
            kind: [value for its_kind, value in reports if its_kind == kind]
            for kind in ("struck", "opened", "shown", "asked", "acknowledged")
        }
    )


def stored_finals(folder):
    with closing(Store(folder / FILE_NAME, writable=False)) as store:
        finals = [(one.id, json.loads(final)) for one in store.summaries() for final in store.finals(one.id)]
    return {(lecture, final["seq"]): (final["text"], final["start"]) for lecture, final in finals}


def check(before, first, second, folder, fault, power_cut):
    (restart,), stored = second.opened, stored_finals(folder)
    shown = dict(before)
    for lecture, final in first.shown + second.shown:
        assert (lecture, final["seq"]) not in shown, "a number was used twice in one lecture"
        shown[lecture, final["seq"]] = (final["text"], final["start"])
    assert all(stored[key] == shown[key] for key in stored.keys() & shown.keys()), "a final was replaced"
    lost = {lecture for lecture, _ in shown.keys() - stored.keys()}
    assert restart["lecture"] not in lost, "a lecture went on although finals of it were lost"
    assert not lost & {lecture for lecture, _ in before.keys() - stored.keys()} - {FIRST_LECTURE}

    acknowledged = dict(first.acknowledged)
    if "StartLecture" in acknowledged:
        assert restart["state"] != "paused", "a resumed room is paused"
    elif "Pause" in acknowledged and "StartLecture" not in first.asked:
        assert restart["state"] == "paused", "a paused room listens"
    for opened in first.opened:
        assert opened["state"] != "paused" or opened["reason"], "a room starts paused, and does not say why"
    if "RenewCode" in acknowledged:
        assert restart["code"] == acknowledged["RenewCode"], "the old code is back"
    if "DeleteLecture" in acknowledged:
        assert not any(b"secret" in file.read_bytes() for file in folder.glob("transcripts*")), "it lives on"
    elif "DeleteLecture" not in first.asked:
        assert FIRST_LECTURE not in lost

    if fault == "kill":
        assert lost <= {FIRST_LECTURE}, "a sound disk lost a final"
        if first.shown and not power_cut and first.asked[-1:] != ["StartLecture"]:
            assert restart["lecture"] == first.shown[-1][0], "a mere crash split the lecture"


def main(fault, seed, root):
    logging.disable()
    folder = root / "data"
    flags = {"data_dir": folder, "input": "remote", "lecture_break": 1e9, "max_lag": 600}
    settings = load_settings(None, flags)
    room_state._MEMORY = memory = root / "memory"
    room_module._IN_FLIGHT_S = 0
    if fault in ("lock", "stall"):
        async_store._OPEN_PATIENCE_S = 2 * _SHORT_S

    def copy_data():
        for old in (folder, memory):
            shutil.rmtree(old, ignore_errors=True)
        shutil.copytree(DATA, folder, ignore=shutil.ignore_patterns("outputs"))
        memory.mkdir()

    def failing_run(report):
        if fault == "stall":
            room_module._DURABLE_S = transcript._START_PATIENCE_S = 2 * _SHORT_S
            async_store._READ_PATIENCE_S = room_state._READ_PATIENCE_S = 2 * _SHORT_S
        disk = Disk(folder, fault, call, call + lasting, report)
        return run_room(settings, SCRIPT, report, disk, more_steps, ending == "stop")

    def restart(report):
        async_store._OPEN_PATIENCE_S = 60
        return run_room(settings, [commands.Note("Back.")], report)

    copy_data()
    before = stored_finals(folder)
    for call in itertools.count():
        chance = random.Random(f"{seed} {fault} {call}")
        lasting, more_steps = chance.choice([0, 5, 10**6, 10**6]), chance.randint(1, len(SCRIPT))
        ending = chance.choice(["kill", "kill", "stop", "power cut"])
        print(f"call {call}, and {lasting} more; {more_steps} more steps; then {ending}", flush=True)
        copy_data()
        first = fork(failing_run)
        if ending == "power cut":
            shutil.rmtree(memory)
            memory.mkdir()
        check(before, first, fork(restart), folder, fault, ending == "power cut")
        if not first.struck and ending == "stop":
            break
    print(f"{call} cases passed")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
