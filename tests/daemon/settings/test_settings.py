import json
import re
from contextlib import suppress
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.daemon.settings.serve import _TOP_LEVEL, Settings, load_settings
from captiond.errors import UsageError
from tests.support.daemon import Daemon
from tests.support.scripted import speech

EXAMPLE = files("captiond.config") / "captiond.example.toml"
KEYS = sorted(_TOP_LEVEL)


def test_the_example_shows_the_defaults_and_every_commented_line_works(tmp_path):
    example, plain = load_settings(EXAMPLE), load_settings()
    differing = [key for key in Settings.__struct_fields__ if getattr(example, key) != getattr(plain, key)]
    assert differing == ["rooms"]
    everything = re.sub(r"(?m)^# (?=\w+ = |\[)", "", EXAMPLE.read_text())
    (tmp_path / "all.toml").write_text(everything)
    assert list(load_settings(tmp_path / "all.toml").rooms) == ["main", "seminar"]
    assert [key for key in KEYS if not re.search(rf"(?m)^\[?{key}\b", everything)] == ["room"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_it_reads_as_people_save_it(tmp_path, encoding):
    text = 'data-dir = "my data"\r\n[rooms.a]\r\ntitle = "Hörsaal Süd"\r\ninput = "first talk.wav"\r\n'
    (tmp_path / "s.toml").write_bytes(text.encode(encoding))
    settings = load_settings(tmp_path / "s.toml")
    assert settings.data_dir == tmp_path / "my data"
    assert (settings.rooms["a"].title, settings.rooms["a"].input) == (
        "Hörsaal Süd",
        f"{tmp_path}/first talk.wav",
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("prot = 1", "`prot`; the nearest is `port`"),
        ("[rooms.a]\nglosary = 'x'", "`rooms.a.glosary`; the nearest is `glossary`"),
        ("[rooms.a]\nport = 1", "`port` belongs above the first table"),
        ("port = '80'", "`port` must be a whole number, not text"),
        ("port = 70000", "`port` must be a whole number <= 65535"),
        ("latency = 'balenced'", "the nearest is `balanced`"),
        ("[rooms.'a b']", "named by up to 64 letters"),
        ("[[rooms]]", "`rooms` must be tables like [rooms.hall]"),
        ("mqtt = 'mqtt://broker'", "`mqtt` must be a table, not text"),
        ("data_dir = 7", "`data_dir` must be a path in quotes"),
        ("[rooms.a]\nchannel = 'left'", "`rooms.a.channel` must be a whole number, not text"),
        ("allowed_hosts = [1]", "`allowed_hosts` must be text in quotes, not a whole number."),
        ("code = 'abc'", "`code` must be 6 to 64"),
        ("code = 'abcdef'\n[rooms.a]\n[rooms.b]", "would open every room"),
        ("input = '-'\n[rooms.a]\n[rooms.b]", "standard input"),
        ("public_url = 'school.example'", "`public_url` must be like"),
        ("api_key = 'two words'", "with no space"),
        ("no_room = true", "set CAPTIOND_API_KEY"),
        ("no_room = true\napi_key = 'k'\ninput = 'mic'", "`input` needs a room"),
        ("tls_key = 'k'", "`tls_cert`"),
        ("decoding = 'greedy'\n[rooms.a]\nglossary = 'g'", "needs beam search"),
        ("port = \n", "line 1"),
        ("speaker = 'Lecturer'", '`speaker` must be a list like ["1=Lecturer"], or a table'),
        ("speaker = ['Lecturer']", "must be CHANNEL=NAME or DEVICE=NAME"),
        ("speaker = ['0=Lecturer']", "there is no channel 0"),
        ("speaker = ['1=A', '01=B']", "twice"),
        ("speaker = ['1= ']", "1 to 60 printable characters"),
        ('speaker = ["1=\\u001b[2J"]', "1 to 60 printable characters"),
        ("channel = 1\nspeaker = ['1=A']", "leave --channel out"),
        ("speaker = ['1=A', 'mic=B']", "names both 'mic' and its channels"),
        ("input = 'remote'\nspeaker = ['1=A']", "named on the console"),
    ],
)
def test_a_mistake_is_named(config, text, expected):
    with pytest.raises(UsageError, match=re.escape(expected)):
        load_settings(config(text)[1])


def test_room_flags_apply_to_the_room_that_is_meant(config):
    path = config("channel = 2\n[rooms.a]\ninput = 'one'\n[rooms.b]\ninput = 'two'")[1]
    rooms = load_settings(path, {"room": "b", "input": "-"}).rooms
    assert [(room.input, room.channel) for room in rooms.values()] == [("one", 2), ("-", 2)]
    with pytest.raises(UsageError, match="--room"):
        load_settings(path, {"input": "-"})


