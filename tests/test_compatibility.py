"""Everything that the first release made public still works. Add to its list; never take from it."""

import inspect
import json
import pkgutil
import tomllib
from itertools import zip_longest
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
import trustme

from captiond.cli import _app
from captiond.daemon.commands import parse_command
from captiond.daemon.settings.relay import load_relay_settings
from captiond.daemon.settings.serve import load_settings
from tests.support.daemon import Daemon, seed_lecture

PUBLIC = json.loads((Path(__file__).parent / "fixtures" / "first_release_interface.json").read_text())
CODE = "MAPLE2468"


def describe(parameter):
    default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
    return f"{parameter.name} {parameter.kind.name.lower()}{default}"


@pytest.mark.parametrize(("name", "promised"), PUBLIC["names"].items())
def test_names_and_signatures(name, promised):
    module, _, attribute = name.partition(":")
    assert attribute.partition(".")[0] in pkgutil.resolve_name(module).__all__
    found = pkgutil.resolve_name(name)
    if promised is not None:
        now = {describe(each): each for each in inspect.signature(found).parameters.values()}
        positional = [each for each in promised if " positional" in each]
        assert list(now)[: len(positional)] == positional
        assert set(promised) <= set(now)
        assert all(each.default is not each.empty for text, each in now.items() if text not in promised)


@pytest.mark.parametrize(("command", "flags"), PUBLIC["commands"].items())
def test_commands_and_flags(command, flags):
    # A flag is listed with each of its choices, and a command line may give it only once.
    choices = {}
    for flag in flags:
        choices.setdefault(flag.split()[0].replace("--no-", "--"), []).append(flag)
    for given in [(), *zip_longest(*choices.values(), fillvalue="")]:
        function, _, _ = _app().parse_args(" ".join([command, *given]), exit_on_error=False)
        assert function.__name__ == command.split()[0]


def test_settings(tmp_path):
    def load(text, loader=load_settings):
        (tmp_path / "s.toml").write_text(text)
        return loader(tmp_path / "s.toml", {})

    keys = PUBLIC["settings"]
    for line in keys["site"] + keys["daemon"] + keys["room"]:
        assert load(line) != load(""), line
    for line in keys["room"]:
        assert load(f"[rooms.a]\n{line}") != load("[rooms.a]"), line
    broker = "[mqtt]\nurl = 'mqtts://broker.example'\n"
    for line in keys["site"] + keys["relay"]:
        assert load(f"{line}\n{broker}", load_relay_settings) != load(broker, load_relay_settings), line
    (tmp_path / "password").write_text("p")
    trustme.CA().issue_cert("a").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    table = "\n".join(keys["mqtt"])
    mqtt = load(broker + table).mqtt
    for key, value in tomllib.loads(table).items():
        assert getattr(mqtt, key) in (value, tmp_path / str(value))


def test_console_commands():
    for message in PUBLIC["console_commands"]:
        command = parse_command(json.dumps(message))
        assert all(getattr(command, key) == value for key, value in message.items() if key != "type")


async def test_routes_open_to_the_same_people_as_before(tmp_path):
    def callers(route, needs):
        """Yield the route and the headers of each kind of caller, and whether it gets in."""
        path, _, query = route.partition("?")
        yield route, {}, needs == "anyone"
        yield f"{path}?{urlencode([*parse_qsl(query), ('code', CODE)])}", {}, needs != "token"
        yield route, daemon.as_operator, True

    proxied = {"X-Forwarded-For": "192.0.2.7"}
    seed_lecture(tmp_path, ["one"])
    (tmp_path / "s.toml").write_text(f"code = '{CODE}'")
    async with Daemon(tmp_path, "--config", tmp_path / "s.toml") as daemon:
        for route, (needs, content_type) in PUBLIC["routes"].items():
            for path, headers, admitted in callers(route, needs):
                response = await daemon.get(path, headers=headers | proxied)
                expected = (200, content_type) if admitted else (401, "text/plain")
                assert (response.status_code, response.headers["content-type"].split(";")[0]) == expected, (
                    path
                )
        for route, (needs, first, fields) in PUBLIC["sockets"].items():
            for path, headers, admitted in callers(route, needs):
                async with daemon.socket(path, additional_headers=headers | proxied) as socket:
                    if admitted:
                        message = await socket.next()
                        assert message["type"] == first and set(fields.split()) <= set(message)
                    else:
                        assert await socket.closed() == 4401
        metrics = (await daemon.get("metrics")).text
    assert [name for name in PUBLIC["metrics"] if f"# TYPE {name} " not in metrics] == []
