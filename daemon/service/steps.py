"""Installing is a list of steps, so that a dry run shows exactly what a real one does."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Protocol

from captiond.daemon.storage.data_folder import write_atomically
from captiond.errors import CaptiondError

# A service does not inherit the shell's environment, and without these would not find its model or data.
_LOCATIONS = (
    "CAPTIOND_CACHE_DIR",
    "CAPTIOND_DATA_DIR",
    "HF_HOME",
    "HF_HUB_CACHE",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
)
# Nor would it get past a campus's proxy, or trust the campus's certificates.
_PROXIES = ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_CERTIFICATES = ("SSL_CERT_DIR", "SSL_CERT_FILE")


@dataclass(frozen=True)
class Write:
    path: Path
    text: str
    mode: int = 0o644

    def __str__(self) -> str:
        return f"write {self.path}"

    def do(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, os.fsencode(self.text), self.mode)


@dataclass(frozen=True)
class Remove:
    path: Path

    def __str__(self) -> str:
        return f"remove {self.path}"

    def do(self) -> None:
        if self.path.is_dir():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Run:
    """Run a command. An optional one may fail, and then only prints its remedy, if it has one."""

    command: tuple[str, ...]
    remedy: str = ""
    optional: bool = False
    attempts: int = 1

    def __str__(self) -> str:
        return f"run {shlex.join(self.command)}"

    def do(self) -> None:
        for left in reversed(range(self.attempts)):
            try:
                self.output()
                return
            except CaptiondError as error:
                if left:
                    time.sleep(1)
                elif not self.optional:
                    raise
                elif self.remedy:
                    print(f"captiond: {error}", file=sys.stderr)

    def output(self) -> str:
        try:
            result = subprocess.run(self.command, capture_output=True, errors="replace", timeout=120)
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = error.strerror if isinstance(error, OSError) else "no answer"
        else:
            if result.returncode == 0:
                return result.stdout
            cause = " ".join(result.stderr.split()).rstrip(".") or f"status {result.returncode}"
        raise CaptiondError(f"`{shlex.join(self.command)}` failed ({cause}); {self.remedy}")


Step = Write | Remove | Run


class ServiceManager(Protocol):
    """systemd or launchd."""

    @property
    def definition(self) -> Path:
        """The file that exists while the service is installed."""

    @property
    def advice(self) -> str:
        """What to do after installing."""

    def install(self, config: Path | None) -> list[Step]: ...

    def uninstall(self) -> list[Step]: ...

    def status(self) -> tuple[bool, str]:
        """Return whether it is running, and a description."""


def run_steps(steps: list[Step], *, dry_run: bool) -> None:
    for step in steps:
        print(f"would {step}" if dry_run else step, flush=True)
        if dry_run:
            if isinstance(step, Write):
                print(step.text)
            continue
        try:
            step.do()
        except OSError as error:
            raise CaptiondError(f"cannot {step}: {error.strerror}; check the folder's permissions") from None


def template(name: str, **values: str) -> str:
    """Return a file from config/, with each @key@ filled in."""
    text = files("captiond.config").joinpath(name).read_text(encoding="utf-8")
    return re.sub(r"@(\w+)@", lambda match: values[match[1]], text)


def serve_command(config: Path | None) -> list[str]:
    # -P keeps the working directory off the import path.
    return [sys.executable, "-P", "-m", "captiond", "serve", *(["--config", str(config)] if config else [])]


def locations() -> dict[str, str]:
    return _paths(_LOCATIONS)


def certificates() -> dict[str, str]:
    return _paths(_CERTIFICATES)


def network_variables() -> dict[str, str]:
    """A proxy's address may hold a password, so these go only into a file that its owner alone can read."""
    names = (*_PROXIES, *map(str.lower, _PROXIES), "HF_ENDPOINT")
    return {name: value for name in names if (value := os.getenv(name))} | certificates()


def _paths(names: tuple[str, ...]) -> dict[str, str]:
    return {name: str(Path(path).expanduser().absolute()) for name in names if (path := os.getenv(name))}
