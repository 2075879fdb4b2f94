"""Every route and command against every kind of credential, on a daemon and on a relay.

Physics is in the room `main`, Biology is in `lab`, and History has no class. The routes are those of
`main` and of Physics.
"""

from typing import get_args
from unittest.mock import Mock

import httpx
from websockets.exceptions import ConnectionClosed, InvalidStatus

from captiond.daemon.commands import Command
from captiond.daemon.web.routes import build_app
from tests.support.courses import bearer, courses_of, give_lecture
from tests.support.daemon import Daemon, until
from tests.support.mosquitto import Relay

METRICS_TOKEN = "a-token-for-the-metrics"
API_KEY = "a-key-for-the-speech-apis"
SETTINGS = f"""
api_key = "{API_KEY}"
metrics_token = "{METRICS_TOKEN}"
[rooms.main]
code = "MAPLE2468"
[rooms.lab]
code = "BIRCH3579"
input = "remote"
[courses.Physics]
[courses.Biology]
[courses.History]
"""

ALL = {
    "stranger", "this computer", "room code", "other room's code", "student", "other course's student",
    "lecturer", "lecturer next door", "lecturer with no class", "metrics token", "API key", "operator",
}  # fmt: skip
NOBODY, OPERATOR = set(), {"operator"}
STAFF = {"lecturer", "operator"}
COURSE = STAFF | {"student"}
ROOM = {"room code", "this computer"}
CLIENT = {"API key"}
MONITORS = {"metrics token", "this computer", "operator"}

R, C = "/v1/rooms/{room}", "/v1/courses/{course}"
L = C + "/lectures/{lecture}"
SUBTITLES = "1\n00:00:00,000 --> 00:00:02,000\nStored words.\n"

# The method and the route; who is let in on a daemon, and on a relay; and any body.
ROUTES = [
    ("GET", "/", ALL, ALL),
    ("GET", "/join", ALL, ALL),
    ("GET", "/course", ALL, ALL),
    ("GET", "/after-class", ALL, ALL),
    ("GET", "/lecture", ALL, ALL),
    ("GET", "/rooms", ALL, ALL),
    ("GET", "/console", ALL, NOBODY),
    ("GET", "/static/{name}", ALL, ALL),
    ("GET", "/healthz", ALL, ALL),
    ("GET", "/readyz", ALL, ALL),
    ("GET", "/metrics", MONITORS, MONITORS),
    ("GET", "/v1/overview", MONITORS, MONITORS),
    ("GET", "/v1/rooms", ALL, ALL),
    ("GET", R, ROOM | STAFF, ROOM),
    ("GET", R + "/qr.svg", ROOM | STAFF, ROOM),
    ("GET", R + "/finals", ROOM | STAFF, ROOM),
    ("GET", R + "/transcript.{format}", ROOM | STAFF, ROOM),
    ("GET", R + "/transcript.{format}?lecture={lecture}", STAFF, NOBODY),
    ("GET", R + "/transcript.{format}?lecture={foreign}", OPERATOR, NOBODY),
    ("SOCKET", R + "/captions", ROOM | STAFF, ROOM),
    ("SOCKET", R + "/console", STAFF, NOBODY),
    ("SOCKET", R + "/audio", STAFF, NOBODY),
    ("SOCKET", "/{other}", NOBODY, NOBODY),
    ("GET", "/v1/courses", OPERATOR, OPERATOR),
    ("GET", C, COURSE, COURSE),
    ("GET", C + "/qr.svg", COURSE, COURSE),
    ("GET", C + "/finals", COURSE, COURSE),
    ("GET", C + "/search?q=words", COURSE, COURSE),
    ("GET", C + "/transcript.{format}", COURSE, COURSE),
    ("GET", C + "/lectures", COURSE, COURSE),
    ("SOCKET", C + "/captions", COURSE, COURSE),
    ("GET", L, COURSE, COURSE),
    ("GET", L + "/transcript.{format}", COURSE, COURSE),
    ("GET", C + "/lectures/{held}", STAFF, NOBODY),
    ("GET", C + "/lectures/{held}/transcript.{format}", STAFF, NOBODY),
    ("GET", C + "/lectures/{foreign}", NOBODY, NOBODY),
    ("GET", C + "/lectures/{foreign}/transcript.{format}", NOBODY, NOBODY),
    ("POST", C + "/lectures/{foreign}/edits", NOBODY, NOBODY, '{"type":"rename","name":"Mine"}'),
    ("PUT", C + "/lectures/{foreign}/subtitles", NOBODY, NOBODY, SUBTITLES),
    ("DELETE", C + "/lectures/{foreign}", NOBODY, NOBODY),
    ("POST", L + "/edits", STAFF, NOBODY, '{"type":"rename","name":"Week 1"}'),
    ("PUT", L + "/subtitles", STAFF, NOBODY, SUBTITLES),
    ("DELETE", L, STAFF, NOBODY),
    ("PATCH", C, STAFF, NOBODY, '{"hold":false}'),
    ("GET", C + "/glossary", STAFF, NOBODY),
    ("PUT", C + "/glossary", STAFF, NOBODY, '{"text":"entropy"}'),
    ("POST", C + "/glossary/terms", STAFF, NOBODY, '{"term":"enthalpy"}'),
    ("POST", C + "/code", STAFF, STAFF),
    ("POST", C + "/token", STAFF, STAFF),
    ("GET", "/v1/models", CLIENT, NOBODY),
    ("GET", "/v1/models/{model}", CLIENT, NOBODY),
    ("POST", "/v1/audio/transcriptions", CLIENT, NOBODY),
    ("POST", "/v1/audio/translations", CLIENT, NOBODY),
    ("SOCKET", "/vosk", CLIENT, NOBODY),
    ("SOCKET", "/vosk?room={room}", STAFF, NOBODY),
    ("SOCKET", "/v1/listen", CLIENT, NOBODY),
    ("SOCKET", "/v1/listen?room={room}", STAFF, NOBODY),
    # What a relay answers in place of the routes that it lacks.
    *(
        (method, "/v1/courses/{other}", NOBODY, NOBODY)
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
    ),
    *((method, "/v1/courses{other}", NOBODY, NOBODY) for method in ("GET", "SOCKET")),
]

