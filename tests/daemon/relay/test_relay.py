"""A daemon, a real broker and a relay."""

import asyncio
import json
import signal

from tests.support.daemon import Daemon, seed_lecture, until
from tests.support.mosquitto import Mosquitto, Relay

CAPTIONS = "v1/rooms/main/captions"


async def both_hear(daemon, text, *viewers):
    await daemon.say(text)
    for viewer in viewers:
        await viewer.next("final", text=text)


async def test_the_same_finals_through_a_late_a_restarted_and_a_frozen_broker(tmp_path, shown):
    async with (
        Mosquitto(tmp_path, running=False) as broker,
        Daemon(tmp_path, *broker.flags) as daemon,
        Relay(tmp_path, *broker.flags, ready=False) as relay,
        daemon.viewer(after=0) as direct,
        daemon.console() as console,
    ):
        await both_hear(daemon, "one", direct)
        assert (await relay.get("readyz")).status_code == 503
        await shown(console, kind="mqtt", state="retrying")
        await broker.start()
        await until(lambda: has_room(relay))
        async with relay.viewer(after=0) as relayed:
            await both_hear(daemon, "two", direct, relayed)

            broker.stop()
            await relayed.next("status", state="offline")
            await both_hear(daemon, "three", direct)
            for name in ("Second", "Third"):
                await console.command("start-lecture", name=name)
                await both_hear(daemon, "four", direct)
            await broker.start()
            await both_hear(daemon, "five", direct, relayed)

            broker.freeze()
            await both_hear(daemon, "six", direct)
            await console.command("correct", seq=6, text="5")
            assert "does not answer" in (await shown(console, state="retrying"))["detail"]
            await both_hear(daemon, "seven", direct)
            broker.thaw()
            await both_hear(daemon, "eight", direct, relayed)
            await until(lambda: same_download(daemon, relay))
            await both_hear(daemon, "one two", direct, relayed)
            assert relayed.finals == direct.finals
            assert [final["seq"] for final in direct.finals] == list(range(1, 11))
            assert [seen["text"] for seen in relayed.seen if seen["type"] == "correction"] == ["5"]
    assert "Traceback" not in daemon.log + relay.log


async def has_room(relay):
    return (await relay.get("v1/rooms/main")).is_success


async def same_download(daemon, relay):
    ours, theirs = [(await server.get("v1/rooms/main/transcript.json")).text for server in (daemon, relay)]
    return ours == theirs


async def test_a_killed_daemon_and_a_restarted_relay(tmp_path, broker):
    seed_lecture(tmp_path, [f"{number} {'long ' * 100}" for number in range(300)])
    async with (
        Daemon(tmp_path, *broker.flags) as daemon,
        Relay(tmp_path, *broker.flags, python=("-X", "importtime")) as relay,
    ):
        async with relay.viewer(after=0) as first:
            await daemon.say("one", finish=False)
            await first.next("partial", text="one")
            await daemon.say("")
            await first.next("final", text="one")
            await relay.stop(signal.SIGKILL)
        async with daemon.viewer() as direct:
            await both_hear(daemon, "two", direct)
        await daemon.stop(signal.SIGKILL)
        await relay.start()
        # The relay has no text now, and nobody to ask: the viewer is told, and keeps its place.
        async with relay.viewer(after=302, lecture=first.seen[0]["lecture"]["id"]) as second:
            assert (second.seen[0]["last_seq"], second.seen[-1]["state"]) == (302, "offline")
            assert (await relay.get("v1/rooms/main/transcript.txt")).status_code == 503
            await daemon.start()
            await both_hear(daemon, "three", second)
            async with daemon.viewer(after=0) as direct:
                assert first.finals + second.finals == direct.finals
            await daemon.stop(signal.SIGKILL)
            await second.next("status", state="offline")
            await daemon.start()
            await both_hear(daemon, "four", second)
            assert [final["seq"] for final in second.finals] == [*range(303, 308)]  # Each start is a gap.
            assert await relay.stop() == 0
            assert await second.closed() == 1001
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in relay.log.splitlines()}
    assert "aiomqtt" in imported
    assert not imported & {"mlx", "onnxruntime", "av"}


async def test_a_daemon_that_falls_silent_is_offline_until_it_is_back(tmp_path, broker):
    async with (
        Daemon(tmp_path, *broker.flags) as daemon,
        Relay(tmp_path, *broker.flags) as relay,
        relay.viewer(after=0) as viewer,
    ):
        await both_hear(daemon, "one", viewer)
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            await viewer.next("status", state="offline")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        await both_hear(daemon, "two", viewer)
        assert viewer.text == "one two"


