"""The rules of storage, with each kind of fault at each call to the disk in turn."""

import os
import re
import subprocess
import sys

import pytest

from tests.daemon.storage import fault_injection


@pytest.mark.parametrize("fault", fault_injection.FAULTS)
def test_nothing_shown_is_replaced_and_all_that_was_acknowledged_holds(tmp_path, fault):
    command = [sys.executable, "-m", fault_injection.__name__, fault, os.getenv("FAULT_SEED", "1"), tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    last_line = result.stdout.splitlines()[-1:]
    assert result.returncode == 0, f"{last_line}\n{result.stderr}"
    assert int(re.fullmatch(r"(\d+) cases passed", last_line[0])[1]) > 10
