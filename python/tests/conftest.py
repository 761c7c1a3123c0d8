"""The tests use the installed package from a scratch folder. PDES_SIM names a build of the command to compare with."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def heeds_ctrl_c():
    # A shell starts a job in the background with SIGINT ignored, which Python and its children would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture
def native():
    def report(*words):
        ended = subprocess.run([os.environ["PDES_SIM"], "--json", *words], capture_output=True, check=True)
        return json.loads(ended.stdout)

    return report
