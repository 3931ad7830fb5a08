"""Wall time and memory of whole commands on a normal outcome."""

import sys
from functools import partial

import numpy as np
import pandas as pd
from timing import GMMENUM, Row, timed

import gmmenum
from gmmenum.data.files import read_table
from gmmenum.data.panel import build_panel
from gmmenum.data.request import Request

FILE = len(GMMENUM) + 1  # its place in a command's words
BARE_TYPER = """
import typer
app = typer.Typer()
for name in "fit", "show":
    app.command(name)(lambda: None)
app()
"""


def usual_analyses(bench):
    """The words of each, without the check; and its target in units."""

    def real(name, *words):
        return [*GMMENUM, "fit", bench.reference(name), *words, "--no-check"]

    return {
        "paperlike.csv": (lambda: [*bench.paperlike(), "--no-check"], "0.25"),
        "N = 1,000, 10% of cells missing": (lambda: bench.made(missing=0.1), "1"),
        "lsay_math.csv": (lambda: real("lsay_math", "--waves", "math_07..math_12"), "2"),
        "lsay_science.csv": (lambda: real("lsay_science", "--waves", "sci7..sci12", "--covariate", "female"), ""),
    }


def whole(bench):
    def against_typer(*words):
        return bench.ratio([*GMMENUM, *words], [sys.executable, "-c", BARE_TYPER, *words], 9)

    def from_python():
        frame = pd.read_csv(bench.reference("paperlike"))
        return timed(lambda: gmmenum.fit(frame, "y0..y4", covariates="x", check=False)) / bench.unit

    def power():
        bench.usage(saving, 3)
        words = ["--n", 400, "--reps", 2 if bench.quick else 200, "--out", bench.folder / "power"]
        return bench.units([*GMMENUM, "power", bench.folder / "out", *words]) / bench.units(default, 3)

    default = [*bench.paperlike(), "--no-check"]
    saving = [*default, "--out", bench.folder / "out"]
    for label, (words, target) in usual_analyses(bench).items():
        yield Row(f"{label}, in units", target, lambda words=words: bench.units(words(), 3))
    yield Row("paperlike.csv from Python, in units", "", from_python)
    yield Row("One core against two, paperlike.csv", "1.8", lambda: bench.ratio([*default, "--jobs", 1], default, 3))
    yield Row("--help against a bare typer program", "", partial(against_typer, "--help"))
    yield Row("A mistyped option against the same", "", partial(against_typer, "fit", "--mistyped"))
    yield Row("Writing --out against the fit", "", lambda: bench.ratio(saving, default, 3) - 1)
    yield Row("power, 200 replications at N = 400, against the fit", "", power)


def released(bench):
    def against(words):
        if not bench.released:
            return "needs --released"
        # -P, and no PYTHONPATH, keep that Python from importing this checkout.
        theirs = bench.usage([bench.released, "-P", *words()[1:-1]], 3, environment=False)
        return bench.usage(words(), 3).seconds / theirs.seconds

    for label, (words, _) in usual_analyses(bench).items():
        yield Row(f"{label}, against the released version", "1.1", partial(against, words))


def reading(bench):
    def against_pandas(check):
        path, request = bench.made(1_000_000, missing=0.1)[FILE], Request(("y1..y5",), covariates=("x1",))
        readers = lambda: check(read_table(path, request), request), partial(pd.read_csv, path)
        return np.divide(*np.min([[timed(each) for each in readers] for _ in range(7)], axis=0))

    yield Row("Reading a million rows, against pandas.read_csv", "2", partial(against_pandas, lambda *_: None))
    yield Row("The same with checking and describing", "", partial(against_pandas, build_panel))


