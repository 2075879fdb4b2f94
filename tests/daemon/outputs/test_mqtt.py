"""The daemon and a real broker."""

import json
import signal

import pytest
import trustme
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from captiond.daemon.outputs.mqtt.connection import probe
from captiond.daemon.outputs.mqtt.publisher import MAX_QUEUED
from captiond.daemon.outputs.mqtt.settings import MqttSettings
from captiond.daemon.settings.serve import load_settings
from captiond.errors import CaptiondError, UsageError
from tests.support.daemon import Daemon, until
from tests.support.mosquitto import Mosquitto, write_passwords

STATUS, FINAL, COMMAND, REPLY = (f"captiond/main/{kind}" for kind in ("status", "final", "command", "reply"))


async def test_the_broker_gets_what_viewers_get_and_retains_no_caption(tmp_path, broker):
    async with broker.subscriber() as heard, Daemon(tmp_path, *broker.flags) as daemon:
        async with daemon.viewer() as viewer, daemon.console() as console:
            await heard.next(STATUS, state="listening")
            await daemon.say("one entropy")
            assert (await heard.next(FINAL)).body == await viewer.next("final")
            await console.command("correct", seq=1, text="Ωne entropy")
            assert (await heard.next("captiond/main/correction")).body == await viewer.next("correction")
            await heard.publish(COMMAND, {"type": "pause"})
            await heard.next(COMMAND)
            await daemon.say("two", finish=False)
            await heard.next("captiond/main/partial", text="two")  # Commands are off.
            code = console.state["code"]
        qualities = {(message.topic.split("/")[2], message.qos) for message in heard.seen}
        assert {("final", 1), ("correction", 1), ("status", 1), ("lecture", 1), ("partial", 0)} <= qualities
        assert await daemon.stop() == 0
        await heard.next(STATUS, state="offline", reason="Captions have been stopped.")
    assert [final["text"] for final in heard.bodies("final")] == ["one entropy", "two"]
    assert not any(code.encode() in message.payload for message in heard.seen)
    async with broker.subscriber() as late:
        await late.publish("end", b"")
        await late.next("end")
    kept = {message.topic: message for message in late.seen if message.retained}
    assert set(kept) == {STATUS, "captiond/main/room"}
    assert kept[STATUS].body["state"] == "offline"
    assert not any(b"entropy" in message.payload for message in late.seen)
    assert "Traceback" not in daemon.log


async def test_staff_learn_of_a_lost_microphone_a_hung_recogniser_and_a_dead_daemon(tmp_path, broker):
    async with (
        broker.subscriber(STATUS) as heard,
        Daemon(tmp_path, *broker.flags, env={"SCRIPTED_STALL_S": 2.5}) as daemon,
    ):
        await daemon.send(bytes(2 * 16_000 * 6))
        await heard.next(STATUS, state="no-audio")
        await daemon.say("one hang")
        assert (await heard.next(STATUS, state="lagging")).body["reason"]
        await daemon.stop(signal.SIGKILL)
        await heard.next(STATUS, state="offline")


async def test_finals_missed_across_an_outage_a_restart_and_a_new_lecture_are_sent_in_order(tmp_path):
    # A session that the broker keeps stands for a subscriber that comes back before the daemon does.
    lines = ("allow_anonymous true", "persistence true", f"persistence_location {tmp_path}/")
    session = {"identifier": "archive", "clean_start": False, "properties": lasting()}
    async with Mosquitto(tmp_path, *lines) as broker, Daemon(tmp_path, *broker.flags) as daemon:
        async with broker.subscriber(**session) as before:
            await daemon.say("one")
            await before.next(FINAL)
            await before.next("captiond/main/room", last_seq=1)
        broker.process.terminate()
        broker.process.wait()
        async with daemon.viewer() as viewer:
            await daemon.say("two")
            await viewer.next("final", text="two")
        await daemon.stop()
        await daemon.start()
        async with daemon.viewer(after=1) as viewer, daemon.console() as console:
            await console.command("correct", seq=2, text="too")
            await console.command("start-lecture", name="Second")
            for number in range(MAX_QUEUED + 20):
                await console.command("note", text=f"note {number}")
            await broker.start()
            async with broker.subscriber(**session) as after:
                await after.next(FINAL, seq=MAX_QUEUED + 23)
    assert [final["seq"] for final in after.bodies("final")] == list(range(2, MAX_QUEUED + 24))
    assert after.bodies("final")[0]["text"] == "too"
    order = [
        m.body.get("name", m.body.get("seq")) for m in after.seen if m.topic.endswith(("final", "lecture"))
    ]
    assert order[:5] == ["", 2, 3, "Second", 4]  # The third is the restart's gap.


def lasting():
    properties = Properties(PacketTypes.CONNECT)
    properties.SessionExpiryInterval = 600
    return properties


