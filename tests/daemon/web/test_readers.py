"""What the reader's page relies on, from a daemon and from a relay alike."""

import re

from captiond.daemon.feed.feed import MAX_REPLAY
from captiond.daemon.feed.feedback import MAX_TAPS
from tests.support.daemon import Daemon, seed_lecture
from tests.support.mosquitto import Relay

TAP = '{"type":"cannot-follow"}'


def seen(viewer, type, field):
    return [message[field] for message in viewer.seen if message["type"] == type]


async def check_history(server):
    pages = [(await server.get("v1/rooms/main/finals")).json()]
    while pages[-1]["more"]:
        response = await server.get(f"v1/rooms/main/finals?before={pages[-1]['finals'][0]['seq']}&limit=125")
        assert response.headers["content-encoding"] == "gzip"
        pages.append(response.json())
    assert [len(page["finals"]) for page in pages] == [200, 125, 125]
    async with server.viewer(after=0) as viewer:
        assert [final for page in reversed(pages) for final in page["finals"]] == viewer.finals
        assert pages[0]["lecture"] == viewer.seen[0]["lecture"]["id"]
        assert (await server.get("v1/rooms/main")).json()["lecture"] == viewer.seen[0]["lecture"]
    for query in ("limit=0", "limit=501", "before=-1"):
        assert (await server.get(f"v1/rooms/main/finals?{query}")).status_code == 400


async def check_cursor(server, console, seqs):
    first, second, third = seqs
    async with server.viewer(after=450, cursor="") as viewer, server.viewer(after=450) as witness:
        await console.command("correct", seq=first, text="seen")
        await viewer.next("correction", seq=first)
        cursor = (await viewer.next("cursor"))["value"]
        for seq in (second, third):
            await console.command("correct", seq=seq, text="missed")
        await witness.next("correction", seq=third)
    assert not seen(witness, "cursor", "value")
    async with server.viewer(after=450, cursor=cursor) as viewer:
        assert seen(viewer, "correction", "seq") == [second, third]
    async with server.viewer(after=450, cursor=seen(viewer, "cursor", "value")[-1]) as viewer:
        assert not seen(viewer, "correction", "seq")
    for query in ({}, {"cursor": "another.99999"}):
        async with server.viewer(after=450, **query) as viewer:
            assert set(seqs) <= set(seen(viewer, "correction", "seq"))


async def test_history_cursors_and_taps(tmp_path, broker):
    seed_lecture(tmp_path, [f"caption {number}" for number in range(450)])
    async with (
        Daemon(tmp_path, *broker.flags) as daemon,
        Relay(tmp_path, *broker.flags) as relay,
        daemon.console() as console,
    ):
        assert console.state["cannot_follow"] == 0
        for taps, (server, seqs) in enumerate([(relay, (7, 8, 9)), (daemon, (1, 2, 3))], 1):
            async with server.viewer(after=0) as viewer:
                assert viewer.seen[0]["feedback"]
                for message in (TAP, TAP, "[", TAP):
                    await viewer.socket.send(message)
                await console.next("console", cannot_follow=taps)
            await check_history(server)
            await check_cursor(server, console, seqs)
        assert console.state["cannot_follow"] == 2
        for _ in range(MAX_TAPS + 5):
            async with daemon.viewer() as viewer:
                await viewer.socket.send(TAP)
        await console.next("console", cannot_follow=MAX_TAPS)
        await console.command("list-lectures")
        assert console.state["cannot_follow"] == MAX_TAPS
    assert "Traceback" not in daemon.log + relay.log


async def test_only_the_readers_page_may_be_framed_and_only_by_the_listed_sites(tmp_path, config):
    async def framers(path):
        policy = (await daemon.get(path)).headers["content-security-policy"]
        return re.search("frame-ancestors ([^;]*)", policy)[1]

    async with Daemon(tmp_path, *config("")) as daemon:
        assert await framers("") == "'self'"
        config('frame_ancestors = ["https://moodle.school.example", "https://*.canvas.example:8443"]')
        await daemon.reload()
        assert await framers("?room=main") == (
            "'self' https://moodle.school.example https://*.canvas.example:8443"
        )
        assert await framers("join") == "'self'"
        for path in ("console", "static/console.html", "static/./console.html", "%63onsole"):
            assert await framers(path) == "'none'"
        config('frame_ancestors = ["https://a.example; script-src *"]')
        assert "`frame_ancestors` must be a list of sites" in await daemon.reload()


async def test_files_are_compressed_and_kept_and_errors_are_one_line(tmp_path):
    async with Daemon(tmp_path, ready=False) as daemon:
        script = await daemon.get("static/shared/feed.js")
        assert script.headers["content-type"].startswith("text/javascript")
        assert script.headers["content-encoding"] == "gzip"
        again = await daemon.get("static/shared/feed.js", headers={"If-None-Match": script.headers["etag"]})
        assert again.status_code == 304
        assert (await daemon.get("")).headers["cache-control"] == "no-store"
        assert (await daemon.get("", method="HEAD")).content == b""
        wrong = ["nothing", "join/", "static/", "static/%2e%2e/__init__.py", "static/%00", "v1/rooms/a"]
        for path, method, status in [*((path, "GET", 404) for path in wrong), ("healthz", "POST", 405)]:
            response = await daemon.get(path, method=method)
            assert (response.status_code, response.text.count("\n")) == (status, 1), path
            assert response.headers["x-content-type-options"] == "nosniff"
        async with daemon.socket("elsewhere") as socket:
            assert await socket.closed() == 4404
    assert "Traceback" not in daemon.log


async def test_a_download_has_more_finals_than_the_replay_holds(tmp_path):
    texts = [f"caption {number}" for number in range(MAX_REPLAY + 1000)]
    seed_lecture(tmp_path, texts)
    async with Daemon(tmp_path) as daemon:
        finals = (await daemon.get("v1/rooms/main/transcript.json")).json()["finals"]
    assert [final["text"] for final in finals] == texts
