import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import example_frame

import gmmenum

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session", autouse=True)
def shared_font_cache(tmp_path_factory):
    os.environ.setdefault("MPLCONFIGDIR", str(tmp_path_factory.mktemp("matplotlib")))


@pytest.fixture
def run(tmp_path):
    """Runs the real command in a scratch folder, and checks its exit code."""

    def run(*words, code=0, stdin=None):
        done = subprocess.run(
            [sys.executable, "-m", "gmmenum", *map(str, words)],
            capture_output=True,
            encoding="utf-8",
            input=stdin,
            cwd=tmp_path,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("the reference data are not here")
    return folder


@pytest.fixture(scope="session")
def frame():
    return example_frame()


@pytest.fixture(scope="session")
def result(frame):
    return gmmenum.fit(frame, "y1..y5", covariates="x,group", classes="1..3", starts=60, draws=19, check=False)
