import signal
import ssl
import subprocess
import sys
from contextlib import aclosing

import pytest
import trustme
from msgspec.structs import replace

from captiond.clients import subscribe, subscription
from captiond.errors import CaptiondError, UsageError
from captiond.protocol import Correction, Final, Heartbeat, Hello, Status, Translation
from tests.clients.script import final, hello, scripted
from tests.support.daemon import Daemon

LIVE, END = Status("listening"), Status("ended")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(subscription, "FIRST_RETRY_S", 0.01)


async def read(url, **options):
    seen = []
    async with aclosing(subscribe(url, **options)) as events:
        async for event in events:
            if event == END:
                break
            seen.append(event)
    return seen


def numbers(events):
    return [event.seq for event in events if isinstance(event, Final)]


async def test_follows_a_real_daemon_through_a_crash(tmp_path):
    async with Daemon(tmp_path) as daemon, aclosing(subscribe(daemon.url, after=0)) as events:

        async def read_on(wanted):
            async for event in events:
                if wanted(event):
                    return event
            raise AssertionError("the events ended")

        await daemon.say("one")
        first = await read_on(lambda event: isinstance(event, Final))
        await daemon.stop(signal.SIGKILL)
        await read_on(lambda event: isinstance(event, Status) and event.state == "offline")
        await daemon.start()
        async with daemon.viewer() as witness:
            for _ in range(8):  # more than a newcomer is sent
                await daemon.say("two")
            await witness.next("final", seq=10)  # The restart is a gap.
        missed = [await read_on(lambda event: isinstance(event, Final)) for _ in range(9)]
    assert numbers([first, *missed]) == list(range(1, 11))


async def test_resumes_with_no_gap_or_repeat():
    first = [hello(), LIVE, final(1), final(2), 1001]
    second = [hello(3), final(2), final(3), LIVE, END]
    async with scripted(first, [1013], second) as (address, requests):
        events = await read(address)
    assert numbers(events) == [1, 2, 3]
    assert requests[-1][1] == {"after": "2", "lecture": "first"}
    assert [event.state for event in events if isinstance(event, Status)] == [
        "listening",
        "offline",
        "listening",
    ]


async def test_keeps_its_place_when_cut_before_any_caption():
    async with scripted([hello(40), LIVE, 1001], [hello(60), END]) as (address, requests):
        await read(address)
    assert [query.get("after") for _, query in requests] == [None, "40"]


async def test_follows_a_server_that_began_again():
    again = [hello(1, "second"), final(1, "Anew."), END]
    async with scripted([hello(), final(1), final(2), 1001], again) as (address, _):
        assert numbers(await read(address)) == [1, 2, 1]


async def test_does_not_repeat_a_lecture_whose_end_the_server_lost():
    shorter = [hello(1), final(1), LIVE, replace(final(2, "New."), start=7), END]
    async with scripted([hello(), final(1), final(2), 1001], shorter) as (address, _):
        texts = [event.text for event in await read(address) if isinstance(event, Final)]
    assert texts == ["Caption 1.", "Caption 2.", "New."]


async def test_does_not_repeat_what_a_relay_had_yet_to_hear():
    unaware = [replace(hello(), lecture=None), Status("offline"), hello().lecture, final(1), 1001]
    behind = [hello(1), final(1), LIVE, final(2), final(3), END]
    async with scripted([hello(), final(1), final(2), 1001], unaware, behind) as (address, _):
        assert numbers(await read(address)) == [1, 2, 3]


async def test_yields_each_correction_once():
    fix, later = Correction(1, "Fixed.", 1), Correction(1, "Fixed again.", 2)
    first = [hello(), final(1), final(2, revision=1), fix, 1001]
    async with scripted(first, [hello(2), fix, Correction(2, "Known.", 1), later, END]) as (address, _):
        assert [event for event in await read(address) if isinstance(event, Correction)] == [fix, later]


async def test_yields_each_revision_of_a_translation_once():
    one, better = Translation(1, "de", "Eins.", 0, 1), Translation(1, "de", "Eins!", 1, 1)
    greeting, cursor = hello(translations=("de",)), '{"type":"cursor","value":"session.7"}'
    first = [greeting, final(1), one, cursor, 1001]
    second = [
        replace(greeting, last_seq=1),
        one,
        better,
        hello(0, "second", language="en"),
        final(1),
        one,
        END,
    ]
    async with scripted(first, second) as (address, requests):
        events = await read(f"{address}/?language=fr", language="de")
    assert [event for event in events if isinstance(event, Translation)] == [one, better, one]
    assert requests[1][1] == {"after": "1", "lecture": "first", "cursor": "session.7", "language": "de"}


