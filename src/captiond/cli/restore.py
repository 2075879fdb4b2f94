"""`captiond restore`."""

import sys
from pathlib import Path

from captiond.daemon.settings.serve import load_settings
from captiond.daemon.storage.backup import restore as restore_folder


def restore(file: Path, /, *, config: Path | None = None, data_dir: Path | None = None) -> None:
    """Put a backup in the place of the data folder's contents, which are set aside. Stop the daemon first.

    Args:
        file: What `captiond backup` wrote.
        config: The daemon's settings file, if that names the data folder.
        data_dir: The daemon's data folder. It is made if it does not exist.
    """
    folder = load_settings(config, {"data_dir": data_dir}).data_dir
    lectures, kept = restore_folder(file, folder)
    earlier = f" What was there is kept in {' and '.join(path.name for path in kept)}." if kept else ""
    print(f"Lectures restored to {folder}: {lectures}.{earlier}", file=sys.stderr)