async def test_access_codes_hold_on_a_relay(tmp_path, broker):
    async with (
        Daemon(tmp_path, *broker.flags) as daemon,
        Relay(tmp_path, *broker.flags, "--require-code") as relay,
        daemon.console() as console,
    ):
        code = console.state["code"]
        for query in ("", "?code=WRONG234"):
            async with relay.socket(CAPTIONS + query) as refused:
                assert (await refused.closed(), refused.seen) == (4401, [])
        assert (await relay.get("v1/rooms/main/transcript.txt")).status_code == 401
        assert (await relay.get("v1/rooms/main", headers=daemon.as_operator)).status_code == 401
        async with relay.viewer(code=f"{code[:4]}-{code[4:]}".lower()) as viewer:
            await both_hear(daemon, "one", viewer)
            about = (await relay.get(f"v1/rooms/main?code={code}")).json()
            assert about["link"] == f"{relay.url}?room=main&code={code}"
            assert (await relay.get("")).text == (await daemon.get("")).text
            await console.command("renew-code")
            assert await viewer.closed() == 4401
        assert (await relay.get(f"v1/rooms/main?code={code}")).status_code == 401
        async with relay.viewer(code=console.state["code"]) as viewer:
            assert viewer.text == "one"
    assert code not in relay.log


async def test_rubbish_on_a_topic_harms_nobody(tmp_path, broker):
    final = {"type": "final", "seq": 2, "text": "x", "start": 0, "end": 1, "confidence": 1, "words": []}
    rubbish = [
        b"\xff\xfe",
        b"{",
        b"null",
        b"[" * 50_000,
        b'{"a":' * 10_000,
        b"x" * 5_000_000,
        {"type": "final"},
    ]
    rubbish += [
        final | change for change in ({"seq": -1}, {"seq": 10**30}, {"text": 7}, {"text": "x" * 100_000})
    ]
    rubbish += [json.dumps(final).replace('"x"', '"\\ud800"'), final | {"seq": 10**9}]
    kinds = ("final", "partial", "status", "correction", "lecture", "room", "fetch", "other")
    async with (
        Daemon(tmp_path, *broker.flags) as daemon,
        Relay(tmp_path, *broker.flags) as relay,
        relay.viewer(after=0) as viewer,
        broker.subscriber("none") as sender,
    ):
        await both_hear(daemon, "one", viewer)
        await asyncio.gather(
            *(sender.publish(f"captiond/{room}/final", final) for room in ("", "<b>", "a b"))
        )
        for kind in kinds:
            for message in rubbish:
                await sender.publish(f"captiond/main/{kind}", message)
        await both_hear(daemon, "two", viewer)
        assert viewer.text == "one two"
        assert [room["room"] for room in (await relay.get("v1/rooms")).json()["rooms"]] == ["main"]
        assert (await relay.metrics())["captiond_relay_ignored_messages"] > 60
    assert "Traceback" not in daemon.log + relay.log
    assert relay.log.count("malformed") == 1
    assert "broker" not in relay.log


async def test_following_chosen_rooms_that_only_publish_events(tmp_path, broker):
    def final(seq):
        return {
            "type": "final",
            "seq": seq,
            "text": str(seq),
            "start": 0,
            "end": 1,
            "confidence": 1,
            "words": [],
        }

    async with Relay(tmp_path, *broker.flags, "--follow", "a") as relay, broker.subscriber("none") as sender:
        for room in ("b", "a"):
            await sender.publish(
                f"captiond/{room}/status", {"type": "status", "state": "listening"}, retain=True
            )
        async with relay.viewer("a") as viewer:
            for seq in (1, 1, 2, 1, 4):
                await sender.publish("captiond/a/final", final(seq))
            await viewer.next("final", seq=4)
            assert viewer.text == "1 2 4"
            assert (await relay.get("v1/rooms/b")).status_code == 404
            await relay.reload()
            await sender.publish("captiond/a/room", b"", retain=True)
            assert await viewer.closed() == 4404


async def test_a_reader_who_came_before_the_room_was_found_gets_no_final_twice(tmp_path, broker):
    seed_lecture(tmp_path, ["one", "two", "three"])
    async with Relay(tmp_path, *broker.flags) as relay, broker.subscriber("none") as sender:
        await sender.publish("captiond/main/status", {"type": "status", "state": "offline"}, retain=True)
        async with relay.viewer(after=2) as early, Daemon(tmp_path, *broker.flags):
            assert (await early.closed(), early.finals) == (1013, [])
            async with relay.viewer(after=2) as again:
                assert again.text == "three"


async def test_a_relay_needs_a_broker(tmp_path):
    status, line = await Relay(tmp_path).refusal()
    assert status == 2
    assert "--mqtt" in line
