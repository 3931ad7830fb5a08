"""CPU time per converged start, against OpenMx, flexmix, ordinal and lme4."""

import json
import subprocess
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from timing import Row

from gmmenum.data.files import read_table
from gmmenum.data.panel import build_panel
from gmmenum.data.request import Request
from gmmenum.enumeration.sequence import ModelSequence
from gmmenum.estimation.one_class import prepare
from gmmenum.estimation.optimise import OptimiserSettings, Starts, optimise
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.starts import Proposer
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import Spec
from gmmenum.model.suit import suit

# No start is abandoned, and each is finished in double precision.
TO_THE_END = OptimiserSettings(False, 2e-4, 300, 0), OptimiserSettings(True, 1e-6, 800, 0)
PAPERLIKE = Request(waves=("y0..y4",), covariates=("x",))
TORONTO = Request(waves=("Offense8..Offense38",))
SEVERITY = Request(outcome="imps79o", time="SqrtWeek", id="id")


def ours(bench, name, request, spec, n_classes):
    """CPU seconds per converged start, and the best log-likelihood."""
    table = read_table(bench.reference(name), request)
    data = build_panel(table, request, continuous=spec.family.has_residuals).data
    spec, began = suit(spec, data), time.process_time()
    sequence = ModelSequence(problem := Problem(spec, prepare(data, spec, Workers()), Workers()), 1)
    if n_classes == 1:
        # This includes the pilot fit and the choice of nodes, and counts only the starts that reached the maximum.
        maximum = sequence.maxima[1]
        return (time.process_time() - began) / max(maximum.hits, 1), maximum.loglik + problem.loglik_shift
    for count in range(2, n_classes):
        sequence.search(count, 64, lambda count, share: None)
        sequence.finish(count)
    began = time.process_time()
    rows = Proposer(problem).fresh(sequence.rows(n_classes - 1), 16 if bench.quick else 400, np.random.default_rng(0))
    for settings in TO_THE_END:
        runs = optimise(problem, n_classes, Starts.from_rows(problem, rows), settings)
        rows = problem.layout(n_classes).rows(runs.points)
    return (time.process_time() - began) / runs.converged.sum(), runs.logliks.max() + problem.loglik_shift


def in_r(script, *words):
    done = subprocess.run(["Rscript", *map(str, (script, *words))], stdout=subprocess.PIPE, check=True)
    result = json.loads(done.stdout)
    return result["cpu_seconds_per_start"], result["loglik"]


def openmx(bench, model, n_classes, n_starts):
    words = ["--csv", bench.reference("paperlike"), "--waves", "y0,y1,y2,y3,y4", "--covariate", "x", "--variant", model]
    return in_r(
        bench.shared / "openmx_gmm.R", *words, "--classes", n_classes, "--starts", 1 if bench.quick else n_starts
    )


def compared(we, they):
    (our_seconds, our_best), (their_seconds, their_best) = we, they
    return f"{their_seconds / our_seconds:,.0f} (maxima: ours {our_best:.3f}, theirs {their_best:.3f})"


def starts(bench):
    def against(model, n_classes, n_starts):
        we = ours(bench, "paperlike", PAPERLIKE, Spec(model, center=False), n_classes)
        return compared(we, openmx(bench, model, n_classes, n_starts))

    for case in ("u", 2, 8), ("u", 3, 5), ("gp", 2, 4), ("gp", 3, 2), ("de", 2, 2), ("de", 3, 2):
        label = f"{case[0].upper()} with {case[1]} classes: times as fast as OpenMx"
        yield Row(label, "2,000" if case[0] == "u" else "10,000", partial(against, *case))
    visits = Request(outcome="IST", time="age65", id="id", covariates=("CEP",))
    yield Row(
        "GP with 2 classes on paquid.csv, in ms", "", lambda: 1000 * ours(bench, "paquid", visits, Spec("gp"), 2)[0]
    )


def peers(bench):
    def against(peer, name, request, spec, n_classes):
        they = in_r(Path(__file__).with_name("peers.R"), peer, bench.reference(name), 1 if bench.quick else 3)
        return compared(ours(bench, name, request, spec, n_classes), they)

    counts = Spec(growth="quadratic", random="intercept", distribution="poisson")
    lcga, ordinal = replace(counts, growth="cubic", random="none"), Spec(random="intercept", distribution="ordinal")
    for label, target, case in (
        ("Poisson LCGA with 3 classes", "200", ("flexmix", "toronto", TORONTO, lcga, 3)),
        ("Ordinal with a random intercept", "100", ("clmm", "schizophrenia_ordinal", SEVERITY, ordinal, 1)),
        ("Poisson with a random intercept", "100", ("glmer", "toronto", TORONTO, counts, 1)),
    ):
        yield Row(f"{label}, {case[1]}.csv: times as fast as {case[0]}", target, partial(against, *case))
