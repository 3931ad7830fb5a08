"""Whole runs of simulate and power: slices, interruptions and Dask."""

import io
import json
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import example_frame, to_long

import gmmenum
from gmmenum.montecarlo.power import plan_power

QUICK = [
    "simulate",
    "--study",
    "1",
    "--separation",
    "3.9",
    "--pseudo-r2",
    "0.3",
    "--starts",
    "16",
    "--draws",
    "19",
    "--format",
    "csv",
]
WHOLE = [*QUICK, "--n", "100,200", "--reps", "12"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def start(*words, **options):
    return subprocess.Popen(
        [sys.executable, "-m", *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def saved(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/replications.sqlite?mode=ro", uri=True)) as store,
    ):
        return {(key, number): record for key, number, record in store.execute("SELECT * FROM replications")}
    return {}


def wait_until_saved(folder, count):
    for _ in range(3000):
        if len(saved(folder)) >= count:
            return
        time.sleep(0.02)
    raise TimeoutError


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    output, errors = start("gmmenum", *WHOLE, "--out", folder).communicate()
    assert len(saved(folder)) == 24, errors
    return folder, output


def test_the_summary_counts_the_replications(whole, run):
    folder, output = whole
    cells, replications = pd.read_csv(io.StringIO(output)), pd.read_csv(folder / "replications.csv")
    assert ",".join(cells).startswith(
        "study,separation,n,pseudo_r2,vary,model,criterion,replications,under,correct,over,"
    )
    assert len(cells) == 2 * 3 * 5
    for cell in cells.itertuples():
        picks = replications[(replications["n"] == cell.n) & (replications["model"] == cell.model)][cell.criterion]
        assert (cell.under, cell.correct, cell.over) == pytest.approx([100 * (picks == k).mean() for k in (1, 2, 3)])
    assert run("show", folder, "--format", "csv").stdout == output
    assert json.loads((folder / "summary.json").read_text())["anova"][0]["effect"] == "n"
    assert (folder / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_slice_on_one_worker_gives_the_same_replications(whole, run, tmp_path):
    run(*QUICK, "--n", "200", "--reps", "3", "--jobs", "1")
    (cache,) = (tmp_path / "cache/gmmenum").iterdir()
    assert len(saved(cache)) == 3
    assert saved(cache).items() <= saved(whole[0]).items()


def test_generate_writes_the_data_that_simulate_analyses(whole, run):
    data = run("generate", "--study", 1, "--separation", 3.9, "--n", 200, "--pseudo-r2", 0.3, "--replication", 2).stdout
    fit = json.loads(run("fit", "-", "--waves", "y1..y5", "--classes", 1, "--format", "json", stdin=data).stdout)[
        "fits"
    ][0]
    replications = pd.read_csv(whole[0] / "replications.csv").query("n == 200 and replication == 2 and model == 'u'")
    assert replications["loglik_1"].item() == pytest.approx(fit["loglik"], abs=1e-6)


@posix
def test_it_resumes_after_ctrl_c_a_kill_and_a_full_disk(whole, run, tmp_path):
    import resource

    for stop, code in (signal.SIGINT, 130), (signal.SIGKILL, -9):
        process = start("gmmenum", *WHOLE, "--out", tmp_path / "out", "--jobs", 1, start_new_session=True)
        wait_until_saved(tmp_path / "out", len(saved(tmp_path / "out")) + 2)
        subprocess.run(["kill", f"-{int(stop)}", "--", f"-{process.pid}"], check=True)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == code
    size = (tmp_path / "out/replications.sqlite").stat().st_size
    process = start(
        "gmmenum",
        *WHOLE,
        "--out",
        tmp_path / "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert "the same command resumes" in process.communicate()[1]
    assert 4 <= len(saved(tmp_path / "out")) < 24
    assert run(*WHOLE, "--out", tmp_path / "out").stdout == whole[1]


def test_work_from_other_settings_is_left_alone(whole, run):
    before = saved(whole[0])
    assert "other settings" in run(*WHOLE, "--seed", 2, "--out", whole[0], code=2).stderr
    assert saved(whole[0]) == before


def test_dask_gives_the_same_results_though_workers_are_late_and_one_is_killed(whole, tmp_path):
    pytest.importorskip("distributed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    cluster = [start("distributed.cli.dask_scheduler", "--port", port, *quiet)]
    try:
        process = start("gmmenum", *WHOLE, "--scheduler", address, "--out", tmp_path)
        assert any("no workers" in line for line in process.stderr)
        cluster += [start("distributed.cli.dask_worker", address, "--nthreads", 1, "--no-nanny", *quiet) for _ in "ab"]
        wait_until_saved(tmp_path, 6)
        cluster[1].kill()
        assert len(saved(tmp_path)) < 24
        assert process.communicate(timeout=120)[0] == whole[1]
    finally:
        for each in cluster:
            each.kill()
            each.communicate()


def test_power_reports_each_criterion_and_the_smallest_n(result, run, tmp_path):
    (tmp_path / "result.json").write_text(result.render("json"))
    output = json.loads(
        run("power", "result.json", "--n", "30,500", "--reps", 4, "--starts", 16, "--format", "json").stdout
    )
    assert "flatters" in output["notes"][0]
    assert len(output["cells"]) == 2 * (1 + 3 * 5)
    cells = pd.DataFrame(output["cells"]).set_index(["model", "criterion", "n"])["correct"]
    assert cells["u", "bic", 500] == 100
    assert cells["recommended", "recommendation", 500] >= 75
    for row in output["smallest_n"]:
        enough = [n for n in (30, 500) if cells[row["model"], row["criterion"], n] >= 80]
        assert row["smallest_n"] == min(enough, default=None)


def test_power_warns_of_a_result_without_patterns(run):
    stored = Path(__file__).parents[1] / "report/format_1"
    assert "fit the data again" in run("power", stored, "--n", 50, "--reps", 1, "--starts", 8, "--draws", 0).stderr


@pytest.mark.parametrize("personal", [False, True])
def test_the_population_for_power_resembles_the_sample(personal, tmp_path):
    frame = example_frame(3000, missing=0.2).assign(x=lambda rows: np.exp(rows["x"] / 2) + (rows["group"] == "c"))
    long = to_long(frame).assign(
        t=lambda rows: 2000 + rows["t"] + personal * np.random.default_rng(0).random(len(rows))
    )
    options = {"covariates": "x,group", "models": "gp", "classes": 2, "draws": 0, "starts": 30}
    text = gmmenum.fit(long, outcome="y", time="t", id="id", **options).render("json")
    (tmp_path / "result.json").write_text(text)
    assert not any(repr(value) in text for value in frame["x"])
    (population,) = plan_power(tmp_path / "result.json", "gp", 2, "", 1, None, None, None).populations.values()
    drawn, _ = population.draw(100_000, np.random.default_rng(0))
    columns = np.column_stack([frame["x"], frame["group"] == "b", frame["group"] == "c"])
    assert drawn.covariates.mean(axis=0) == pytest.approx(columns.mean(axis=0), abs=0.02)
    assert np.cov(drawn.covariates.T) == pytest.approx(np.cov(columns.T), abs=0.05)
    seen = long.dropna()
    assert drawn.n_visits.mean() == pytest.approx(len(seen) / 3000, abs=0.02)
    assert drawn.visit_times.mean() == pytest.approx(seen["t"].mean(), abs=0.15)
    assert (drawn.values.mean(), drawn.values.std()) == pytest.approx((seen["y"].mean(), seen["y"].std()), rel=0.04)
