"""A launchd agent. It runs the daemon inside a small app, as macOS may never ask a bare interpreter's user
for the microphone."""

import os
import plistlib
import re
from pathlib import Path

from captiond.daemon.service.steps import (
    Remove,
    Run,
    Step,
    Write,
    locations,
    network_variables,
    serve_command,
    template,
)
from captiond.errors import CaptiondError

_LABEL = "local.captiond"
_DESKTOP = "run this in Terminal on the Mac's own desktop, without sudo"


class Launchd:
    def __init__(self) -> None:
        self.definition = Path.home() / f"Library/LaunchAgents/{_LABEL}.plist"
        self._app = Path.home() / "Applications/captiond.app"
        self._log = Path.home() / "Library/Logs/captiond.log"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{_LABEL}"
        self.advice = (
            f"Allow the microphone when macOS asks. {self._log} says where the console's link "
            "is. This has not been tested on a Mac."
        )

    def install(self, config: Path | None) -> list[Step]:
        # The compiler does not make folders, so the source is written where the program will be.
        launcher = self._app / "Contents/MacOS/captiond"
        source = launcher.with_suffix(".c")
        command = ", ".join(map(_c_string, serve_command(config)))
        tools = "install Apple's tools with `xcode-select --install`"
        return [
            Write(source, template("app-launcher.c.in", command=command)),
            Run(("cc", "-O2", "-o", str(launcher), str(source)), tools),
            Remove(source),
            Write(self._app / "Contents/Info.plist", template("app-info.plist")),
            Run(("codesign", "--force", "--sign", "-", str(self._app)), tools),
            Write(self.definition, self._agent(launcher), 0o600),
            self._unload(),
            Run(("launchctl", "enable", self._target), _DESKTOP),
            # This is refused until an earlier daemon has finished stopping.
            Run(("launchctl", "bootstrap", self._domain, str(self.definition)), _DESKTOP, attempts=10),
        ]

    def uninstall(self) -> list[Step]:
        return [self._unload(), Remove(self.definition), Remove(self._app)]

    def status(self) -> tuple[bool, str]:
        try:
            match = re.search(r"^\s*state = (.+)", Run(("launchctl", "print", self._target)).output(), re.M)
        except CaptiondError:
            match = None
        state = match[1] if match else "not loaded"
        return state == "running", f"State: {state}\nLog: {self._log}"

    def _unload(self) -> Run:
        return Run(("launchctl", "bootout", self._target), optional=True)

    def _agent(self, launcher: Path) -> str:
        agent = plistlib.loads(template("launchd-agent.plist").encode()) | {
            "ProgramArguments": [str(launcher)],
            "EnvironmentVariables": locations() | network_variables(),
            # Standard output is not kept: it shows links, which carry access codes.
            "StandardErrorPath": str(self._log),
        }
        return plistlib.dumps(agent).decode()


def _c_string(text: str) -> str:
    return (
        '"' + re.sub(rb"[^\w /.-]", lambda match: b"\\%03o" % match[0][0], os.fsencode(text)).decode() + '"'
    )
