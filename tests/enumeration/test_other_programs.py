"""Other programs' figures for real data, where those are at hand."""

import shlex
import subprocess
import sys

import pytest


@pytest.mark.parametrize("script", ["check_reference.py", "check_models.py"])
def test_other_programs_figures(shared, script):
    command = [sys.executable, shared / script, "--command", shlex.join([sys.executable, "-m", "gmmenum"])]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
