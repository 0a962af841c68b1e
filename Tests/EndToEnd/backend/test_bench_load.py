"""A short run of the load benchmark, for what it checks and not for its figures."""

import re
import subprocess
import sys

from support.backend import PROGRAM
from support.programs import ROOT

pytest_plugins = ["support.backend_stores"]


def test_nothing_is_lost_or_doubled_when_a_replica_is_killed_under_load(postgresql):
    command = [sys.executable, ROOT / "scripts/bench-load", "--backend", PROGRAM, "--devices", "40"]
    done = subprocess.run([*command, "--seconds", "0.5"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert re.search(r"^[1-9]\d+ payments: none lost, none doubled", done.stdout, re.MULTILINE)