# Only staff can open the console. The last item is the room's own complaint, which shows that it was asked.
COMMANDS = [
    ("pause", {}, STAFF),
    ("resume", {}, STAFF),
    ("note", {"text": "A note."}, STAFF),
    ("correct", {"seq": 9999, "text": "New."}, STAFF, "no caption"),
    ("name-speaker", {"speaker": "Speaker 9", "name": "Tutor"}, STAFF, "Nobody is called"),
    ("editing", {"seq": 1}, STAFF),
    ("extend-class", {"minutes": 5}, STAFF, "no timetable"),
    ("set-glossary", {"text": "entropy"}, STAFF),
    ("add-term", {"term": "enthalpy"}, STAFF),
    ("add-meeting", {"url": "not a link"}, STAFF, "link"),
    ("remove-meeting", {"output": "none"}, STAFF, "meeting"),
    ("rename-lecture", {"name": "Week 2"}, STAFF),
    ("rename-lecture", {"name": "Week 1", "lecture": "{lecture}"}, STAFF),
    ("rename-lecture", {"name": "Mine", "lecture": "{foreign}"}, OPERATOR),
    ("hold-lecture", {"held": False}, STAFF),
    ("hold-lecture", {"held": False, "lecture": "{foreign}"}, OPERATOR),
    ("delete-lecture", {"lecture": "{lecture}"}, STAFF),
    ("delete-lecture", {"lecture": "{foreign}"}, OPERATOR),
    ("list-lectures", {}, OPERATOR),
    ("list-devices", {}, OPERATOR, "PortAudio"),
    ("set-input", {"input": "remote"}, OPERATOR),
    ("renew-code", {}, OPERATOR),
    ("start-lecture", {"name": "Week 3", "course": "biology"}, OPERATOR),
    ("start-lecture", {"name": "Week 3", "course": "physics"}, STAFF),
    ("end-lecture", {}, STAFF),
]


def test_the_tables_leave_nothing_out():
    sites = (Mock(), Mock(course_editing=None), Mock(course_site=None))
    served = {
        (method, route.path_format)
        for site in sites
        for route in build_app(site).routes
        for method in getattr(route, "methods", {"SOCKET"}) - {"HEAD"}
    }
    assert served - {(method, path.partition("?")[0]) for method, path, *_ in ROUTES} == set()
    assert {kind.__struct_config__.tag for kind in get_args(Command)} == {row[0] for row in COMMANDS}


async def credentials(server):
    """Return the code and the headers of each kind. A proxy's header makes a request come from elsewhere."""
    courses, remote = await courses_of(server), {"X-Forwarded-For": "192.0.2.7"}
    codes = {
        "stranger": "",
        "room code": "MAPLE2468",
        "other room's code": "BIRCH3579",
        "student": courses["physics"].code,
        "other course's student": courses["biology"].code,
    }
    tokens = {
        "lecturer": courses["physics"].token,
        "lecturer next door": courses["biology"].token,
        "lecturer with no class": courses["history"].token,
        "metrics token": METRICS_TOKEN,
        "API key": API_KEY,
        "operator": server.token,
    }
    return (
        {"this computer": ("", {})}
        | {kind: (code, remote) for kind, code in codes.items()}
        | {kind: ("", remote | bearer(token)) for kind, token in tokens.items()}
    )


