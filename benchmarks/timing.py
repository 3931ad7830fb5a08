"""Timing commands, and making the files that they read. Linux only."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from kinds import design_of, population_of
from varied_data import draw

from gmmenum.montecarlo.generate import as_table, request_for
from gmmenum.options import model_words

GMMENUM = (sys.executable, "-m", "gmmenum")


class Row(NamedTuple):
    label: str
    target: str
    measure: Callable[[], float | str]


class Usage(NamedTuple):
    seconds: float
    megabytes: float


@cache
def _usage(words, repeat, environment=True):
    # A child's peak memory starts from its parent's, unless that mark is cleared.
    Path("/proc/self/clear_refs").write_text("5")
    variables = {name: value for name, value in os.environ.items() if environment or name != "PYTHONPATH"}
    began = time.perf_counter()
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=variables)
    _, status, usage = os.wait4(process.pid, 0)
    if status and "--mistyped" not in words:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), " ".join(words))
    return Usage(time.perf_counter() - began, usage.ru_maxrss / 1024)


def timed(function, clock=time.perf_counter):
    began = clock()
    function()
    return clock() - began


@dataclass(frozen=True)
class Bench:
    shared: Path
    folder: Path  # for scratch
    unit: float  # in seconds
    released: Path | None  # a Python that has the released version
    quick: bool  # small data and short searches, only to see that everything runs

    def usage(self, words, repeats=1, environment=True):
        """The least wall time of a process, and its peak memory. Rows that ask for one command share its runs."""
        short = ["--starts", "16", "--draws", "0", "--classes", "2"] * (self.quick and "fit" in words)
        words = tuple(map(str, [*words, *short]))
        return min(_usage(words, repeat, environment) for repeat in range(1 if self.quick else repeats))

    def units(self, words, repeats=1):
        return self.usage(words, repeats).seconds / self.unit

    def ratio(self, words, other, repeats=1):
        return self.units(words, repeats) / self.units(other, repeats)

    def size(self, n):
        return min(n, 200) if self.quick else n

    def reference(self, name):
        return self.shared / "reference" / f"{name}.csv"

    def paperlike(self):
        return [*GMMENUM, "fit", self.reference("paperlike"), "--waves", "y0..y4", "--covariate", "x"]

    def written(self, name, make):
        path = self.folder / f"{name}.csv"
        if not path.exists():
            make().round(4).to_csv(path, index=False)
        return path

    def made(self, n=1000, n_waves=5, n_classes=2, n_covariates=1, seed=0, **population):
        """The words that fit a simulated file with a normal outcome, without the check."""
        names = [f"y{j + 1}" for j in range(n_waves)] + [f"x{j + 1}" for j in range(n_covariates)]

        def table():
            rng = np.random.default_rng([2027, seed])
            data = draw(rng, self.size(n), n_waves, n_classes, n_covariates, 3.5, **population)
            return pd.DataFrame(np.hstack([data.by_wave(data.values), data.covariates]), columns=names).reset_index(
                names="id"
            )

        path = self.written(repr((n, n_waves, n_classes, n_covariates, seed, *population.items())), table)
        covariates = ["--covariate", ",".join(names[n_waves:])] * bool(n_covariates)
        return [*GMMENUM, "fit", path, "--waves", f"y1..y{n_waves}", *covariates, "--no-check"]

    def table_of(self, kind, n, random=None):
        drawn = population_of(kind, random).draw(self.size(n), np.random.default_rng(2027))
        return as_table(design_of(kind, random), *drawn)

    def of_kind(self, kind, n=1000, random=None, stated=True):
        """The words that fit a file of one of `kinds.py`: with its own model and no check, or by default."""
        design, path = design_of(kind, random), self.written((kind, n, random), lambda: self.table_of(kind, n, random))
        model = [*model_words(design.options), "--no-check"] * stated
        return [*GMMENUM, "fit", path, *request_for(design).command_words, *model]
