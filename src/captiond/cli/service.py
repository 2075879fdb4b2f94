"""`captiond service`."""

import os
import stat
import sys
from pathlib import Path
from typing import Literal

from captiond.daemon.service.launchd import Launchd
from captiond.daemon.service.steps import ServiceManager, locations, run_steps
from captiond.daemon.service.systemd import Systemd
from captiond.errors import CaptiondError, UsageError

PLATFORM: str = sys.platform


def service(
    action: Literal["install", "uninstall", "status"],
    /,
    *,
    config: Path | None = None,
    system: bool = False,
    dry_run: bool = False,
) -> int:
    """Keep `captiond serve` running, with systemd or launchd.

    Args:
        action: Uninstalling keeps transcripts, settings and models. Status exits with 0 only if it runs.
        config: The settings file that the service will read.
        system: On Linux, a confined system unit instead of a user unit. It needs sudo, and a hardware device.
        dry_run: Show the files and commands, and change nothing.
    """
    manager = _manager(system=system)
    if action != "install" and not manager.definition.exists():
        other = "" if system or PLATFORM == "darwin" else ", or add --system for a system unit"
        print(f"Not installed: there is no {manager.definition}. Run `captiond service install`{other}.")
        return int(action == "status")
    if action == "status":
        running, description = manager.status()
        print(description)
        return int(not running)
    if system and not dry_run and os.geteuid():
        raise CaptiondError("a system unit needs root; run this with sudo, or leave out --system")
    if action == "uninstall":
        run_steps(manager.uninstall(), dry_run=dry_run)
        return 0
    config = config and config.expanduser().absolute()
    _check_settings(config, system=system)
    run_steps(manager.install(config), dry_run=dry_run)
    if not dry_run:
        print(manager.advice)
    return 0


def _check_settings(config: Path | None, *, system: bool) -> None:
    """Find now what would otherwise show only in the service's log."""
    from captiond.daemon.settings.serve import load_settings

    if any(room.input == "-" for room in load_settings(config).rooms.values()):
        raise UsageError("a service has no standard input; set `input` to a device's name or to `remote`")
    kept = {"CAPTIOND_CONFIG", *(() if system else locations())}
    if lost := sorted(name for name in os.environ if name.startswith("CAPTIOND_") and name not in kept):
        print(f"captiond: the service will not see {', '.join(lost)}; use --config instead", file=sys.stderr)
    if system and config and not config.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH):
        remedy = f"afterwards run `sudo chgrp captiond {config}` and `sudo chmod 640 {config}`"
        print(f"captiond: the service's user cannot read its settings; {remedy}", file=sys.stderr)


def _manager(*, system: bool) -> ServiceManager:
    if PLATFORM == "darwin" and system:
        raise UsageError("macOS gives the microphone only to a logged-in user; leave out --system")
    return Launchd() if PLATFORM == "darwin" else Systemd(system=system)
