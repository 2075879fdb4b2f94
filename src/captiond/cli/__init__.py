"""The command line. Each command lives in a module of its own, imported only when it is used."""

import io
import logging
import os
import sys
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter
from cyclopts.config import Env

from captiond.errors import CaptiondError, UsageError

# Each is the function NAME in the module cli/NAME.py. The summaries are here so that help imports none.
COMMANDS = {
    "serve": "Caption a microphone, a file or a pipe, and serve the captions.",
    "demo": "Caption a short bundled lecture. It needs no microphone.",
    "watch": "Read a room's captions in the terminal.",
    "transcribe": "Turn recordings into text or subtitles.",
    "export": "Print, list or delete stored lectures.",
    "courses": "List the timetable's courses, with their links, codes and tokens.",
    "backup": "Save the data folder in one file, even while the daemon runs.",
    "restore": "Bring a data folder back from a backup.",
    "glossary": "Draft a list of course terms from a syllabus or slides.",
    "devices": "List the microphones.",
    "models": "List, fetch or remove speech models, and see why `auto` chose one.",
    "doctor": "Check the set-up, and say how to mend what fails.",
    "bench": "Measure live captions on this computer.",
    "service": "Keep captions running, with systemd or launchd.",
    "relay": "Serve the rooms that publish to an MQTT broker.",
}


def _app() -> App:
    app = App(
        name="captiond",
        help="Live classroom captions, recognised on this computer.",
        version=lambda: version("captiond"),
        config=Env("CAPTIOND_", command=False),
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"captiond.cli.{name}:{name}", name=name, help=summary, sort_key=order)
    return app


def _fail(message: object, status: int) -> int:
    for handler in logging.getLogger().handlers:
        handler.flush()  # So that this is the last line.
    print("captiond:", " ".join(str(message).split()), file=sys.stderr)
    return status


def _run(arguments: list[str]) -> int:
    try:
        return _app()(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        return _fail(f"{error} See `captiond --help`.", 2)
    except UsageError as error:
        return _fail(error, 2)
    except CaptiondError as error:
        return _fail(error, 1)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as in `captiond ... | head`; keep the interpreter's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def main() -> None:
    # Captions and file names are in any language, and a service or a script may run with an ASCII locale.
    if sys.getfilesystemencoding() == "ascii":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
    sys.exit(_run(sys.argv[1:]))
