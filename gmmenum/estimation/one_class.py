"""Fitting one class, which also sets the scale for everything after it."""

from dataclasses import replace

import numpy as np

from gmmenum.estimation.optimise import FINAL, OptimiserSettings, Runs, Starts, optimise
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.quadrature import refine, rough_nodes
from gmmenum.estimation.standardise import StandardisedData, standardise
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Spec

N_STARTS = 8
SETTINGS = OptimiserSettings(exact=True, tolerance=1e-10, most_passes=1000, slack=0)
PILOT = replace(SETTINGS, tolerance=1e-6, most_passes=150)


def prepare(data: Observations, spec: Spec, workers: Workers) -> StandardisedData:
    """Standardise the data, with one unconditional class as the yardstick for the growth factors."""
    standard = standardise(data, spec)
    pilot = Problem(replace(spec, model="u", vary=("means",)), standard, workers)
    layout, point = pilot.layout(1), _first_best(_from_scratch(pilot, PILOT)).points[0]
    values, vectors = np.linalg.eigh(pilot.information(1, point, np.arange(spec.n_factors)) / pilot.n_people)
    noise = spec.family.linearise(standard.data.values)[1] * np.eye(data.n_waves)
    return standard.whitened_by(
        (vectors * np.abs(values)) @ vectors.T, layout.outcome_covariance(layout.rows(point))[0] + noise
    )


def fit_one_class(problem: Problem) -> Runs:
    """The best run comes first. It sets the problem's yardstick and nodes."""
    runs = _from_scratch(problem, PILOT if problem.has_quadrature else SETTINGS)
    best = _first_best(runs)
    _take_as_yardstick(problem, best.points[0])
    if problem.has_quadrature:
        problem.n_nodes = refine(problem, 1, best.points[0], problem.n_nodes)[2]
        leading = runs.points[np.argsort(-runs.logliks.round(4), kind="stable")[:3]]
        runs = optimise(problem, 1, Starts(leading, np.ones_like(leading)), FINAL)
        best = _first_best(runs)
        problem.n_rough_nodes = rough_nodes(problem, best.points[0])
    return best + runs


def _first_best(runs: Runs) -> Runs:
    """The first of those that tie, so that rounding cannot change the choice."""
    merits = runs.merits if np.isfinite(runs.best_merit) else runs.logliks
    if not np.isfinite(merits).any():
        raise FloatingPointError("no start has a finite likelihood")
    return runs[[np.argmax(merits > merits.max() - 1e-5)]]


def _take_as_yardstick(problem: Problem, point: Floats) -> None:
    problem.set_yardstick(problem.layout(1).rows(point)[0], problem.information(1, point) / problem.n_people)


def _from_scratch(problem: Problem, settings: OptimiserSettings) -> Runs:
    """Runs from a few ways to divide the variance between growth factors and residuals."""
    layout, standard, spec = problem.layout(1), problem.standard, problem.spec
    explained, variance = (
        np.linspace(0.05, 0.95, N_STARTS)[:, None],
        1 if spec.family.has_residuals else standard.variances.mean(),
    )
    spread = (problem.grouping.loadings[:, : spec.n_random] ** 2).mean(axis=0) * spec.n_random
    points = np.zeros((N_STARTS, layout.n_parameters))
    points[:, layout.cholesky_diagonal] = np.sqrt(variance * explained / spread)
    points[:, layout.segment["residual_sds"]] = np.sqrt(1 - explained)
    points[:, layout.segment["autocorrelation"]] = 1.5 - explained
    points[:, layout.segment["family"]] = spec.family.starts(standard.data.values, spec.n_random, N_STARTS)
    if spec.growth == "free" and standard.data.wave_times is not None:
        line = np.linalg.solve(np.hstack([standard.wave_loadings, standard.departures]), standard.data.wave_times)
        points[::2, layout.segment["scores"]] = line[2:] / line[1] * np.hypot(1, layout.mean_offset[1])
    problem.set_yardstick(points[0], np.eye(layout.n_parameters))
    return optimise(problem, 1, Starts(points, np.ones_like(points)), settings)
