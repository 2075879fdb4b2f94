"""Who may read and operate, and what a careless or hostile client can cost."""

import asyncio
import socket
import ssl
import stat

import pytest
import trustme
from starlette.requests import HTTPConnection
from websockets.exceptions import InvalidStatus

from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.web.access import AccessControl
from captiond.daemon.web.guesses import MAX_WRONG_GUESSES
from tests.support.daemon import Daemon, until

TWO_ROOMS = """
require_code = true
[rooms.main]
code = "MAPLE-2468"
[rooms.lab]
input = "remote"
"""


async def refused(daemon, path, **options):
    async with daemon.socket(f"v1/rooms/{path}", **options) as socket:
        code = await socket.closed()
        assert socket.seen == []
        return code


@pytest.mark.parametrize(
    ("peer", "headers", "local"),
    [
        ("127.0.0.1", {"Host": "localhost:8765"}, True),
        ("::ffff:127.0.0.1", {"Host": "[::1]:8765"}, True),
        ("192.0.2.7", {"Host": "localhost:8765"}, False),
        ("127.0.0.1", {"Host": "localhost.school.example"}, False),
        ("127.0.0.1", {"Host": "localhost", "X-Forwarded-For": "192.0.2.7"}, False),
    ],
)
def test_only_this_computer_is_local(peer, headers, local):
    fields = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    request = HTTPConnection({"type": "http", "client": (peer, 1), "headers": fields})
    assert AccessControl(SiteSettings(), None).is_local(request) == local


