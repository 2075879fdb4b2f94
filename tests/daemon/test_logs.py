import os
import subprocess
import sys

import pytest

SCRIPT = """
import logging
from captiond.daemon.logs import start_logging
start_logging()
logging.getLogger("captiond").warning("one\\ntwo")
"""


@pytest.mark.parametrize("own_stream", [True, False])
def test_only_the_journal_gets_priorities_in_place_of_times(tmp_path, own_stream):
    with (tmp_path / "log").open("w") as log:
        found = os.fstat(log.fileno())
        env = os.environ | {"JOURNAL_STREAM": f"{found.st_dev}:{found.st_ino if own_stream else 0}"}
        subprocess.run([sys.executable, "-c", SCRIPT], stderr=log, env=env, check=True)
    text = (tmp_path / "log").read_text()
    assert text == "<4>one\n<4>two\n" if own_stream else text[0].isdigit() and "WARNING one" in text


def test_a_log_that_nobody_reads_holds_up_neither_the_process_nor_its_exit():
    script = SCRIPT + "for _ in range(5000): logging.getLogger('captiond').warning('x' * 1000)"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0