def scaling(bench):
    def sized(n, *words):
        return [*bench.made(n, 8, missing=0.1), *words]

    def in_long_format(extra_visits, n=50_000):
        def table():
            visits = bench.table_of("personal times", n)
            visits["x"] = np.random.default_rng(0).normal(size=n)[visits["id"] - 1] + visits["true_class"]
            times = np.linspace(0, 4, extra_visits)
            outcomes = times / 2 + np.random.default_rng(1).normal(size=extra_visits)
            return pd.concat([visits, pd.DataFrame({"id": 0, "time": times, "y": outcomes, "x": 1, "true_class": 1})])

        words = ["--outcome", "y", "--time", "time", "--id", "id", "--covariate", "x", "--no-check"]
        return [*GMMENUM, "fit", bench.written(f"long {extra_visits}", table), *words]

    def three_covariates():
        # One BLRT near its critical value can outweigh anything else, so take several files.
        three, one = (sum(bench.units(bench.made(n_covariates=p, seed=seed)) for seed in range(4)) for p in (3, 1))
        return three / one

    yield Row("Three covariates against one (4 files each)", "2.5", three_covariates)
    yield Row("N = 15,000, 3 waves, 5 covariates, in units", "3", lambda: bench.units(bench.made(15_000, 3, 2, 5)))
    yield Row("Long format, 50,000 people and a covariate, in units", "10", lambda: bench.units(in_long_format(0)))
    yield Row("Long format: peak memory, MB", "", lambda: bench.usage(in_long_format(0)).megabytes)
    yield Row(
        "Long format: with one person's 150 visits, MB", "no multiple", lambda: bench.usage(in_long_format(150))[1]
    )
    yield Row("8 waves, 10% missing: N = 10,000, in units", "", lambda: bench.units(sized(10_000)))
    yield Row("8 waves: N = 100,000 against 10,000", "12", lambda: bench.ratio(sized(100_000), sized(10_000)))
    yield Row(
        "8 waves: the same without the BLRT",
        "12",
        lambda: bench.ratio(sized(100_000, "--draws", 0), sized(10_000, "--draws", 0)),
    )
    yield Row("8 waves: peak memory at N = 100,000, MB", "500", lambda: bench.usage(sized(100_000)).megabytes)
    yield Row("8 waves: one core against two", "1.8", lambda: bench.ratio(sized(10_000, "--jobs", 1), sized(10_000)))


def shapes(bench):
    def units(data, words):
        return bench.units([*bench.made(**data), *words.split()])

    jobs = {
        "N = 1,000, 5 waves, one covariate": ({}, ""),
        "N = 100": ({"n": 100}, ""),
        "30 waves, 10% missing": ({"n_waves": 30, "missing": 0.1}, ""),
        "10 covariates": ({"n_covariates": 10}, ""),
        "1 to 8 classes, no covariate": ({"n_classes": 4, "n_covariates": 0}, "--classes 1..8"),
        "Cubic growth, 8 waves": ({"n_waves": 8, "n_factors": 4}, "--growth cubic"),
        **{f"--vary {part}": ({}, f"--vary {part}") for part in ("intercept", "covariance", "residuals", "effects")},
        "Errors and LMR at 120 parameters": ({"n_waves": 10, "n_covariates": 9}, "--model de --classes 2 --draws 0"),
    }
    for label, job in jobs.items():
        yield Row(f"{label}, in units", "", partial(units, *job))


def check(bench):
    def compare():
        return bench.units([*GMMENUM, "compare", bench.reference("paperlike"), "--waves", "y0..y4"])

    yield Row("paperlike.csv with the check, in units", "0.5", lambda: bench.units(bench.paperlike(), 3))
    for label, kind in ("a floor", "floor"), ("five grades", "ordinal"):
        yield Row(f"The check with {label}, in units", "4", lambda k=kind: bench.units(bench.of_kind(k, stated=False)))
    yield Row("compare on paperlike.csv, in units", "5", compare)


def relate(bench):
    def relating(n):
        path, out = bench.made(n, n_covariates=3)[FILE], bench.folder / f"fitted {n}"
        bench.usage(
            [*GMMENUM, "fit", path, "--waves", "y1..y5", "--classes", 2, "--draws", 0, "--no-check", "--out", out]
        )
        return [*GMMENUM, "relate", path, "--result", out, "--predictor", "x1,x2", "--distal", "x3"]

    yield Row("relate at N = 1,000, in units", "0.3", lambda: bench.units(relating(1000), 3))
    yield Row("relate at N = 100,000 against 10,000", "10", lambda: bench.ratio(relating(100_000), relating(10_000)))
