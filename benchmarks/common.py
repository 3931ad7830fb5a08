"""Running a benchmark's cases on every core, resumably."""

import argparse
import shelve
from pathlib import Path

from gmmenum.estimation.processes import in_processes
from gmmenum.estimation.workers import usable_cores
from gmmenum.montecarlo.plan import estimator_version


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--jobs", type=int, default=usable_cores())
    parser.add_argument("--saved", type=Path, help="where finished cases are kept (default: under build/)")
    return parser


def run_cases(name, function, cases, options):
    """Return function(case) for each case. Finished cases are kept, for this version of the estimator."""
    path = options.saved or Path("build/benchmarks") / f"{name}-{estimator_version()}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with shelve.open(str(path)) as saved:
        for case, result in in_processes(function, [case for case in cases if repr(case) not in saved], options.jobs):
            saved[repr(case)] = result
        return [saved[repr(case)] for case in cases]
