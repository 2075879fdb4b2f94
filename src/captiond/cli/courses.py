"""`captiond courses`: what to hand to students and lecturers."""

import json
import sys
from pathlib import Path
from typing import Literal

from captiond.daemon.courses.registry import FILE_NAME, course_link, read_courses
from captiond.daemon.settings.serve import load_settings
from captiond.daemon.storage.write_queue import cause
from captiond.errors import CaptiondError

_ENTRY = """{title} ({course})
  Students' link    {link}
  Students' code    {code}
  Lecturer's link   {page}#token={token}
  Lecturer's token  {token}"""


def courses(
    *, format: Literal["txt", "json"] = "txt", config: Path | None = None, data_dir: Path | None = None
) -> None:
    """List the courses, with each one's code and link for students, and its token and link for the lecturer.

    Args:
        format: Give json for a program.
        config: The daemon's settings file, if that names the data folder.
        data_dir: The data folder of the daemon, or of a relay.
    """
    folder = load_settings(config, {"data_dir": data_dir}).data_dir
    try:
        saved = read_courses(folder)
    except (OSError, ValueError) as error:
        raise CaptiondError(
            f"Cannot read {folder / FILE_NAME}: {cause(error)}. Check your right to it, or restore a backup."
        ) from None
    rows = [
        {
            "course": id_,
            "title": one.title,
            "code": one.code,
            "token": one.token,
            "link": course_link(saved.base_url, one),
        }
        for id_, one in sorted(saved.courses.items())
    ]
    if not rows:
        print(
            f"There are no courses in {folder}. Start the daemon with --timetable, or check --data-dir.",
            file=sys.stderr,
        )
    if format == "json":
        print(json.dumps(rows, ensure_ascii=False, indent=2))
        return
    for row in rows:
        print(_ENTRY.format(**row, page=row["link"].partition("#")[0]))