def test_speakers_are_a_list_or_a_table(config, tmp_path):
    listed = '[rooms.a]\nspeaker = [" 2 = Dr.  Müller", "hw:CARD=USB=Guest", "guest.wav=Remote"]\n'
    table = '[rooms.b.speaker]\n2 = "Dr. Müller"\n"hw:CARD=USB" = "Guest"\n"guest.wav" = "Remote"'
    rooms = load_settings(config(listed + table)[1]).rooms
    expected = ("2=Dr. Müller", "hw:CARD=USB=Guest", f"{tmp_path}/guest.wav=Remote")
    assert rooms["a"].speaker == rooms["b"].speaker == expected


@pytest.mark.parametrize(
    ("flags", "chosen", "inputs"),
    [
        ({}, None, [("mic", None, ())]),
        ({"speaker": ["3=A", "1=B"]}, None, [("mic", (3, 1), ("A", "B"))]),
        ({"speaker": ["lapel=A", "hand=B"]}, None, [("lapel", None, ("A",)), ("hand", None, ("B",))]),
        ({"speaker": ["hand=B"], "input": "desk"}, None, [("desk", None, ()), ("hand", None, ("B",))]),
        ({"speaker": ["desk=A"], "input": "desk", "channel": 2}, None, [("desk", 2, ("A",))]),
        ({"speaker": ["1=A", "hand=B"]}, "spare", [("spare", None, ()), ("hand", None, ("B",))]),
    ],
)
def test_speakers_decide_which_inputs_are_heard(flags, chosen, inputs):
    room = load_settings(None, flags).rooms["main"]
    assert [(each.name, each.channel, each.speakers) for each in room.inputs(chosen)] == inputs


VALUES = (
    st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.lists(st.text(), max_size=2)
)
LINES = st.builds(lambda key, value: f"{key} = {json.dumps(value)}", st.sampled_from(KEYS), VALUES)


@given(
    st.lists(LINES | st.sampled_from(["[rooms.a]", "[mqtt]", "max_lag = nan"]), max_size=3)
    .map("\n".join)
    .map(str.encode)
    | st.binary()
)
def test_any_file_gives_settings_or_a_usage_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzz.toml"
    path.write_bytes(content)
    with suppress(UsageError):
        assert load_settings(path).rooms


async def test_flags_override_variables_which_override_the_file(tmp_path, config):
    flags = config("room = 'file'\nlatency = 'low'\nlanguage = 'file'\nhead = 'ctc'\nport = 1")
    env = {"CAPTIOND_ROOM": "variable", "CAPTIOND_LANGUAGE": "variable", "CAPTIOND_LATENCY": "accurate"}
    async with Daemon(tmp_path, *flags, "--room", "flag", "--latency", "balanced", env=env) as daemon:
        assert (await daemon.get("v1/rooms/flag")).status_code == 200
    assert "latency='balanced', language='variable', head='ctc'" in daemon.log


async def test_sighup_reloads_what_it_can_and_a_bad_file_changes_nothing(tmp_path, config):
    async def titles():
        return [room["title"] for room in (await daemon.get("v1/rooms")).json()["rooms"]]

    flags = config("[rooms.main]\ntitle = 'Old'\n[rooms.gone]\ninput = 'remote'")
    (tmp_path / "terms.txt").write_text("TWO\n")
    async with Daemon(tmp_path, *flags) as daemon, daemon.viewer() as viewer, daemon.viewer("gone") as other:
        await daemon.say("one", finish=False)
        config(
            "latency = 'low'\n[rooms.main]\ntitle = 'New'\nglossary = 'terms.txt'\n"
            "[rooms.lab]\ninput = 'remote'"
        )
        assert "only at a restart: latency" in await daemon.reload()
        assert await other.closed() == 4404
        config("[rooms.main]\ntitel = 'Wrong'")
        assert "`title`" in await daemon.reload()
        assert await titles() == ["New", "lab"]
        await daemon.say("two")
        await viewer.next("final", text="one TWO")
        async with daemon.viewer("lab") as lab, daemon.sender("lab") as sender:
            await sender.socket.send(speech("three"))
            await lab.next("final", text="three")


def test_a_course_adds_its_language_to_what_the_model_must_serve_but_is_no_room(tmp_path):
    (tmp_path / "s.toml").write_text('[courses.Optik]\nlanguage = "de"\n[courses.Arte]\nlanguage = "es"\n')
    demand = load_settings(tmp_path / "s.toml").demand
    assert (demand.rooms, demand.languages) == (1, (None, "de", "es"))
