"""A user unit, which can reach the user's sound server, or a confined system unit, which cannot."""

import re
import sys
from pathlib import Path

from platformdirs import user_config_path

import captiond
from captiond.daemon.service.steps import (
    Remove,
    Run,
    Step,
    Write,
    certificates,
    locations,
    network_variables,
    serve_command,
    template,
)
from captiond.errors import UsageError

_UNIT = "captiond.service"
_ACCOUNT = 'u captiond - "Live classroom captions" /var/lib/captiond'
# What the system unit's ProtectHome and PrivateTmp hide.
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


class Systemd:
    def __init__(self, *, system: bool) -> None:
        self._system = system
        self._scope = () if system else ("--user",)
        folder = Path("/etc/systemd/system") if system else user_config_path() / "systemd/user"
        self.definition = folder / _UNIT
        self._environment = folder / "captiond.env"
        self._log = " ".join(["journalctl", *self._scope, "-u", "captiond"])
        self.advice = f"It is starting. Its log says where the console's link is: `{self._log}`."

    def install(self, config: Path | None) -> list[Step]:
        # The colon turns off the expansion of $.
        program, *arguments = serve_command(config)
        command = " ".join(map(_quote, [":" + program, *arguments]))
        variables = network_variables()
        network = [f"EnvironmentFile={str(self._environment).replace('%', '%%')}"] if variables else []
        if self._system:
            account = Run(("systemd-sysusers", "--inline", _ACCOUNT), "create a system user named captiond")
            steps: list[Step] = [account, Write(self.definition, _system_unit(command, config, network))]
        else:
            remedy = "it starts at login rather than at boot, until `sudo loginctl enable-linger $USER`"
            linger = Run(("loginctl", "enable-linger"), remedy, optional=True)
            steps = [Write(self.definition, _user_unit(command, network)), linger]
        if variables:
            steps.append(Write(self._environment, _environment_file(variables), 0o600))
        else:
            steps += self._forget_environment()
        # Without --no-block this would wait for the model's download.
        commands = [("daemon-reload",), ("enable", _UNIT), ("restart", "--no-block", _UNIT)]
        return steps + [self._systemctl(*words) for words in commands]

    def uninstall(self) -> list[Step]:
        stop = self._systemctl("disable", "--now", _UNIT)
        return [stop, Remove(self.definition), *self._forget_environment(), self._systemctl("daemon-reload")]

    def status(self) -> tuple[bool, str]:
        shown = self._systemctl(
            "show", _UNIT, "--property=ActiveState,SubState,StatusText,NRestarts"
        ).output()
        facts = dict(line.partition("=")[::2] for line in shown.splitlines())
        lines = [f"State: {facts.get('ActiveState')} ({facts.get('SubState')})", facts.get("StatusText")]
        lines += [f"Restarts after failure: {facts.get('NRestarts', 0)}", f"Log: {self._log}"]
        return facts.get("ActiveState") in ("active", "reloading"), "\n".join(filter(None, lines))

    def _forget_environment(self) -> list[Step]:
        return [Remove(self._environment)] if self._environment.exists() else []

    def _systemctl(self, *arguments: str) -> Run:
        where = "with sudo" if self._system else "as the logged-in user, without sudo or su"
        return Run(("systemctl", *self._scope, *arguments), f"run this {where}, on a computer with systemd")


def _environment_file(variables: dict[str, str]) -> str:
    """Quote as systemd.exec(5) says for such a file."""
    escaped = {name: re.sub(r'["\\`$]', r"\\\g<0>", value) for name, value in variables.items()}
    return "".join(f'{name}="{value}"\n' for name, value in escaped.items())


def _user_unit(command: str, network: list[str]) -> str:
    lines = [f"Environment={_quote(f'{name}={path}')}" for name, path in locations().items()]
    return template("captiond-user.service", command=command, environment="\n".join(lines + network))


def _system_unit(command: str, config: Path | None, network: list[str]) -> str:
    for path in (config, *map(Path, certificates().values())):
        if path and _is_hidden(path):
            raise UsageError(
                f"a system service cannot see {path}; move it, and what it names, to /etc/captiond"
            )
    # In an editable install, this file is linked in from beside the package.
    package, linked = Path(captiond.__file__).parents[1], Path(__file__).resolve().parents[2]
    folders = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix).resolve(), package, linked}
    outermost = sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
    lines = [f"BindReadOnlyPaths={_quote(str(folder))}" for folder in outermost if _is_hidden(folder)]
    return template(
        "captiond-system.service",
        command=command,
        program_folders="\n".join(lines),
        environment="\n".join(network),
    )


def _is_hidden(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in _HIDDEN)


def _quote(word: str) -> str:
    """Quote as systemd.syntax(7) says."""
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda match: f"\\x{ord(match[0]):02x}", word).replace("%", "%%")
    return word if re.fullmatch(r"[\w:/=.-]+", word) else f'"{escaped}"'
