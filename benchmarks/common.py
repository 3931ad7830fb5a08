"""Running a benchmark's cases on every core, resumably, and printing its tables."""

import argparse
import shelve
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from gmmenum.estimation.processes import in_processes
from gmmenum.estimation.workers import usable_cores
from gmmenum.montecarlo.plan import estimator_version

SHARED = Path(__file__).parents[2] / "shared"


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--jobs", type=int, default=usable_cores())
    parser.add_argument("--saved", type=Path, help="where finished cases are kept (default: under build/)")
    return parser


def add_rows_option(parser):
    parser.add_argument("--rows", default="", help="only the rows whose names hold one of these words, as a comma list")


def picked(names, options):
    chosen = [name for name in names if any(word.strip().lower() in name.lower() for word in options.rows.split(","))]
    return chosen or sys.exit(f"--rows matches nothing. The rows are: {'; '.join(names)}.")


def _timed(function, case):
    began = time.process_time()
    return function(case), time.process_time() - began


def _finished(function, cases, jobs):
    if jobs > 1:
        yield from in_processes(function, cases, jobs)
        return
    with threadpool_limits(1):
        yield from ((case, function(case)) for case in cases)


def run_cases(name, function, cases, options, path=None):
    """Return function(case) for each case. Finished cases are kept: in `path`, or for this version of the estimator."""
    path = path or options.saved or Path("build/benchmarks") / f"{name}-{estimator_version()}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with shelve.open(str(path)) as saved:
        pending, total = [case for case in cases if repr(case) not in saved], 0
        for case, (result, seconds) in _finished(partial(_timed, function), pending, options.jobs):
            saved[repr(case)], total = result, total + seconds
            saved.sync()
        if pending:
            print(
                f"{name}: {len(pending):,} cases from {pending[0]!r:.70} took {total:.1f} CPU seconds", file=sys.stderr
            )
        return [saved[repr(case)] for case in cases]


def percent(hits):
    """A rate, with its Monte Carlo error in brackets."""
    rate = np.mean(hits)
    return f"{100 * rate:.1f} ({100 * np.sqrt(rate * (1 - rate) / len(hits)):.1f})"


def show(rows, *headers):
    print(tabulate(rows, headers, "github", disable_numparse=True), end="\n\n", flush=True)
