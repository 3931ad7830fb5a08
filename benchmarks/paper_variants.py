"""Analyse the studies' first data sets again with Mplus's habits, to see whether one explains a difference.

The BLRT's draws get 40 starts, of which 8 are finished. For the other criteria, variances may go negative; or
solutions are ranked by their likelihood alone, so that a covariate threshold wins whenever a start finds one.
"""

from copy import copy
from dataclasses import replace
from itertools import product
from unittest.mock import patch

import numpy as np
from common import parser, run_cases, show
from paper_agreement import as_run, plan_of
from unbounded import Unbounded

from gmmenum.enumeration.criteria import MAIN, choice, set_criteria
from gmmenum.enumeration.draws import NULL, Bootstrap
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.lmr import lmr_test
from gmmenum.enumeration.sequential import ruling_out
from gmmenum.estimation.inference import Sandwich
from gmmenum.estimation.optimise import ROUGH, OptimiserSettings, Starts, optimise
from gmmenum.estimation.units import user_parameters
from gmmenum.estimation.workers import Workers
from gmmenum.montecarlo.replicate import suited

HABITS = NEGATIVE, THRESHOLDS, LIGHT = "negative variances", "chance thresholds", "a light search of the draws"
REPS = {1: 50, 2: 40}
N_STARTS, N_FINISHED = 40, 8
FIRST_STAGE = OptimiserSettings(exact=False, tolerance=2e-3, most_passes=7, slack=0)  # about ten steps


def rejects_lightly(sequence, count, settings):
    bootstrap, ratios = Bootstrap(sequence, count, N_STARTS), []
    rng, layout = np.random.default_rng(bootstrap.seed), sequence.problem.layout(count)
    starts = Starts.from_rows(sequence.problem, sequence.proposer.scatter(N_STARTS, count, rng))
    for index in range(1, settings.draws + 1):
        problem = bootstrap.problem_of(index)
        null = optimise(problem, count - 1, bootstrap.null_start, NULL).logliks[0]
        first = optimise(problem, count, starts, FIRST_STAGE)
        best = layout.rows(first.points[np.argsort(-first.logliks)[:N_FINISHED]])
        finished = optimise(problem, count, Starts.from_rows(problem, best), ROUGH, null + bootstrap.lr / 2)
        ratios.append(2 * max(finished.best_merit - null, 0))
        if np.sum(np.array(ratios) >= bootstrap.lr) == ruling_out(settings.draws, settings.alpha):
            return False
        # No later draw will come near.
        if index >= 20 and bootstrap.lr > 2 * max(ratios) + 10:
            break
    return True


def with_negative_variances(data, sequence, fits):
    """The fits, each continued from its own solution."""
    problem, smaller, freed = sequence.problem, None, [copy(fit) for fit in fits]
    for at, fit in enumerate(freed):
        model = Unbounded(data.by_wave(data.values), data.covariates[:, 0], fit.model, fit.spec.vary, fit.classes)
        start = model.point_of(user_parameters(problem.layout(fit.classes), sequence.rows(fit.classes), 0))
        assert abs(model.scores(start)[0] - fit.loglik) < 1e-3
        loglik, scores, covariance = model.sandwich(model.maximum_from(start))
        errors = Sandwich(scores, covariance, np.empty(0), False, 0, 1)
        if smaller:
            loglik = max(loglik, freed[at - 1].loglik)
            fit.lmr = lmr_test(2 * (loglik - freed[at - 1].loglik), errors, smaller, len(data))
        set_criteria(fit, loglik, loglik, 0)
        smaller = errors
    return freed


def enumerated(data, settings):
    enumeration = Enumeration(data, replace(settings, draws=0), Workers(), verdict_only=True)
    return enumeration, enumeration.run()


def picks(case):
    """For each habit, `vary`, model and criterion, a count; or 0 where the habit has no bearing."""
    study, condition, replication = case
    task, found = plan_of(study).task(condition, replication), {habit: [] for habit in HABITS}
    data = task.draw(rng := task.generator())[0]
    seed = int(rng.integers(2**62))
    for settings in (replace(each, spec=suited(each.spec, data), seed=seed) for each in task.analyses):
        enumeration, fits = enumerated(data, settings)
        with patch("gmmenum.estimation.acceptance.count_thresholds", lambda layout, rows: 0):
            uncharged = enumerated(data, replace(settings, models=("gp", "de")))[1]
        for model, sequence in ((each, enumeration.sequences[each]) for each in settings.models):
            own = [fit for fit in fits if fit.model == model]
            by_blrt = next((k - 1 for k in (2, 3) if not rejects_lightly(sequence, k, settings)), 3)
            found[LIGHT] += [*[0] * len(MAIN[:-1]), by_blrt]
            for habit, changed in (
                (NEGATIVE, with_negative_variances(data, sequence, own)),
                (THRESHOLDS, [fit for fit in uncharged if fit.model == model] or own),
            ):
                found[habit] += [*(choice(changed, name, settings) for name in MAIN[:-1]), 0]
    return found


def with_habits(study, options):
    """For each habit, a run of the first data sets; NaN where the habit has no bearing."""
    found = run_cases(
        "variants", picks, list(product([study], plan_of(study).populations, range(1, REPS[study] + 1))), options
    )
    runs = {}
    for habit in HABITS:
        counts = np.array([each[habit] for each in found], float)
        run = as_run(study, counts)
        runs[habit] = np.where(counts.reshape(run.shape) == 0, np.nan, run)
    return runs


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--study", type=int, choices=(1, 2))
    options = arguments.parse_args()
    for study in [options.study] if options.study else (1, 2):
        rates = {habit: run.reshape(-1, len(MAIN)).mean(axis=0) for habit, run in with_habits(study, options).items()}
        show([[habit, *(100 * row).round(1)] for habit, row in rates.items()], f"Study {study}: right, %", *MAIN)
