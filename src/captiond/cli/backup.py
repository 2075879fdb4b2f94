"""`captiond backup`."""

import sys
from pathlib import Path

from captiond.daemon.settings.serve import load_settings
from captiond.daemon.storage.backup import back_up


def backup(file: Path, /, *, config: Path | None = None, data_dir: Path | None = None) -> None:
    """Save the transcripts, courses, codes and glossaries in one file. The daemon may be running.

    Args:
        file: The zip file to write. An earlier backup of that name is replaced.
        config: The daemon's settings file, if that names the data folder.
        data_dir: The daemon's data folder.
    """
    lectures = back_up(load_settings(config, {"data_dir": data_dir}).data_dir, file)
    print(
        f"Lectures saved to {file}: {lectures}. It holds codes and tokens, so keep it private.",
        file=sys.stderr,
    )
