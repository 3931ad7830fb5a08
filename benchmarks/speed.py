"""gmmenum's speed, as ratios to OpenMx and other yardsticks measured in the same run.

It needs R with OpenMx and jsonlite, and the folder that holds openmx_gmm.R and reference/. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate
from threadpoolctl import threadpool_limits
from varied_data import draw

import gmmenum
from gmmenum import core
from gmmenum.data.files import read_table
from gmmenum.data.panel import build_panel
from gmmenum.data.request import Request
from gmmenum.enumeration.searches import Searches
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.climb import Pace, climb
from gmmenum.estimation.starts import Proposer, as_starts
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import Spec

PAPERLIKE = Request(waves=("y0..y4",), covariates=("x",))
GMMENUM = [sys.executable, "-m", "gmmenum"]
BARE_TYPER = """
import typer
app = typer.Typer()
for name in "fit", "show":
    app.command(name)(lambda: None)
app()
"""


def show(rows, *headers):
    print(tabulate(rows, headers, "github", disable_numparse=True), end="\n\n", flush=True)


def panel_of(path, request):
    return build_panel(read_table(path, request), request)


def converged_start(data, spec, model, n_classes, count=400):
    """CPU seconds per converged start, none being abandoned and all finished in double precision; and the best."""
    searches = Searches(data, Settings(spec, (model,), 1, n_classes - 1), Workers())
    searches.run()
    chain = searches.chains[model]
    problem, layout, began = chain.problem, chain.problem.layout(n_classes), time.process_time()
    starts = as_starts(layout, Proposer(problem, chain.rows(n_classes - 1), np.random.default_rng(0)).fresh(count))
    rough = climb(problem, n_classes, starts, Pace(False, 2e-4, 300, 0))
    ends = climb(problem, n_classes, as_starts(layout, layout.rows(rough.points)), Pace(True, 1e-6, 800, 0))
    return (time.process_time() - began) / ends.converged.sum(), ends.best_loglik + problem.loglik_shift


def openmx(shared, model, n_classes, n_starts):
    words = ["--csv", shared / "reference/paperlike.csv", "--waves", "y0,y1,y2,y3,y4", "--covariate", "x"]
    words += ["--variant", model, "--classes", str(n_classes), "--starts", str(n_starts)]
    result = json.loads(
        subprocess.run(["Rscript", shared / "openmx_gmm.R", *words], capture_output=True, check=True).stdout
    )
    return result["cpu_seconds_per_start"], result["loglik"]


def per_start(shared, unit):
    data, rows = panel_of(shared / "reference/paperlike.csv", PAPERLIKE).data, []
    for model, n_classes, n_starts in ("u", 2, 8), ("u", 3, 5), ("gp", 2, 0), ("gp", 3, 2), ("de", 2, 2), ("de", 3, 2):
        theirs = openmx(shared, model, n_classes, n_starts) if n_starts else unit
        ours = converged_start(data, Spec(center=False), model, n_classes)
        rows.append([model.upper(), n_classes, f"{theirs[0] / ours[0]:,.0f}", f"{ours[1]:.3f}", f"{theirs[1]:.3f}"])
    show(rows, "Model", "Classes", "Times as fast as OpenMx", "Our maximum", "OpenMx's")
    visits = panel_of(
        shared / "reference/paquid.csv", Request(outcome="IST", time="age65", id="id", covariates=("CEP",))
    )
    seconds, _ = converged_start(visits.data, Spec(residuals="equal"), "gp", 2)
    print(f"A two-class GP start on paquid.csv, with personal times: {1000 * seconds:.2f} ms\n")


def wall(words, repeats=1):
    """The least wall time of a process, and its peak memory in MB."""
    times = []
    # A child's peak memory starts from its parent's, unless that mark is cleared.
    Path("/proc/self/clear_refs").write_text("5")
    for _ in range(repeats):
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - began)
        if status and "--mistyped" not in words:
            raise RuntimeError(f"{words} failed")
    return min(times), usage.ru_maxrss / 1024


def timed(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def made(folder, n=1000, n_waves=5, n_classes=2, n_covariates=1, seed=0, **population):
    """The words that fit a new simulated file."""
    data = draw(np.random.default_rng([2027, seed]), n, n_waves, n_classes, n_covariates, 3.5, **population)
    names = [f"y{j + 1}" for j in range(n_waves)] + [f"x{j + 1}" for j in range(n_covariates)]
    path = folder / f"{len(list(folder.iterdir()))}.csv"
    pd.DataFrame(np.hstack([data.outcomes, data.covariates]).round(4), columns=names).to_csv(path, index_label="id")
    return [*GMMENUM, "fit", path, "--waves", f"y1..y{n_waves}", "--covariate", ",".join(names[n_waves:])]


def whole(shared, unit, folder):
    def fit(name, *words):
        return [*GMMENUM, "fit", shared / "reference" / name, *words]

    paperlike = fit("paperlike.csv", "--waves", "y0..y4", "--covariate", "x")
    default, frame = wall(paperlike, 3)[0], pd.read_csv(shared / "reference/paperlike.csv")
    seconds = {
        "Default fit on paperlike.csv": default,
        "The same from Python": timed(lambda: gmmenum.fit(frame, "y0..y4", covariates="x")),
        "N = 1,000, 10% of cells missing (mean of 3 files)": np.mean(
            [wall(made(folder, missing=0.1, seed=seed))[0] for seed in range(3)]
        ),
        "Default fit on lsay_math.csv": wall(fit("lsay_math.csv", "--waves", "math_07..math_12"))[0],
        "Default fit on lsay_science.csv, with a covariate": wall(
            fit("lsay_science.csv", "--waves", "sci7..sci12", "--covariate", "female")
        )[0],
    }
    show([[label, f"{each / unit[0]:.2f}"] for label, each in seconds.items()], "Work", "Units")

    def against_typer(*words):
        return wall([*GMMENUM, *words], 9)[0] / wall([sys.executable, "-c", BARE_TYPER, *words], 9)[0]

    writing = wall([*paperlike, "--out", folder / "out"], 2)[0] - default
    power = wall([*GMMENUM, "power", folder / "out", "--n", "400", "--reps", "200", "--out", folder / "power"])[0]
    ratios = {
        "One core against two, paperlike.csv": wall([*paperlike, "--jobs", "1"], 3)[0] / default,
        "--help against a bare typer program": against_typer("--help"),
        "A mistyped option against the same": against_typer("fit", "--mistyped"),
        "Writing --out against the default fit": writing / default,
        "power, 200 replications at N = 400, against the default fit": power / default,
    }
    show([[label, f"{each:.2f}"] for label, each in ratios.items()], "Comparison", "Ratio")


def reading(folder):
    path, request = made(folder, 1_000_000, missing=0.1)[len(GMMENUM) + 1], Request(("y1..y5",), covariates=("x1",))
    readers = partial(pd.read_csv, path), partial(read_table, path, request), partial(panel_of, path, request)
    bare, read, checked = np.min([[timed(each) for each in readers] for _ in range(7)], axis=0)
    rows = [["Reading", f"{read / bare:.1f}"], ["Reading, checking and describing", f"{checked / bare:.1f}"]]
    show(rows, "A million rows", "Against pandas.read_csv")


def scaling(unit, folder):
    small, large = (made(folder, n, 8, missing=0.1) for n in (10_000, 100_000))
    (first, _), (second, memory) = wall(small), wall(large)
    rows = [
        ["N = 10,000, in units", f"{first / unit[0]:.2f}"],
        ["N = 100,000 against N = 10,000", f"{second / first:.1f}"],
    ]
    # One BLRT near its critical value can outweigh the size of the sample.
    searches = [wall([*words, "--draws", "0"])[0] for words in (small, large)]
    rows += [
        ["The same without the BLRT", f"{searches[1] / searches[0]:.1f}"],
        ["Peak memory at N = 100,000, MB", f"{memory:.0f}"],
        ["One core against two, N = 10,000", f"{wall([*small, '--jobs', '1'])[0] / first:.2f}"],
    ]
    show(rows, "8 waves, 10% missing, one covariate", "Result")


def shapes(unit, folder):
    usual = made(folder)
    jobs = {
        "As stated": usual,
        "N = 100": made(folder, n=100),
        "30 waves, 10% missing (about 850 patterns)": made(folder, n_waves=30, missing=0.1),
        "10 covariates": made(folder, n_covariates=10),
        "1 to 8 classes, no covariate": [*made(folder, n_classes=4, n_covariates=0), "--classes", "1..8"],
        "Cubic growth, 8 waves": [*made(folder, n_waves=8, n_factors=4), "--growth", "cubic"],
        **{f"--vary {part}": [*usual, "--vary", part] for part in ("intercept", "covariance", "residuals", "effects")},
        "Errors and LMR at 120 parameters (DE, 2 classes, no BLRT)": [
            *made(folder, n_waves=10, n_covariates=9),
            "--model",
            "de",
            "--classes",
            "2",
            "--draws",
            "0",
        ],
    }
    show(
        [[label, f"{wall(words)[0] / unit[0]:.2f}"] for label, words in jobs.items()],
        "N = 1,000, 5 waves, one covariate, unless stated",
        "Units",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="any of starts, scaling, whole, reading, shapes (default: all)")
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared")
    options = parser.parse_args()
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        unit = openmx(options.shared, "gp", 2, 4)
        print(
            f"One unit, an OpenMx start of the two-class GP-GMM, took {unit[0]:.2f} s. Instructions: "
            f"{core.INSTRUCTIONS}.\n"
        )
        parts = {
            "starts": partial(per_start, options.shared, unit),
            "scaling": partial(scaling, unit, Path(scratch)),
            "whole": partial(whole, options.shared, unit, Path(scratch)),
            "reading": partial(reading, Path(scratch)),
            "shapes": partial(shapes, unit, Path(scratch)),
        }
        for name in options.parts or parts:
            parts[name]()