@pytest.mark.parametrize(
    ("step", "message"), [(4400, r"choose from de, fr\.$"), (hello(), "no translations")]
)
async def test_a_language_that_is_not_offered_is_refused(step, message):
    async with scripted([step], reason="choose from de, fr.\x1b") as (address, _):
        with pytest.raises(UsageError, match=message):
            await read(f"{address}/?language=xx")


async def test_leaves_a_connection_that_has_gone_silent(monkeypatch):
    monkeypatch.setattr(subscription, "SILENCE_S", 0.5)
    async with scripted([hello(), final(1)], *[[hello(2), final(1), final(2), END]] * 5) as (address, _):
        assert numbers(await read(address)) == [1, 2]


async def test_passes_over_what_is_not_a_caption_event():
    noise = ['{"type":"weather"}', "[", '{"type":"final"}', Heartbeat()]
    async with scripted([hello(), *noise, final(1), END]) as (address, _):
        assert [type(event) for event in await read(address)] == [Hello, Final]


@pytest.mark.parametrize(
    ("link", "path", "query"),
    [
        ("http://{}/", "/v1/rooms/only/captions", {}),
        ("http://{}/cc/?room=b&code=K7", "/cc/v1/rooms/b/captions", {"code": "K7"}),
        ("http://{}/join?room=b", "/v1/rooms/b/captions", {}),
        ("ws://{}/cc/v1/rooms/b/captions?after=3", "/cc/v1/rooms/b/captions", {"after": "3"}),
    ],
)
async def test_understands_each_form_of_link(link, path, query):
    async with scripted([END], rooms=["only"]) as (address, requests):
        await read(link.format(address))
    assert requests == [(path, query)]


@pytest.mark.parametrize("link", ["", "ftp://127.0.0.1", "http://127.0.0.1:port", "http://[", "no link"])
async def test_refuses_what_is_not_a_link(link):
    with pytest.raises(UsageError, match="not a link"):
        await read(link)


async def test_asks_which_of_several_rooms():
    async with scripted(rooms=["a", "b"]) as (address, _):
        with pytest.raises(UsageError, match="'a', 'b'"):
            await read(address)


@pytest.mark.parametrize(
    ("step", "message"), [(4401, "access code"), (4404, "no such room"), (hello(protocol=2), "upgrade")]
)
async def test_stops_at_a_lasting_refusal_without_quoting_the_code(step, message):
    async with scripted([step]) as (address, _):
        with pytest.raises(CaptiondError, match=message) as refusal:
            await read(f"{address}/?code=K7M2QX9P")
    assert "K7M2QX9P" not in str(refusal.value)


async def test_stops_at_a_server_that_has_no_captions():
    async with scripted(process_request=lambda socket, _: socket.respond(404, "")) as (address, _):
        with pytest.raises(CaptiondError, match="HTTP 404"):
            await read(address)


@pytest.mark.parametrize("room", [None, "main"])
async def test_checks_the_certificate(room):
    authority = trustme.CA()
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    authority.configure_trust(trusting)
    async with scripted([final(1), END], ssl=serving) as (address, _):
        with pytest.raises(CaptiondError, match="not trusted"):
            await read(f"https://{address}", room=room)
        assert numbers(await read(f"https://{address}", room=room, ssl=trusting)) == [1]


def test_loads_no_recogniser():
    probe = "import sys, captiond.clients, captiond.clients.terminal; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True)
    assert not {"mlx", "onnxruntime", "av"} & set(loaded.stdout.split())


async def test_the_servers_cursor_is_sent_back_and_not_yielded():
    first = [hello(), final(1), '{"type":"cursor","value":"session.7"}', '{"type":"other","value":"x"}', 1001]
    async with (
        scripted(first, [hello(1), final(2)]) as (address, requests),
        aclosing(subscribe(address, room="main")) as events,
    ):
        kinds = [type(await anext(events)).__name__ for _ in range(5)]
    assert kinds == ["Hello", "Final", "Status", "Hello", "Final"]
    assert requests[1][1]["cursor"] == "session.7"
