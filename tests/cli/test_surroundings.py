"""Closed streams, odd file names, containers, shared folders and dying workers."""

import errno
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

from gmmenum import InputError
from gmmenum.cli import shared
from gmmenum.estimation import workers
from gmmenum.estimation.processes import in_processes
from gmmenum.montecarlo import runner
from gmmenum.montecarlo.outcome import read_outcome
from gmmenum.montecarlo.store import connect

STORE = Path(__file__).parents[1] / "report/format_1/simulation/replications.sqlite"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals, devices and file names")


@linux
@pytest.mark.parametrize(("redirect", "message"), [(">&-", "output is closed"), (">/dev/full", "No space left")])
def test_output_that_cannot_be_written(redirect, message):
    command = f'"$0" -m gmmenum generate --study 1 --n 20 {redirect}'
    done = subprocess.run(["sh", "-c", command, sys.executable], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr


@linux
def test_a_simulation_with_every_stream_closed_saves_its_files(tmp_path):
    words = "simulate --study 1 --reps 1 --n 100 --separation 3.9 --pseudo-r2 0 --draws 0 --starts 8 --jobs 1 --out ."
    done = subprocess.run(["sh", "-c", f'"$0" -m gmmenum {words} <&- >&- 2>&-', sys.executable], cwd=tmp_path)
    assert done.returncode == 2
    assert json.loads((tmp_path / "summary.json").read_text())["cells"][0]["replications"] == 1


def test_a_closed_pipe_on_windows_is_quiet(tmp_path, monkeypatch):
    with (tmp_path / "pipe").open("w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", Mock(fileno=pipe.fileno, write=Mock(side_effect=OSError(errno.EINVAL, "Invalid"))))
        patch.setattr(sys, "platform", "win32")
        shared.emit("text")


@linux
def test_file_names_that_are_not_utf8(frame, run, tmp_path):
    data, out = os.fsdecode(b"donn\xe9es.csv"), os.fsdecode(b"r\xe9sultats")
    (tmp_path / data).write_text(frame.to_csv(index=False))
    done = run("fit", data, "--waves", "y1..y5", "--classes", 1, "--jobs", 1, "--format", "json", "--out", out)
    assert r"r\xe9sultats" in done.stderr
    assert json.loads(run("show", out, "--format", "json").stdout) == json.loads(done.stdout)


def test_progress_stops_short_of_100_percent(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with shared.progress("Fitting", first_note=0.001) as advance:
        time.sleep(0.01)
        advance(1.2)
    assert sys.stderr.getvalue().startswith("Fitting  99%")


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_cpu_quota_limits_the_jobs(files, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(workers, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    assert workers.job_count(None) == cores


def test_workers_need_no_pgrep_and_ignore_a_users_modules(tmp_path, monkeypatch, capfd):
    (tmp_path / "random.py").write_text("raise SystemExit('the wrong random')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    assert list(in_processes(abs, [-1], 1)) == [(-1, 1)]
    assert capfd.readouterr().err == ""


@linux
@pytest.mark.parametrize(("stop", "message"), [("SIGKILL", "lack of memory"), ("SIGTERM", "unexpectedly: SIGTERM")])
def test_a_dead_worker_is_reported_truly(stop, message, monkeypatch):
    monkeypatch.setattr(runner, "replicate", signal.raise_signal)
    with pytest.raises(InputError, match=message):
        list(runner.run_tasks([signal.Signals[stop]], 1, None))


def test_a_store_is_read_without_writing(tmp_path):
    path = Path(shutil.copy(STORE, tmp_path / "50% #1.sqlite"))
    with pytest.raises(InputError, match="readonly"), connect(path) as store:
        assert store.conditions()
        store._connection.execute("DELETE FROM replications")
    path.write_bytes(b"")
    with pytest.raises(InputError, match="no finished replication"):
        read_outcome(path)


def test_a_store_is_read_after_a_kill_while_saving(tmp_path):
    path = Path(shutil.copy(STORE, tmp_path))
    half_saved = "PRAGMA cache_size = 1; BEGIN; DELETE FROM replications; CREATE TABLE x AS SELECT zeroblob(9000000)"
    code = f"import os, sqlite3, sys; (db := sqlite3.connect(sys.argv[1])).executescript({half_saved!r}); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, path], check=True)
    assert read_outcome(path).cells.equals(read_outcome(STORE).cells)


def test_a_file_system_without_locks(tmp_path, monkeypatch):
    error = sqlite3.OperationalError("disk I/O error")
    error.sqlite_errorname = "SQLITE_IOERR_RDLOCK"
    monkeypatch.setattr(sqlite3, "connect", lambda *_, **__: Mock(execute=Mock(side_effect=error)))
    with pytest.raises(InputError, match=r"no locks.*local disk"), connect(tmp_path / "store", writing=True):
        pass