async def test_commands_pause_and_home_assistant(tmp_path, broker, settings_file):
    flags = settings_file("[mqtt]\ncommands = true\npartials = false\nhome_assistant = true")
    async with broker.subscriber() as heard:
        await heard.publish(COMMAND, {"type": "end-lecture", "id": 99}, retain=True)
        async with Daemon(tmp_path, *flags, *broker.flags) as daemon:

            async def command(message):
                await heard.publish(COMMAND, message)
                return (await heard.next(REPLY)).body

            await heard.next(STATUS, state="listening")
            assert await command({"type": "pause", "id": 1}) == {
                "type": "reply",
                "id": 1,
                "ok": True,
                "error": "",
            }
            await daemon.say("secret " * 60)
            await daemon.send(bytes(1 << 20))  # Far more than a pipe holds, so the speech has been read.
            for refused in (b"\xff{", b"[]", {"type": "note", "text": "x"}, {"type": "renew-code"}):
                assert not (await command(refused))["ok"]
            assert (await command({"type": "start-lecture", "name": "Heat"}))["ok"]
            await daemon.say("one")
            await heard.next(FINAL, text="one", seq=1)
            assert (await command({"type": "end-lecture"}))["ok"]
    assert not any(b"secret" in message.payload for message in heard.seen)
    assert not heard.bodies("partial")
    assert 99 not in [reply["id"] for reply in heard.bodies("reply")]
    assert [(one["name"], one["ended"]) for one in heard.bodies("lecture")][-2:] == [
        ("Heat", False),
        ("Heat", True),
    ]
    sensors = {message.topic: message.body for message in heard.seen if message.topic.endswith("/config")}
    assert len({sensor["unique_id"] for sensor in sensors.values()}) == 3
    for sensor in sensors.values():
        field = sensor["value_template"].partition("value_json.")[2].split()[0]
        assert field in next(message.body for message in heard.seen if message.topic == sensor["state_topic"])


async def test_tls_passwords_and_access_rules(tmp_path, settings_file, shown):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "broker.pem")
    passwords = write_passwords(tmp_path / "passwords", {"main": "pä ss@/word"})
    (tmp_path / "acl").write_text("user main\ntopic readwrite captiond/main/status\n")
    lines = [f"{key} {tmp_path}/broker.pem" for key in ("certfile", "keyfile")]
    async with Mosquitto(
        tmp_path, *lines, f"password_file {passwords}", f"acl_file {tmp_path}/acl"
    ) as broker:
        url = broker.url.replace("mqtt:", "mqtts:")
        good = {"url": url, "ca": tmp_path / "ca.pem", "username": "main", "password": "pä ss@/word"}
        assert await probe(MqttSettings(**good)) == f"127.0.0.1:{broker.port}"
        for change, expected in [
            ({"password": "wrong"}, "refuses the login"),
            ({"ca": None}, "certificate is not trusted"),
            ({"ca": None, "url": broker.url}, "suits the port"),
        ]:
            with pytest.raises(CaptiondError, match=expected):
                await probe(MqttSettings(**good | change))
        flags = ("--mqtt", url, "--mqtt-ca", tmp_path / "ca.pem", "--mqtt-username", "main")
        environment = {"CAPTIOND_MQTT_PASSWORD": good["password"]}
        async with Daemon(tmp_path, *flags, env=environment) as daemon, daemon.console() as console:
            assert "access rules" in (await shown(console, state="retrying"))["detail"]
            await daemon.say("one")
            (tmp_path / "acl").write_text("user main\ntopic readwrite captiond/main/#\n")
            broker.process.send_signal(signal.SIGHUP)
            await shown(console, state="ok", detail="")
    assert "ss@" not in daemon.log + json.dumps([seen.get("outputs") for seen in console.seen])


async def test_two_computers_with_one_room_name_are_told(tmp_path, broker):
    async with Daemon(tmp_path / "a", *broker.flags) as one, Daemon(tmp_path / "b", *broker.flags) as other:
        await until(lambda: "another computer" in one.log + other.log, 60)


async def test_reloading_joins_and_leaves_a_broker(tmp_path, broker, settings_file):
    async with broker.subscriber() as heard, Daemon(tmp_path, *settings_file("")) as daemon:
        settings_file(f"[mqtt]\nurl = '{broker.url}'\nprefix = 'north/captions'")
        await daemon.reload()
        await daemon.say("one")
        await heard.next("north/captions/main/final", text="one")
        settings_file("")
        await daemon.reload()
        await heard.next(
            "north/captions/main/status", state="offline", reason="The room has left this broker."
        )


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("url = 'localhost'", "mqtt://HOST"),
        ("url = 'http://me:hunter2@localhost'", "mqtt://HOST"),
        ("url = 'mqtt://me:hunter2@localhost:port'", "mqtt://HOST"),
        ("url = 'mqtt://a..b'", "mqtt://HOST"),
        ("url = 'mqtt://localhost'\npassword = 'hunter2'", "needs a username"),
        ("url = 'mqtt://localhost'\npassword_file = 'absent'", "absent: No such file"),
        ("url = 'mqtt://localhost'\nca = 'ca.pem'", "mqtts://"),
        ("url = 'mqtts://localhost'\nca = 'outputs.toml'", "not a usable certificate"),
        ("prefix = 'a/#'", "`mqtt.prefix` must be a topic"),
        ("comands = true", "the nearest is `commands`"),
    ],
)
def test_a_mistake_is_named_and_the_password_is_not(settings_file, table, expected):
    with pytest.raises(UsageError, match=expected) as raised:
        load_settings(settings_file(f"[mqtt]\n{table}")[1])
    assert "hunter2" not in str(raised.value)
