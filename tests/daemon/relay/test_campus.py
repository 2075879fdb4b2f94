"""The example in config/campus, run as it stands but for its addresses and paths."""

import asyncio
import getpass
import signal
import ssl
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.resources import files

import httpx
import pytest
import trustme
from websockets.asyncio.client import connect

from tests.support.courses import courses_of, give_lecture
from tests.support.daemon import Daemon, Reader, free_port, until
from tests.support.mosquitto import Mosquitto, Relay, listening, program, write_passwords

EXAMPLE = files("captiond.config") / "campus"
PASSWORDS = {name: f"{name}-password" for name in ("hall-a", "hall-b", "relay", "staff", "control")}


def install(folder, replacements):
    for source in EXAMPLE.iterdir():
        text = source.read_text()
        for old, new in replacements.items():
            text = text.replace(old, str(new))
        (folder / source.name).write_text(text)


@asynccontextmanager
async def nginx(folder, port):
    temporary = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "main.conf").write_text(
        f"daemon off; pid {folder}/nginx.pid; events {{}} http {{ {temporary} access_log off; "
        f"include {folder}/nginx.conf; }}"
    )
    command = [program("nginx"), "-e", folder / "nginx-start.log", "-c", folder / "main.conf"]
    process = subprocess.Popen(command)
    try:
        await until(lambda: process.poll() is not None or listening(port))
        assert process.poll() is None, (folder / "nginx-start.log").read_text()
        yield
    finally:
        process.terminate()
        process.wait()


@pytest.fixture
async def campus(tmp_path):
    authority, trust, port = trustme.CA(), ssl.create_default_context(), free_port()
    authority.configure_trust(trust)
    authority.cert_pem.write_to_path(tmp_path / "campus-ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "fullchain.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "privkey.pem")
    write_passwords(tmp_path / "captiond-passwords", PASSWORDS)
    (tmp_path / "room-password").write_text(PASSWORDS["hall-a"] + "\r\n")
    (tmp_path / "relay-password").write_text(PASSWORDS["relay"])
    broker = Mosquitto(tmp_path)
    relays = [Relay(tmp_path, "--config", tmp_path / "relay.toml") for _ in range(2)]
    keeper = Relay(
        tmp_path / "keeper", "--config", tmp_path / "relay.toml", "--data-dir", tmp_path / "keeper/data"
    )
    daemon = Daemon(tmp_path, "--config", tmp_path / "room.toml")
    paths = ("/etc/mosquitto/certs", "/etc/mosquitto", "/etc/ssl/captions", "/var/log/nginx")
    addresses = {
        "listener 8883 0.0.0.0": f"user {getpass.getuser()}\nlistener {broker.port} 127.0.0.1",
        "broker.school.example:8883": f"127.0.0.1:{broker.port}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "https://captions.school.example/": f"https://127.0.0.1:{port}/",
        ":8800;": f":{keeper.port};",
        'input = "mic"': 'input = "mic"\n[courses.Physics]',
        ":8801 ": f":{relays[0].port} ",
        ":8802 ": f":{relays[1].port} ",
    }
    install(
        tmp_path,
        addresses
        | {"captiond-access.conf": "access.conf", "# ca =": "ca =", "# metrics": "metrics"}
        | dict.fromkeys(paths, tmp_path),
    )
    broker.config = tmp_path / "mosquitto.conf"
    async with AsyncExitStack() as stack:
        for part in (broker, daemon, *relays, keeper, nginx(tmp_path, port)):
            await stack.enter_async_context(part)
        yield broker, daemon, relays, keeper, trust


async def test_a_student_reads_on_through_the_loss_of_a_relay_and_rooms_keep_to_themselves(tmp_path, campus):
    broker, daemon, relays, keeper, trust = campus

    def login(name):
        return {"username": name, "password": PASSWORDS[name], "tls_context": trust}

    async with daemon.console("hall-a") as console:
        link, code = console.state["link"], console.state["code"]
    base = link.partition("?")[0]

    @asynccontextmanager
    async def student(query):
        url = f"wss{base.removeprefix('https')}v1/rooms/hall-a/captions?{query}"
        async with connect(url, ssl=trust, origin=base.rstrip("/"), proxy=None) as socket:
            yield Reader(socket)

    async with httpx.AsyncClient(verify=trust, trust_env=False) as browser:
        assert "<html" in (await browser.get(link)).text
        assert (await browser.get(base + "metrics")).status_code == 401
    async with student("after=0") as stranger:
        assert await stranger.closed() == 4401
    async with (
        broker.subscriber(**login("hall-b")) as neighbour,
        broker.subscriber(**login("staff")) as staff,
        student(f"after=0&code={code}") as one,
        student(f"after=0&code={code}") as other,
    ):
        await asyncio.gather(one.next("status"), other.next("status"))
        await neighbour.publish("captiond/hall-a/status", {"type": "status", "state": "ended"})
        for name in ("relay", "staff", "control"):
            async with broker.subscriber("none", **login(name)) as impostor:
                await impostor.publish(f"captiond/{name}/status", {"type": "status", "state": "ended"})
                await impostor.publish(f"homeassistant/sensor/{name}/state/config", {})
        await daemon.say("one")
        await asyncio.gather(one.next("final"), other.next("final"))
        monitor = {"Authorization": "Bearer a-long-random-secret"}
        viewers = [(await relay.metrics(headers=monitor))["captiond_relay_viewers"] for relay in relays]
        assert sum(viewers) == 2
        busy = relays[0] if viewers[0] else relays[1]
        await busy.stop(signal.SIGKILL)
        await daemon.say("two")
        for _ in range(2):  # Whichever relay the proxy tries first.
            async with student(f"after=1&code={code}") as again:
                await again.next("final")
                assert again.text == "two"
        async with daemon.console("hall-a") as console:
            await give_lecture(console, "physics", "Week 1", "Entropy rises.")
        physics = (await until(lambda: courses_of(keeper)))["physics"]
        assert physics.link.startswith(base)
        await until(physics.texts)
        async with httpx.AsyncClient(verify=trust, trust_env=False) as browser:
            whole = await browser.get(f"{base}v1/courses/physics/transcript.txt?code={physics.code}")
            assert "Entropy rises." in whole.text
            overview = await browser.get(f"{base}v1/overview", headers=keeper.as_operator)
            assert [row["room"] for row in overview.json()["rooms"]] == ["hall-a"]
        await daemon.stop(signal.SIGKILL)
        await staff.next("captiond/hall-a/status", state="offline")
        await neighbour.publish("captiond/hall-b/command", b"")
        assert not len(neighbour.client.messages)
    assert {message.topic for message in staff.seen} == {"captiond/hall-a/status"}
    assert "ended" not in [seen.get("state") for seen in [*one.seen, *staff.bodies("status")]]
    assert "refuses" not in daemon.log
    logs = "".join(path.read_text() for path in tmp_path.glob("captiond-*.log"))
    assert "/captions" in logs
    assert code not in logs


@pytest.mark.linux
@pytest.mark.parametrize("name", ["captiond-relay@.service", "captiond-course-relay.service"])
def test_systemd_accepts_the_relays_units(tmp_path, name):
    unit = tmp_path / name.replace("@", "@8801")
    unit.write_text((EXAMPLE / name).read_text())
    check = [program("systemd-analyze"), "verify", "--recursive-errors=no", unit]
    result = subprocess.run(check, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