async def test_a_code_reads_its_own_room_and_does_nothing_else(tmp_path, config):
    async with Daemon(tmp_path, *config(TWO_ROOMS)) as daemon:
        async with daemon.viewer(code="maple 2468") as viewer:
            assert viewer.seen[0]["room"] == "main"
        about = (await daemon.get("v1/rooms/main?code=MAPLE2468")).json()
        assert about["link"] == f"{daemon.url}?room=main&code=MAPLE-2468"
        assert "<svg" in (await daemon.get("v1/rooms/main/qr.svg?code=MAPLE2468")).text

        for path in ("main", "main/qr.svg", "main/transcript.txt", "lab/transcript.txt?code=MAPLE2468"):
            assert (await daemon.get(f"v1/rooms/{path}")).status_code == 401
        for path in ("main/captions", "lab/captions?code=MAPLE2468", f"lab/captions?code={daemon.token}"):
            assert await refused(daemon, path) == 4401
        for path in ("main/console?code=MAPLE2468", "main/audio?code=MAPLE2468"):
            assert await refused(daemon, path, subprotocols=["captiond", "bearer.MAPLE2468"]) == 4401
        offered = ["captiond", f"bearer.{daemon.token}"]
        async with daemon.socket("v1/rooms/lab/console", subprotocols=offered) as console:
            assert console.socket.subprotocol == "captiond"
            lab_code = (await console.next("console"))["code"]

    for path in (daemon.data_dir, *daemon.data_dir.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert not any(secret in daemon.log for secret in (daemon.token, lab_code, "MAPLE"))


async def test_a_renewed_code_shuts_out_the_old_one_for_good(tmp_path, config):
    async with Daemon(tmp_path, *config(TWO_ROOMS)) as daemon:
        token = daemon.token
        async with daemon.viewer(code="MAPLE2468") as viewer, daemon.console() as console:
            await console.command("renew-code")
            assert await viewer.closed() == 4401
        await daemon.stop()
        await daemon.start()
        assert await refused(daemon, "main/captions?code=MAPLE2468") == 4401
        assert (await daemon.get(f"v1/rooms/main?code={console.state['code']}")).status_code == 200
        assert daemon.token == token


async def test_lan_prints_the_link_with_its_code_but_not_the_token(tmp_path):
    async with Daemon(tmp_path, "--lan") as daemon:
        about = (await daemon.get("v1/rooms/main")).json()
        proxied = {"X-Forwarded-For": "192.0.2.7"}
        for path in ("v1/rooms/main", "metrics"):
            assert (await daemon.get(path, headers=proxied)).status_code == 401
        assert (await daemon.get("metrics", headers=proxied | daemon.as_operator)).status_code == 200
    printed = (await daemon.process.stdout.read()).decode()
    assert about["link"] in printed and about["code"] in about["link"] and "\N{FULL BLOCK}" in printed
    assert daemon.token not in printed + daemon.log and about["code"] not in daemon.log
    saved = daemon.data_dir / "console-link"
    assert str(saved) in daemon.log
    assert saved.read_text() == f"{daemon.url}console#token={daemon.token}\n"


async def test_a_page_elsewhere_can_neither_read_nor_operate(tmp_path):
    async with Daemon(tmp_path) as daemon:
        for origin in ("https://elsewhere.example", "null", f"http://127.0.0.1:{daemon.port + 1}"):
            for route in ("captions", "console", "audio"):
                with pytest.raises(InvalidStatus, match="403"):
                    await refused(
                        daemon, f"main/{route}", origin=origin, additional_headers=daemon.as_operator
                    )
        for host in (
            f"elsewhere.example:{daemon.port}",
            "127.0.0.1.elsewhere.example",
            "localhost@a.example",
        ):
            assert (
                await daemon.get("v1/rooms/main/transcript.txt", headers={"Host": host})
            ).status_code == 403
        async with daemon.socket("v1/rooms/main/captions", origin=daemon.url.rstrip("/")) as own:
            await own.next("hello")
        policy = (await daemon.get("console")).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy and "*" not in policy


async def test_a_guesser_is_stopped_and_its_classmates_are_not(tmp_path, config):
    async with Daemon(tmp_path, *config(TWO_ROOMS)) as daemon:
        codes = await asyncio.gather(*(refused(daemon, f"main/captions?code=WRONG{n}") for n in range(22)))
        assert sorted(codes) == [4401] * MAX_WRONG_GUESSES + [4429] * (22 - MAX_WRONG_GUESSES)
        assert await refused(daemon, f"main/captions?code=WRONG{codes.index(4401)}") == 4401
        async with daemon.viewer(code="MAPLE2468") as classmate:
            assert classmate.seen[0]["type"] == "hello"


async def test_a_prefix_without_its_slash_is_redirected(tmp_path):
    async with Daemon(tmp_path, "--public-url", "https://school.example/captions") as daemon:
        response = await daemon.get("captions?room=main", headers={"Host": "school.example"})
        assert response.headers["location"] == "/captions/?room=main"


async def test_tls_with_a_certificate_that_is_renewed(tmp_path):
    def issue():
        authority, trust = trustme.CA(), ssl.create_default_context()
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
        authority.configure_trust(trust)
        return trust

    daemon = Daemon(tmp_path, "--tls-cert", tmp_path / "both.pem")
    daemon.url = daemon.url.replace("http", "https")
    status, line = await daemon.refusal()
    assert status == 2 and "both.pem" in line
    first = issue()
    async with daemon, daemon.socket("v1/rooms/main/captions", ssl=first) as viewer:
        second = issue()
        await daemon.reload()
        (tmp_path / "both.pem").write_text("half written")
        await daemon.reload()
        async with daemon.socket("v1/rooms/main/captions", ssl=second) as newcomer:
            await daemon.say("one")
            await newcomer.next("final", text="one")
        await viewer.next("final", text="one")


async def test_limits_refuse_with_a_reason_and_never_shut_out_the_operator(tmp_path, config):
    async with Daemon(tmp_path, *config("max_viewers = 1")) as daemon, daemon.viewer() as viewer:
        assert await refused(daemon, "main/captions") == 1013
        async with daemon.socket("v1/rooms/main/captions", additional_headers=daemon.as_operator) as operator:
            await operator.next("hello")
        await viewer.socket.send("x" * 5000)
        assert await viewer.closed() == 1009


async def test_a_stalled_viewer_is_cut_off_and_delays_nobody(tmp_path):
    async def viewers():
        return (await daemon.metrics())["captiond_viewers"]

    stalled = socket.socket()
    stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    async with Daemon(tmp_path) as daemon, daemon.viewer() as reader, daemon.console() as console:
        stalled.connect(("127.0.0.1", daemon.port))
        async with daemon.socket("v1/rooms/main/captions", sock=stalled) as sleeper:
            await sleeper.next("status")
            sleeper.socket.transport.pause_reading()
            assert await viewers() == 2
            for _ in range(200):
                await console.command("note", text="x" * 2000)
                await reader.next("final")

            async def one_is_left():
                return await viewers() == 1

            await until(one_is_left)
            sleeper.socket.transport.resume_reading()
            assert await sleeper.closed() == 1006
        async with daemon.viewer(after=len(sleeper.finals)) as again:
            assert sleeper.finals + again.finals == reader.finals


async def test_idle_connections_neither_use_up_the_descriptors_nor_shut_anyone_out(tmp_path):
    wrapper = ["sh", "-c", 'ulimit -n 140; exec "$@"', "sh"]
    async with Daemon(tmp_path, wrapper=wrapper) as daemon, daemon.viewer() as viewer:
        idle = [await asyncio.open_connection("127.0.0.1", daemon.port) for _ in range(150)]
        assert (await idle[0][0].read()).startswith(b"HTTP/1.1 503")
        assert (await daemon.get("healthz")).status_code == 200
        async with daemon.console() as console, daemon.viewer():
            assert (await console.command("note", text="The operator is in."))["ok"]
        await daemon.say("one")
        await viewer.next("final", text="one")
        for _, writer in idle:
            writer.close()
    assert "Traceback" not in daemon.log