async def is_let_in(server, client, method, path, code, headers, body=None):
    path += f"{'&' if '?' in path else '?'}code={code}"
    if method == "SOCKET":
        try:
            async with server.socket(path[1:], additional_headers=headers) as reader:
                if path.startswith(("/vosk", "/v1/listen")):
                    await reader.socket.send('{"eof":1,"type":"CloseStream"}')
                return bool(await reader.next())
        except ConnectionClosed as closed:
            assert closed.rcvd.code in (4401, 4403, 4404), path
        except InvalidStatus as refused:
            assert refused.response.status_code in (401, 403), path
        return False
    response = await client.request(method, server.url + path[1:], headers=headers, content=body)
    if path.startswith("/v1/audio/") and response.status_code == 400:  # It got as far as what it sent.
        return True
    assert response.is_success or response.status_code in (401, 403, 404), (method, path, response.text)
    return response.is_success


async def try_routes(server, names, spare):
    """Return who is let in by each route. `spare` has a lecture for each who may delete one."""
    found, kinds = {}, await credentials(server)
    assert kinds.keys() == ALL
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:
        for method, route, _, _, *body in ROUTES:
            found[method, route] = admitted = set()
            for kind in sorted(ALL):
                own = names | ({"lecture": spare[kind]} if method == "DELETE" and kind in spare else {})
                if await is_let_in(server, client, method, route.format(**own), *kinds[kind], *body):
                    admitted.add(kind)
                    if route.endswith(("/code", "/token")):
                        kinds = await credentials(server)
    return found


async def test_who_may_use_each_route_and_command(tmp_path, config, broker):
    relay = Relay(tmp_path, *broker.flags, "--config", tmp_path / "relay.toml")
    (tmp_path / "relay.toml").write_text(f'metrics_token = "{METRICS_TOKEN}"\ndata_dir = "copies"')
    relay.data_dir = tmp_path / "copies"
    async with (
        Daemon(tmp_path, *config(SETTINGS), *broker.flags) as daemon,
        relay,
        daemon.console() as console,
    ):
        names = {
            "room": "main",
            "course": "physics",
            "format": "txt",
            "name": "viewer/main.js",
            "other": "/x",
            "model": "any",
        }
        names["foreign"] = await give_lecture(console, "biology", "Cells", "Stored words.", end=False)
        names["held"] = await give_lecture(console, "physics", "Held", "Stored words.", end=False)
        await console.command("hold-lecture")
        spare = {kind: await give_lecture(console, "physics", kind, "Spare.", end=False) for kind in STAFF}
        names["lecture"] = await give_lecture(console, "physics", "Week 1", "Stored words.", end=False)
        await give_lecture(console, "physics", "Week 2", "Live words.", end=False)
        async with daemon.console("lab") as lab:
            await give_lecture(lab, "biology", "Genes", end=False)

        async def copied():
            physics = (await courses_of(relay)).get("physics")
            return physics and "Week 1" in (names := await physics.texts()) and "Held" not in names

        await until(copied)
        assert await try_routes(relay, names, spare) == {tuple(row[:2]): row[3] for row in ROUTES}
        assert await try_routes(daemon, names, spare) == {tuple(row[:2]): row[2] for row in ROUTES}

        async with (await courses_of(daemon))["physics"].as_lecturer("main", "console") as lecturer:
            for name, fields, allowed, *complaint in COMMANDS:
                await try_command(name, fields, allowed, complaint, names, lecturer, console)
    assert "Traceback" not in daemon.log + relay.log


async def try_command(name, fields, allowed, complaint, names, lecturer, operator):
    fields = {
        key: value.format(**names) if isinstance(value, str) else value for key, value in fields.items()
    }

    async def is_obeyed(console):
        reply = await console.command(name, **fields)
        return reply["ok"] or any(words in reply["error"] for words in complaint)

    assert await is_obeyed(lecturer) == ("lecturer" in allowed), (name, fields, lecturer.seen[-1])
    # What the lecturer has just deleted is gone, and another course's lecture would shut the lecturer out.
    if not (name == "delete-lecture" and "lecturer" in allowed) and fields.get("course") != "biology":
        assert await is_obeyed(operator), (name, fields, operator.seen[-1])
